//! The regions that the OpenMP probe records. Each is a construct's name, at a site.

pub const CATEGORY: &str = "openmp";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Construct {
    /// A whole parallel region, on the thread that starts it.
    ForkJoin,
    /// One thread's work in a parallel region, up to the closing barrier.
    Parallel,
    Loop,
    Sections,
    Single,
    Barrier,
    CriticalWait,
    Critical,
    OrderedWait,
    Ordered,
    /// Getting a lock. Holding one is no region, since locks need not nest.
    Lock,
    Unlock,
    TaskCreate,
    TaskLoop,
    Task,
    TaskWait,
    /// The wait at the end of a task group.
    TaskGroup,
}

const NAMES: [(Construct, &str); 17] = [
    (Construct::ForkJoin, "omp fork-join"),
    (Construct::Parallel, "omp parallel"),
    (Construct::Loop, "omp loop"),
    (Construct::Sections, "omp sections"),
    (Construct::Single, "omp single"),
    (Construct::Barrier, "omp barrier"),
    (Construct::CriticalWait, "omp critical-wait"),
    (Construct::Critical, "omp critical"),
    (Construct::OrderedWait, "omp ordered-wait"),
    (Construct::Ordered, "omp ordered"),
    (Construct::Lock, "omp lock"),
    (Construct::Unlock, "omp unlock"),
    (Construct::TaskCreate, "omp task-create"),
    (Construct::TaskLoop, "omp taskloop"),
    (Construct::Task, "omp task"),
    (Construct::TaskWait, "omp taskwait"),
    (Construct::TaskGroup, "omp taskgroup"),
];

impl Construct {
    pub const COUNT: usize = NAMES.len();

    #[inline]
    pub fn name(self) -> &'static str {
        NAMES[self as usize].1
    }

    /// That of a region, whose text may go on with a blank and its place in the code.
    pub fn of(category: &str, text: &str) -> Option<Self> {
        let starts_it = |name| text.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '));
        NAMES.into_iter().find(|&(_, name)| category == CATEGORY && starts_it(name)).map(|(construct, _)| construct)
    }
}

const _: () = {
    let mut index = 0;
    while index < NAMES.len() {
        assert!(NAMES[index].0 as usize == index);
        index += 1;
    }
};
