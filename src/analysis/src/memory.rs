//! The heap and the resident memory of each process, allocations by call site, and leaks by stack.

use std::cmp::Reverse;

use indexmap::IndexMap;
use kymo_format::memory::Blocks;
use kymo_trace::samples::{Frame, FrameId};
use kymo_trace::{Process, Trace};
use serde::Serialize;

use crate::samples::Place;

/// How the files of the loader and the languages' runtimes start.
const RUNTIMES: [&str; 7] = ["ld-linux", "libc.so", "libc-2", "libstdc++", "libgfortran", "libgomp", "libomp"];
/// How the functions of those start that allocate what they keep for themselves, such as the buffer of `stdout`.
const KEEPERS: [&str; 24] = [
    "_IO_file_doallocate",
    "_IO_wfile_doallocate",
    "pthread_create",
    "dlopen",
    "dlsym",
    "dlerror",
    "__tls_get_addr",
    "setlocale",
    "localtime",
    "tzset",
    "mktime",
    "__cxa_atexit",
    "__cxa_thread_atexit",
    "setenv",
    "getpw",
    "GOMP_",
    "__kmpc_",
    "omp_",
    "_gfortran_st_",
    "_gfortran_set_",
    "_gfortran_arandom",
    "_gfortran_random",
    "strerror",
    "std::ios_base::sync_with_stdio",
];
/// How the files of MPI and its helpers start. They keep thousands of blocks, which would bury the program's own leaks.
const MPI: [&str; 6] = ["libmpi", "libopen-pal", "libopen-rte", "libpmix", "mca_", "libucp"];
/// How the functions start that allocate for their callers.
const ALLOCATORS: [&str; 7] = ["operator new", "std::", "__gnu_cxx::", "alloc::", "<alloc::", "__rdl_", "__rustc::"];

#[derive(Serialize)]
pub struct Memory<'a> {
    /// The largest of any process.
    pub peak_heap_bytes: Option<u64>,
    pub peak_resident_bytes: Option<u64>,
    /// Over all processes.
    #[serde(flatten)]
    pub total: Allocated,
    pub processes: Vec<OfProcess>,
    /// By falling bytes.
    pub sites: Vec<Site<'a>>,
    pub leaks: Vec<Leak<'a>>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Allocated {
    pub allocations: u64,
    pub allocated_bytes: u64,
    /// What was not freed by the end, if that was seen and stacks were kept.
    pub leaked_blocks: u64,
    pub leaked_bytes: u64,
    /// What else was not: the runtimes' own, and all of a process that did not reach its end.
    pub kept_blocks: u64,
    pub kept_bytes: u64,
}

#[derive(Serialize)]
pub struct OfProcess {
    pub process: u32,
    /// Whether the figures are of its whole life.
    pub complete: bool,
    pub peak_heap_bytes: Option<u64>,
    pub peak_resident_bytes: Option<u64>,
    #[serde(flatten)]
    pub total: Allocated,
}

#[derive(Serialize)]
pub struct Site<'a> {
    #[serde(flatten)]
    pub place: Place<'a>,
    #[serde(flatten)]
    pub total: Allocated,
}

#[derive(Serialize)]
pub struct Leak<'a> {
    pub blocks: u64,
    pub bytes: u64,
    /// The innermost first.
    pub stack: Vec<Place<'a>>,
}

impl Allocated {
    fn add(&mut self, blocks: Blocks, are_leaks: bool) {
        let Self { allocations, allocated_bytes, leaked_blocks, leaked_bytes, kept_blocks, kept_bytes } = self;
        let live = if are_leaks { [leaked_blocks, leaked_bytes] } else { [kept_blocks, kept_bytes] };
        let sums = [allocations, allocated_bytes].into_iter().chain(live);
        sums.zip(<[u64; 4]>::from(blocks)).for_each(|(sum, more)| *sum = sum.saturating_add(more));
    }
}

fn starts_with_any(text: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| text.starts_with(start))
}

