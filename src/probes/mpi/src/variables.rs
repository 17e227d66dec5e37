//! With `mpit`: the library's control variables as facts, and its performance variables as counters.
//!
//! Only the thread that has started MPI reads them, just before a call of its own, when no thread level forbids it.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use kymo_format::category::MPIT;
use kymo_format::event::{from_float, kind};

use crate::boundary::keeping_errno;
use crate::boundary::library::Library;
use crate::boundary::recorder::{self, NO_NAME};
use crate::boundary::tool::{Session, Variable};

const PERIOD_NS: u64 = 1_000_000;
/// Some variables have an element for each rank. The period grows to this many times what a reading takes.
const SPARING: u64 = 100;
/// Open MPI lists these even where that network is not in use, and then crashes when one is opened.
const DANGEROUS: &str = "mtl_psm2_";

struct Counter {
    variable: Variable,
    name: u32,
    last: Option<f64>,
}

struct Reader {
    session: Session,
    counters: Vec<Counter>,
    due_ns: u64,
}

static IS_READING: AtomicBool = AtomicBool::new(false);

thread_local! {
    // It has no destructor, since a program may finalise MPI in an exit handler, after those of its thread.
    static READER: Cell<Option<&'static mut Reader>> = const { Cell::new(None) };
}

impl Reader {
    fn read(&mut self) {
        for Counter { variable, name, last } in self.counters.iter_mut().filter(|_| !recorder::is_paused()) {
            if let Some(value) = self.session.read(variable).filter(|&value| last.replace(value) != Some(value)) {
                recorder::record(kind::COUNTER, &[(*name).into(), from_float(value)]);
            }
        }
    }
}

/// After `MPI_Init`, if the interface is wanted and the library has it.
pub fn start(mpi: &'static Library) {
    let Some(tool) = mpi.tool.as_ref().filter(|tool| recorder::is_switched_on(MPIT) && tool.initialise(mpi)) else {
        return;
    };
    // They are some 70 kB, and hardly differ between ranks.
    if recorder::is_speaker() {
        tool.control_variables(mpi).for_each(|(name, value)| recorder::fact(&format!("{MPIT}.{name}"), &value));
    }
    let Some(session) = tool.session() else { return };
    let name_of = |text: &str| recorder::name(MPIT, text.as_bytes());
    let variables = session.variables(mpi, |text| !text.starts_with(DANGEROUS) && name_of(text) != NO_NAME);
    let counter = |variable: Variable| Counter { name: name_of(&variable.name), variable, last: None };
    let counters = Vec::from_iter(variables.into_iter().map(counter));
    IS_READING.store(!counters.is_empty(), Relaxed);
    READER.set(Some(Box::leak(Box::new(Reader { session, counters, due_ns: 0 }))));
    read_if_due();
}

#[inline(always)]
pub fn read_if_due() {
    #[cold]
    fn read() {
        let Some(reader) = READER.take() else { return };
        let now = recorder::now();
        if now >= reader.due_ns {
            keeping_errno(|| reader.read());
            reader.due_ns = now + PERIOD_NS.max(SPARING * (recorder::now() - now));
        }
        READER.set(Some(reader));
    }
    if IS_READING.load(Relaxed) {
        read();
    }
}

/// Before `MPI_Finalize`.
pub fn stop() {
    IS_READING.store(false, Relaxed);
    if let Some(reader) = READER.take() {
        reader.read();
        reader.session.close();
    }
}
