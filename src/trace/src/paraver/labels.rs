//! The numbers that a trace's names get, and the labels that explain them.

pub(super) mod openmp;
mod places;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use kymo_format::site::openmp::Construct;

use self::places::Places;
use super::numbers::{self, FIRST_UNLISTED_CALL, event, state};
use crate::{Closing, CounterRange, Name, NameId, Phase, Trace};

/// Values are 64-bit integers, which hold any number of this many digits.
const DIGITS: i32 = 18;

pub(super) const REPAIRS: [(Closing, &str); 4] = [
    (Closing::Crossed, "A region around it ended"),
    (Closing::Unended, "Its thread ended"),
    (Closing::Interrupted, "Its process died, or is still in it"),
    (Closing::Lost, "Its end is missing"),
];

/// How a region of some name is written.
#[derive(Clone, Copy)]
pub(super) struct Code {
    pub kind: u32,
    pub value: u32,
    /// That of an MPI call or an OpenMP construct, if it has one of its own.
    pub state: Option<u32>,
    pub construct: Option<Construct>,
    /// The values of the function and the line that it is kept apart for.
    pub place: Option<(u32, u32)>,
    /// A counter's values are multiplied by ten to this power.
    pub exponent: i32,
    /// The type of a counter's events.
    pub counter: u32,
    pub is_io: bool,
    pub is_command: bool,
}

pub struct Coding<'a> {
    pub(super) trace: &'a Trace,
    pub(super) codes: Vec<Code>,
    pub(super) has_openmp: bool,
    pub(super) has_io: bool,
    pub(super) has_queues: bool,
    callers: Places,
    outlined: Places,
}

/// Event types that share their values.
pub struct EventTypes {
    pub types: Vec<(u32, String)>,
    pub values: BTreeMap<u64, String>,
}

impl EventTypes {
    fn new(types: &[(u32, &str)], values: &[(u64, &str)]) -> Self {
        Self {
            types: types.iter().map(|&(kind, label)| (kind, label.into())).collect(),
            values: values.iter().map(|&(value, label)| (value, label.into())).collect(),
        }
    }
}

/// What reading the trace showed to be in use, and so in need of a label.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Usage {
    pub(super) lanes: u32,
    /// Of the events that are no region's and no counter's, by letter.
    pub(super) phases: BTreeSet<u8>,
    pub(super) has_stray_ends: bool,
    pub(super) has_repeated_calls: bool,
    /// Of the arguments that are integers.
    pub(super) keys: BTreeSet<String>,
}

impl Usage {
    pub fn merge(mut self, other: Self) -> Self {
        self.lanes = self.lanes.max(other.lanes);
        self.phases.extend(other.phases);
        self.has_stray_ends |= other.has_stray_ends;
        self.has_repeated_calls |= other.has_repeated_calls;
        self.keys.extend(other.keys);
        self
    }
}

pub(super) fn type_of_phase(phase: Phase) -> u32 {
    if phase == Phase::Instant { event::INSTANT } else { event::FIRST_PHASE + phase as u32 }
}

pub(super) fn type_of_key(key: &str) -> u32 {
    event::FIRST_ARGUMENT + crc32fast::hash(key.as_bytes()) % (event::FIRST_LANE - event::FIRST_ARGUMENT)
}

/// The value that stands for a name. It is never 0, which ends an event.
pub(super) fn value_of(name: NameId) -> u32 {
    name + 1
}

fn exponent(range: CounterRange) -> i32 {
    range.decimals.min((DIGITS - 1).saturating_sub(range.largest.log10().floor() as i32)).min(f64::MAX_10_EXP)
}