fn is_in(frame: &Frame, libraries: &[&str]) -> bool {
    starts_with_any(frame.module.rsplit('/').next().unwrap_or_default(), libraries)
}

/// Whether the frame allocates for its caller, as a standard library does.
fn is_helper(frame: &Frame) -> bool {
    let is_standard = |(file, _): &(String, u32)| file.contains("/include/c++/") || file.starts_with("/rustc/");
    is_in(frame, &RUNTIMES)
        || starts_with_any(&frame.function, &ALLOCATORS)
        || frame.location.as_ref().is_some_and(is_standard)
}

/// The C library has several names for most functions, such as `__GI__IO_file_doallocate` and `___dlopen`.
fn is_keeper(frame: &Frame) -> bool {
    let name = frame.function.trim_start_matches("__GI_").trim_start_matches('_');
    frame.module.contains("/ld-linux") || KEEPERS.iter().any(|start| name.starts_with(start.trim_start_matches('_')))
}

#[derive(Default)]
struct Sums {
    total: Allocated,
    sites: IndexMap<FrameId, Allocated>,
    leaks: IndexMap<Vec<FrameId>, Blocks>,
}

impl Sums {
    fn add(&mut self, trace: &Trace, process: &Process) -> Option<OfProcess> {
        let (memory, mut total) = (process.memory.as_ref()?, Allocated::default());
        let frame = |id: &FrameId| &trace.samples.frames[*id as usize];
        for &(stack, blocks) in memory.heap.iter().flat_map(|heap| &heap.stacks) {
            let frames: Vec<_> = trace.samples.stacks.program_frames(stack).collect();
            let is_kept = frames.iter().map(frame).take_while(|frame| is_in(frame, &RUNTIMES)).any(is_keeper)
                || frames.iter().any(|id| is_in(frame(id), &MPI));
            let are_leaks = memory.is_final && !frames.is_empty() && !is_kept;
            [&mut total, &mut self.total].into_iter().for_each(|sum| sum.add(blocks, are_leaks));
            if let Some(&site) = frames.iter().find(|id| !is_helper(frame(id))).or(frames.first()) {
                self.sites.entry(site).or_default().add(blocks, are_leaks);
            }
            if are_leaks && blocks.live_blocks > 0 {
                self.leaks.entry(frames).or_default().add(blocks);
            }
        }
        let (peak_heap_bytes, peak_resident_bytes) = (memory.heap.as_ref().map(|heap| heap.peak), memory.peak_resident);
        Some(OfProcess {
            process: process.task,
            complete: memory.is_final,
            peak_heap_bytes,
            peak_resident_bytes,
            total,
        })
    }
}

impl<'a> Memory<'a> {
    /// `None` if it was not measured.
    pub fn of(trace: &'a Trace) -> Option<Self> {
        let mut sums = Sums::default();
        let processes: Vec<_> = trace.processes.iter().filter_map(|process| sums.add(trace, process)).collect();
        let place = |frame: FrameId| Place::of(&trace.samples.frames[frame as usize]);
        let mut sites: Vec<_> =
            sums.sites.into_iter().map(|(frame, total)| Site { place: place(frame), total }).collect();
        sites.sort_by_key(|site| Reverse(site.total.allocated_bytes));
        let leak = |(frames, blocks): (Vec<_>, Blocks)| Leak {
            blocks: blocks.live_blocks,
            bytes: blocks.live_bytes,
            stack: frames.into_iter().map(place).collect(),
        };
        let mut leaks: Vec<_> = sums.leaks.into_iter().map(leak).collect();
        leaks.sort_by_key(|leak| Reverse(leak.bytes));
        (!processes.is_empty()).then(|| Self {
            peak_heap_bytes: processes.iter().filter_map(|process| process.peak_heap_bytes).max(),
            peak_resident_bytes: processes.iter().filter_map(|process| process.peak_resident_bytes).max(),
            total: sums.total,
            processes,
            sites,
            leaks,
        })
    }
}
