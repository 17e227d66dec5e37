//! The states and events that Extrae gives OpenMP's constructs.

use kymo_format::site::openmp::Construct;

use super::EventTypes;
use super::places::Places;
use crate::paraver::numbers::{event, state};

const REGION: u32 = 3;
const LOOP: u32 = 4;
const SECTIONS: u32 = 5;
const SINGLE: u32 = 6;
const ACQUIRING: u32 = 3;
const RELEASING: u32 = 5;
const HELD: u32 = 6;

#[derive(Clone, Copy, Default)]
pub struct Form {
    /// If none, the thread keeps the one that it has.
    pub state: Option<u32>,
    /// An event type, its value at the begin if it gets one, and that at the end.
    pub number: Option<(u32, Option<u32>, u32)>,
    /// The event type that names its function.
    pub function: Option<u32>,
}

impl Form {
    pub fn of(construct: Construct) -> Self {
        let numbered = |state, kind, begin, end| Self { state, number: Some((kind, begin, end)), function: None };
        let outlined = |state, kind| Self { state: Some(state), number: None, function: Some(kind) };
        let work = |value| numbered(None, event::OPENMP_WORK_SHARING, Some(value), 0);
        let waiting = Some(state::SYNCHRONIZATION);
        match construct {
            Construct::ForkJoin => numbered(Some(state::FORK_JOIN), event::OPENMP_PARALLEL, Some(REGION), 0),
            Construct::Parallel => outlined(state::RUNNING, event::OPENMP_FUNCTION),
            Construct::Loop => work(LOOP),
            Construct::Sections => work(SECTIONS),
            Construct::Single => work(SINGLE),
            Construct::Barrier => numbered(waiting, event::OPENMP_BARRIER, Some(1), 0),
            Construct::CriticalWait | Construct::OrderedWait | Construct::Lock => {
                numbered(waiting, event::OPENMP_LOCK, Some(ACQUIRING), HELD)
            }
            Construct::Critical | Construct::Ordered => numbered(None, event::OPENMP_LOCK, None, 0),
            Construct::Unlock => numbered(waiting, event::OPENMP_LOCK, Some(RELEASING), 0),
            Construct::TaskCreate | Construct::TaskLoop => outlined(state::FORK_JOIN, event::OPENMP_TASK_CREATION),
            Construct::Task => outlined(state::RUNNING, event::OPENMP_TASK),
            Construct::TaskWait | Construct::TaskGroup => numbered(waiting, event::OPENMP_TASK_WAIT, Some(1), 0),
        }
    }
}

pub(super) fn blocks(outlined: &Places) -> Vec<EventTypes> {
    let block = |kind, label, values: &[(u32, &str)]| {
        EventTypes::new(
            &[(kind, label)],
            &values.iter().map(|&(value, label)| (value.into(), label)).collect::<Vec<_>>(),
        )
    };
    let edges = [(0, "End"), (1, "Begin")];
    let work = [(0, "End"), (LOOP, "DO"), (SECTIONS, "SECTIONS"), (SINGLE, "SINGLE")];
    let lock = [(0, "Unlocked status"), (ACQUIRING, "Lock"), (RELEASING, "Unlock"), (HELD, "Locked status")];
    let mut blocks = vec![
        block(event::OPENMP_PARALLEL, "Parallel (OMP)", &[(0, "close"), (REGION, "REGION (open)")]),
        block(event::OPENMP_WORK_SHARING, "Worksharing (OMP)", &work),
        block(event::OPENMP_BARRIER, "OpenMP barrier", &edges),
        block(event::OPENMP_LOCK, "OpenMP named-Lock", &lock),
        block(event::OPENMP_TASK_WAIT, "OMP taskwait", &edges),
    ];
    for (kind, label) in [
        (event::OPENMP_FUNCTION, "Executed OpenMP parallel function"),
        (event::OPENMP_TASK, "Executed OpenMP task function"),
        (event::OPENMP_TASK_CREATION, "Instantiated OpenMP task function"),
    ] {
        blocks.extend(outlined.blocks((kind, label), (kind + event::LINE_OFFSET, &format!("{label} line and file"))));
    }
    blocks
}