impl<'a> Coding<'a> {
    pub fn of(trace: &'a Trace) -> Self {
        let (mut callers, mut outlined, mut unlisted) = (Places::default(), Places::default(), HashMap::new());
        let code = |(id, name): (NameId, &'a Name)| {
            let construct = Construct::of(&name.category, &name.text);
            let (kind, value, state) = match construct {
                Some(construct) => (event::OPENMP_CONSTRUCT, value_of(id), openmp::Form::of(construct).state),
                None if name.is_mpi() => {
                    let (kind, value, state) = numbers::mpi_call(&name.text).unwrap_or_else(|| {
                        let (kind, state) = numbers::unlisted_call(&name.text);
                        // The same value from every call site.
                        (kind, *unlisted.entry(&name.text).or_insert(FIRST_UNLISTED_CALL + id), state)
                    });
                    (kind, value, Some(state))
                }
                None if name.is_shmem() => (event::USER_REGION, value_of(id), Some(numbers::shmem_state(&name.text))),
                None if name.is_command() => {
                    let state = if name.text.contains("kernel") { state::RUNNING } else { state::MEMORY_TRANSFER };
                    (event::USER_REGION, value_of(id), Some(state))
                }
                None => (event::USER_REGION, value_of(id), None),
            };
            let place = match construct {
                Some(construct) => openmp::Form::of(construct).function.map(|_| outlined.add_construct(name)),
                None => name.site().map(|symbol| callers.add_caller(symbol)),
            };
            let counter = match name.text.as_str() {
                "PAPI_TOT_INS" | "instructions" if name.is_metric() => event::INSTRUCTIONS,
                "PAPI_TOT_CYC" | "cycles" | "cpu-cycles" if name.is_metric() => event::CYCLES,
                _ => event::FIRST_COUNTER + id,
            };
            Code {
                kind,
                value,
                state,
                construct,
                place,
                exponent: name.counter.map_or(0, exponent),
                counter,
                is_io: name.is_io(),
                is_command: name.is_command(),
            }
        };
        let codes: Vec<_> = (0..).zip(&trace.names).map(code).collect();
        Self {
            trace,
            has_io: codes.iter().any(|code| code.is_io),
            has_queues: codes.iter().any(|code| code.is_command),
            has_openmp: codes.iter().any(|code| code.construct.is_some()),
            codes,
            callers,
            outlined,
        }
    }

