//! A directive in the source, and the regions that it gives.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use kymo_format::site::openmp::{CATEGORY, Construct};
use kymo_probe_support::recorder::{self, NO_NAME};
use kymo_probe_support::{keeping_errno, loaded, open};
use once_cell::race::OnceBool;

/// A kind of region. The last few are only seen in the source, and analyses take them for ordinary work.
#[derive(Clone, Copy)]
pub enum Part {
    Known(Construct),
    Master,
    Atomic,
    Flush,
    Workshare,
}

const PARTS: usize = Construct::COUNT + 4;
const UNKNOWN: u32 = u32::MAX;

impl Part {
    #[inline(always)]
    fn number_and_text(self) -> (usize, &'static str) {
        match self {
            Self::Known(construct) => (construct as usize, construct.name()),
            Self::Master => (Construct::COUNT, "omp master"),
            Self::Atomic => (Construct::COUNT + 1, "omp atomic"),
            Self::Flush => (Construct::COUNT + 2, "omp flush"),
            Self::Workshare => (Construct::COUNT + 3, "omp workshare"),
        }
    }
}

/// Under `openmp = "ompt"` another probe records the same constructs.
fn is_superfluous() -> bool {
    static ANSWER: OnceBool = OnceBool::new();
    ANSWER.get_or_init(|| loaded::all().iter().any(|object| object.path.to_bytes().ends_with(b"/libkymo-openmp.so")))
}

/// Whole teams read it, so it shares no cache line with the program's data.
#[repr(align(64))]
pub struct Directive {
    names: [AtomicU32; PARTS],
    /// Whether the threads of its latest parallel region are to be recorded.
    is_forked: AtomicBool,
    /// Whether it starts a parallel region, so that the barrier at its end is the closing one.
    is_parallel: bool,
    source: Option<(String, u32)>,
}

impl Directive {
    /// For locks, whose calls come without a place.
    pub const fn nowhere() -> Self {
        Self {
            names: [const { AtomicU32::new(UNKNOWN) }; _],
            is_forked: AtomicBool::new(false),
            is_parallel: false,
            source: None,
        }
    }

    /// From OPARI2's description, such as `57*regionType=for*sscl=a.c:5:5*escl=a.c:9:9`.
    pub fn parse(description: &str) -> Self {
        let source = || {
            let mut start = description.split_once("*sscl=")?.1.split("*escl=").next()?.rsplitn(3, ':').skip(1);
            let line = start.next()?.parse().ok()?;
            Some((start.next()?.to_owned(), line))
        };
        Self { is_parallel: description.contains("*regionType=parallel"), source: source(), ..Self::nowhere() }
    }

    #[inline(always)]
    fn name(&self, part: Part) -> u32 {
        match self.names[part.number_and_text().0].load(Relaxed) {
            UNKNOWN => keeping_errno(|| self.make_name(part)),
            name => name,
        }
    }

    #[cold]
    fn make_name(&self, part: Part) -> u32 {
        let (number, text) = part.number_and_text();
        // Without its threads' work, all of a region would count as forking and joining. So both go together.
        let judged = if let Part::Known(Construct::ForkJoin) = part { Construct::Parallel.name() } else { text };
        let name = match &self.source {
            _ if is_superfluous() || recorder::name(CATEGORY, judged.as_bytes()) == NO_NAME => NO_NAME,
            None => recorder::name(CATEGORY, text.as_bytes()),
            Some((file, line)) => recorder::name_in_source(CATEGORY, text, file, *line),
        };
        self.names[number].store(name, Relaxed);
        name
    }

    #[inline(always)]
    fn key(&self, part: Part) -> usize {
        std::ptr::from_ref(self).addr() + part.number_and_text().0
    }

    #[inline(always)]
    pub fn begin(&self, part: Part) {
        open::begin(self.key(part), self.name(part));
    }

    /// A barrier may have ended it already.
    #[inline(always)]
    pub fn end(&self, part: Part) {
        open::end_if_innermost(self.key(part));
    }

    /// A pause that starts or ends during a parallel region must not leave some of the team out.
    pub fn fork(&self) {
        let part = Part::Known(Construct::ForkJoin);
        let name = recorder::begin_region(self.name(part));
        if self.is_forked.load(Relaxed) != (name != NO_NAME) {
            self.is_forked.store(name != NO_NAME, Relaxed);
        }
        open::push(self.key(part), name);
    }

    pub fn begin_work(&self) {
        let part = Part::Known(Construct::Parallel);
        let name = if self.is_forked.load(Relaxed) { recorder::begin_always(self.name(part)) } else { NO_NAME };
        open::push(self.key(part), name);
    }

    /// The barrier at a construct's end is no part of the thread's share. A region's closing one is no region at all.
    pub fn reach_own_barrier(&self) {
        for part in [Part::Known(Construct::Loop), Part::Known(Construct::Sections), Part::Workshare] {
            self.end(part);
        }
        match self.is_parallel {
            true => self.end(Part::Known(Construct::Parallel)),
            false => self.begin(Part::Known(Construct::Barrier)),
        }
    }
}
