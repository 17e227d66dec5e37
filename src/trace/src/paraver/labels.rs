//! The numbers that a trace's names get, and the labels that explain them.

use std::collections::BTreeMap;

use super::numbers::{self, FIRST_UNLISTED_CALL, event, state};
use crate::{Closing, CounterRange, Name, NameId, Trace};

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
    /// That of an MPI call.
    pub state: Option<u32>,
    /// A counter's values are multiplied by ten to this power.
    pub exponent: i32,
}

pub struct Coding<'a> {
    pub(super) trace: &'a Trace,
    pub(super) codes: Vec<Code>,
}

/// Event types that share their values.
pub struct EventTypes {
    pub types: Vec<(u32, String)>,
    pub values: BTreeMap<u64, String>,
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
        let code = |(id, name): (NameId, &Name)| {
            let unlisted = (event::OTHER_MPI, FIRST_UNLISTED_CALL + id, state::OTHERS);
            let call = name.is_mpi().then(|| numbers::mpi_call(&name.text).unwrap_or(unlisted));
            let (kind, value) = call.map_or((event::USER_REGION, value_of(id)), |(kind, value, _)| (kind, value));
            Code { kind, value, state: call.map(|(.., state)| state), exponent: name.counter.map_or(0, exponent) }
        };
        Self { trace, codes: (0..).zip(&trace.names).map(code).collect() }
    }

    /// The labels, once the trace has been read and is known to use this many lanes.
    pub fn event_types(&self, lanes: u32) -> Vec<EventTypes> {
        let names = || (0..).zip(self.trace.names_in_use()).zip(&self.codes);
        let block = |types: &[(u32, &str)], values: &[(u64, &str)]| EventTypes {
            types: types.iter().map(|&(kind, label)| (kind, label.into())).collect(),
            values: values.iter().map(|&(value, label)| (value, label.into())).collect(),
        };
        let with_names = |mut block: EventTypes, kind| {
            for ((_, name), code) in names().filter(|(_, code)| code.kind == kind) {
                block.values.entry(code.value.into()).or_insert_with(|| name.text.clone());
            }
            block
        };
        let calls = |kind, label| with_names(block(&[(kind, label)], &[(0, "Outside MPI")]), kind);
        let user = |kind, label: &str| with_names(block(&[(kind, label)], &[(0, "End")]), event::USER_REGION);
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
            // A block for each, since PyPOP gives a block's values only to its last type.
            user(event::USER_REGION, "User function"),
            user(event::INSTANT, "Instant"),
            block(&[(event::REPAIR, "Region closed by the reader")], &repairs),
            block(&[(event::GAP, "Events missing")], &[(1, "From here")]),
        ];
        let mut stray = block(&[(event::STRAY_END, "End without a begin")], &[]);
        stray.values = names().map(|((id, name), _)| (value_of(id).into(), name.text.clone())).collect();
        blocks.push(stray);
        if lanes > 0 {
            let types = (0..lanes).map(|lane| (event::FIRST_LANE + lane, format!("Overlapping region {}", lane + 1)));
            blocks.push(EventTypes { types: types.collect(), ..user(0, "") });
        }
        let counters = names().filter(|((_, name), _)| name.counter.is_some()).map(|((id, name), code)| {
            let scale = if code.exponent == 0 { String::new() } else { format!(" (x 1e{})", code.exponent) };
            (event::FIRST_COUNTER + id, format!("{}{scale}", name.text))
        });
        blocks.push(EventTypes { types: counters.collect(), values: BTreeMap::new() });
        blocks.retain(|block| !block.types.is_empty());
        blocks
    }
}