    /// The labels, once the trace has been read.
    pub fn event_types(&self, usage: &Usage) -> Vec<EventTypes> {
        let names = || (0..).zip(self.trace.names_in_use()).zip(&self.codes);
        let block = EventTypes::new;
        let with_names = |mut block: EventTypes, kind| {
            for ((_, name), code) in names().filter(|(_, code)| code.kind == kind) {
                block.values.entry(code.value.into()).or_insert_with(|| match name.is_io() {
                    true => format!("{} {}", name.text, name.path),
                    false => name.text.clone(),
                });
            }
            block
        };
        let calls = |kind, label| with_names(block(&[(kind, label)], &[(0, "Outside MPI")]), kind);
        let repairs: Vec<_> = (1..).zip(REPAIRS.map(|(_, label)| label)).collect();
        let mut blocks = vec![
            block(&[(event::APPLICATION, "Application")], &[(0, "End"), (1, "Begin")]),
            block(&[(event::FLUSH, "Flushing Traces")], &[(0, "End"), (1, "Begin")]),
            block(&[(event::TRACING, "Tracing")], &[(0, "Disabled"), (1, "Enabled")]),
            calls(event::POINT_TO_POINT, "MPI Point-to-point"),
            calls(event::COLLECTIVE, "MPI Collective Comm"),
            calls(event::OTHER_MPI, "MPI Other"),
            block(
                &[
                    (event::BYTES_SENT, "Send Size in MPI Global OP"),
                    (event::BYTES_RECEIVED, "Recv Size in MPI Global OP"),
                    (event::ROOT, "Root in MPI Global OP"),
                    (event::COMMUNICATOR, "Communicator in MPI Global OP"),
                ],
                &[],
            ),
            with_names(block(&[(event::USER_REGION, "User function")], &[(0, "End")]), event::USER_REGION),
            block(&[(event::REPAIR, "Region closed by the reader")], &repairs),
            block(&[(event::ID, "Id of the event before")], &[]),
            block(&[(event::GAP, "Events missing")], &[(1, "From here")]),
        ];
        let is_used = |kind| self.codes.iter().any(|code| code.kind == kind);
        blocks.extend(is_used(event::ONE_SIDED).then(|| calls(event::ONE_SIDED, "MPI One-sided")));
        if is_used(event::ONE_SIDED)
            || self.trace.names.iter().any(|name| name.is_call() && !name.is_mpi() && !name.is_io())
        {
            let details = [
                (event::ONE_SIDED_SENT, "Send Size in one-sided call"),
                (event::ONE_SIDED_RECEIVED, "Recv Size in one-sided call"),
                (event::ONE_SIDED_TASK, "Target task in one-sided call"),
            ];
            blocks.push(block(&details, &[]));
        }
        blocks.extend(self.has_queues.then(|| block(&[(event::QUEUE, "Queue of a device")], &[])));
        if self.has_io {
            blocks.push(block(&[(event::ONLY_IO, "Thread with nothing but I/O")], &[]));
            blocks.push(block(&[(event::BYTES_WRITTEN, "Bytes written"), (event::BYTES_READ, "Bytes read")], &[]));
        }
        if is_used(event::MPI_IO) {
            blocks.extend([calls(event::MPI_IO, "MPI I/O"), block(&[(event::MPI_IO_BYTES, "Size in MPI I/O")], &[])]);
        }
        blocks.extend(
            usage.has_repeated_calls.then(|| block(&[(event::REPEATED, "Calls that this one stands for")], &[])),
        );
        blocks.extend(
            self.callers.blocks((event::CALLER, "Caller at level 1"), (event::CALLER_LINE, "Caller line at level 1")),
        );
        if self.has_openmp {
            blocks.extend(openmp::blocks(&self.outlined));
            let constructs = block(&[(event::OPENMP_CONSTRUCT, "OpenMP construct")], &[(0, "End")]);
            blocks.push(with_names(constructs, event::OPENMP_CONSTRUCT));
        }
        // A block for each, since PyPOP gives a block's values only to its last type.
        let with_any_name = |types| EventTypes {
            types,
            values: names()
                .map(|((id, name), _)| (value_of(id).into(), name.text.clone()))
                .chain([(0, "End".into())])
                .collect(),
        };
        let phases = usage.phases.iter().filter_map(|&letter| Phase::from_letter(letter));
        blocks.extend(phases.map(|phase| with_any_name(vec![(type_of_phase(phase), format!("{phase:?}"))])));
        blocks.extend(
            usage.has_stray_ends.then(|| with_any_name(vec![(event::STRAY_END, "End without a begin".into())])),
        );
        let lanes = (0..usage.lanes).map(|lane| (event::FIRST_LANE + lane, format!("Overlapping region {}", lane + 1)));
        blocks.push(with_any_name(lanes.collect()));
        let mut keys = BTreeMap::<u32, Vec<&str>>::new();
        usage.keys.iter().for_each(|key| keys.entry(type_of_key(key)).or_default().push(key));
        let keys = keys.into_iter().map(|(kind, keys)| (kind, format!("Argument {}", keys.join(" or "))));
        blocks.push(EventTypes { types: keys.collect(), values: BTreeMap::new() });
        let counters = names().filter(|((_, name), _)| name.counter.is_some()).map(|((_, name), code)| {
            let scale = if code.exponent == 0 { String::new() } else { format!(" (x 1e{})", code.exponent) };
            (code.counter, format!("{}{scale}", name.text))
        });
        blocks.push(EventTypes { types: counters.collect(), values: BTreeMap::new() });
        blocks.retain(|block| !block.types.is_empty());
        blocks
    }
}
