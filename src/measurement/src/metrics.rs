//! The names that `metrics` takes, and what the kernel calls each.

use crate::words::{excerpt, nearest};
use crate::{Fault, Result};

/// Where a thread's count comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// These five the kernel keeps for every thread, and tells every user.
    CpuTime,
    MinorFaults,
    MajorFaults,
    Faults,
    ContextSwitches,
    /// The type and the configuration for `perf_event_open`.
    Perf(u32, u64),
    /// One of PAPI's presets that is another event on each processor.
    Unmapped,
}

pub const SOFTWARE: u32 = 1;
const RAW: u32 = 4;

const fn hardware(event: u64) -> Source {
    Source::Perf(0, event)
}

/// By the kernel's numbers for the cache, the operation (0 reads, 1 writes) and the result (0 is any, 1 a miss).
const fn cache(cache: u64, operation: u64, result: u64) -> Source {
    Source::Perf(3, cache | operation << 8 | result << 16)
}

const KNOWN: &[(&[&str], Source)] = &[
    (&["task-clock", "cpu-clock", "CPU_TIME"], Source::CpuTime),
    (&["page-faults", "faults"], Source::Faults),
    (&["minor-faults"], Source::MinorFaults),
    (&["major-faults"], Source::MajorFaults),
    (&["context-switches", "cs"], Source::ContextSwitches),
    (&["cpu-migrations", "migrations"], Source::Perf(SOFTWARE, 4)),
    (&["alignment-faults"], Source::Perf(SOFTWARE, 7)),
    (&["emulation-faults"], Source::Perf(SOFTWARE, 8)),
    (&["PAPI_TOT_CYC", "cycles", "cpu-cycles"], hardware(0)),
    (&["PAPI_TOT_INS", "instructions"], hardware(1)),
    (&["PAPI_L3_TCA", "cache-references"], hardware(2)),
    (&["PAPI_L3_TCM", "cache-misses"], hardware(3)),
    (&["PAPI_BR_INS", "branches", "branch-instructions"], hardware(4)),
    (&["PAPI_BR_MSP", "branch-misses"], hardware(5)),
    (&["bus-cycles"], hardware(6)),
    (&["stalled-cycles-frontend"], hardware(7)),
    (&["stalled-cycles-backend"], hardware(8)),
    (&["PAPI_REF_CYC", "ref-cycles"], hardware(9)),
    (&["PAPI_LD_INS", "PAPI_L1_DCR", "L1-dcache-loads"], cache(0, 0, 0)),
    (&["PAPI_L1_LDM", "PAPI_L1_DCM", "L1-dcache-load-misses"], cache(0, 0, 1)),
    (&["PAPI_SR_INS", "PAPI_L1_DCW", "L1-dcache-stores"], cache(0, 1, 0)),
    (&["PAPI_L1_STM", "L1-dcache-store-misses"], cache(0, 1, 1)),
    (&["PAPI_L1_ICR", "L1-icache-loads"], cache(1, 0, 0)),
    (&["PAPI_L1_ICM", "L1-icache-load-misses"], cache(1, 0, 1)),
    (&["PAPI_L3_DCR", "LLC-loads"], cache(2, 0, 0)),
    (&["PAPI_L3_LDM", "LLC-load-misses"], cache(2, 0, 1)),
    (&["PAPI_L3_DCW", "LLC-stores"], cache(2, 1, 0)),
    (&["PAPI_L3_STM", "LLC-store-misses"], cache(2, 1, 1)),
    (&["dTLB-loads"], cache(3, 0, 0)),
    (&["PAPI_TLB_DM", "dTLB-load-misses"], cache(3, 0, 1)),
    (&["dTLB-stores"], cache(3, 1, 0)),
    (&["dTLB-store-misses"], cache(3, 1, 1)),
    (&["iTLB-loads"], cache(4, 0, 0)),
    (&["PAPI_TLB_IM", "iTLB-load-misses"], cache(4, 0, 1)),
    (&["branch-loads"], cache(5, 0, 0)),
    (&["branch-load-misses"], cache(5, 0, 1)),
    (&["node-loads"], cache(6, 0, 0)),
    (&["node-load-misses"], cache(6, 0, 1)),
];

/// More than any processor counts at once.
pub const MOST: usize = 16;

/// The name as it is usually spelt, and its source.
pub fn find(typed: &str) -> Result<(String, Source)> {
    let all = || KNOWN.iter().flat_map(|(names, source)| names.iter().map(|name| (*name, *source)));
    let is_meant = |name: &str| name.replace('_', "-").eq_ignore_ascii_case(&typed.replace('_', "-"));
    let raw = typed.strip_prefix(['r', 'R']).and_then(|digits| u64::from_str_radix(digits, 16).ok());
    let capitals = typed.to_ascii_uppercase();
    match (all().find(|(name, _)| is_meant(name)), raw) {
        (Some((name, source)), _) => Ok((name.into(), source)),
        (_, Some(event)) => Ok((typed.to_ascii_lowercase(), Source::Perf(RAW, event))),
        _ if capitals.starts_with("PAPI_") => Ok((capitals, Source::Unmapped)),
        _ => {
            let (nearest, _) = nearest(typed, all().map(|(name, _)| name)).unwrap_or_default();
            Err(Fault::Invalid(format!("`metrics` has no counter {:?}; the nearest is `{nearest}`", excerpt(typed))))
        }
    }
}
