//! Every attribute: TAU Commander's 46, and then kymo's own.
//!
//! Flags, variables, the keys of a file, checks, help and the table in `docs/measurements.md` all follow from it.

use crate::attribute::Rebuild::{Always, For};
use crate::attribute::Support::{Refused, TauOnly, Works};
use crate::attribute::{Attribute, Kind, Support};

const THREADSPOTTER: Support = Refused("run ThreadSpotter itself, or `perf mem record`");
const DEVICE: Support = Refused("record the device's times with kymo_complete");

const REWRITERS: &[&str] = &["source_inst", "openmp=opari"];

const PROFILES: Kind =
    Kind::Choice(&[("tau", Works), ("merged", Works), ("cubex", Works), ("sqlite", Works), ("none", Works)]);
const TRACES: Kind = Kind::Choice(&[
    ("msgpack", Works),
    ("slog2", Refused("use `otf2`, or convert `msgpack` to `perfetto`")),
    ("otf2", Works),
    ("none", Works),
]);
const RESOLUTIONS: Kind = Kind::Choice(&[("file", Works), ("function", Works), ("line", Works)]);
const SOURCE_TIMERS: Kind = Kind::Choice(&[("automatic", Works), ("manual", Works), ("never", Works)]);
const COMPILER_HOOKS: Kind = Kind::Choice(&[("always", Works), ("fallback", Works), ("never", Works)]);
const OPENMP: Kind = Kind::Choice(&[("ignore", Works), ("opari", Works), ("ompt", Works)]);
const ON_FULL: Kind = Kind::Choice(&[("wait", Works), ("drop", Works)]);

const fn switch(name: &'static str, default: &'static str, help: &'static str) -> Attribute {
    Attribute::new(name, Kind::Switch, default, help)
}

/// A switch that records something more, which a baseline must not.
const fn source(name: &'static str, help: &'static str) -> Attribute {
    switch(name, "false", help).in_baseline("false")
}

const fn number(name: &'static str, most: i64, default: &'static str, help: &'static str) -> Attribute {
    Attribute::new(name, Kind::Number(most), default, help).bare(default)
}

const fn unset(name: &'static str, kind: Kind, help: &'static str) -> Attribute {
    Attribute::new(name, kind, "none", help)
}

const fn of_threadspotter(attribute: Attribute) -> Attribute {
    attribute.needs(&["ptts"]).support(THREADSPOTTER)
}

const fn of_compiler_wrapper(name: &'static str, help: &'static str) -> Attribute {
    unset(name, Kind::Words, help).in_baseline("none").rebuild(Always).support(TauOnly)
}

pub static ATTRIBUTES: &[Attribute] = &[
    unset("name", Kind::Text, "What the measurement is called").without_flag(),
    unset("projects", Kind::Words, "The projects that use it. In kymo that is the one whose .kymo/ holds it")
        .without_flag()
        .support(TauOnly),
    switch("baseline", "false", "Load nothing and keep only the wall time, to judge overhead"),
    Attribute::new("profile", PROFILES, "tau", "The format of the profile that `kymo convert` writes")
        .bare("tau")
        .in_baseline("tau"),
    Attribute::new("trace", TRACES, "msgpack", "The timeline's format for `kymo convert`. `none` keeps only a profile")
        .bare("otf2")
        .in_baseline("none"),
    switch("sample", "true", "Take samples of where the program is").in_baseline("false"),
    number("sampling_period", 1_000_000_000, "5000", "Microseconds between samples; 0 means 10000").needs(&["sample"]),
    Attribute::new("sample_resolution", RESOLUTIONS, "line", "What samples are summed by").needs(&["sample"]),
    number("unwind_depth", 1024, "0", "Stack frames kept for each sample").bare("10").needs(&["sample"]),
    Attribute::new("source_inst", SOURCE_TIMERS, "never", "Whether `kymo cc` keeps calls to kymo, or also adds hooks")
        .bare("automatic")
        .in_baseline("never")
        .rebuild(Always),
    Attribute::new("compiler_inst", COMPILER_HOOKS, "never", "Have the compiler put a hook into every function")
        .bare("always")
        .in_baseline("never")
        .rebuild(Always),
    switch("keep_inst_files", "false", "Keep the sources that OPARI2 has rewritten").needs(REWRITERS),
    switch("reuse_inst_files", "false", "Keep them, and compile them again").needs(REWRITERS),
    unset("select_file", Kind::Path, "Lists the functions and files to instrument")
        .needs(&["source_inst", "compiler_inst"])
        .rebuild(Always),
    source("mpi", "Time MPI calls, and keep their messages"),
    source("comm_matrix", "Sum point-to-point traffic for each pair of ranks"),
    source("mpit", "Read the MPI library's own variables"),
    Attribute::new("openmp", OPENMP, "ignore", "Time OpenMP constructs. `ompt` also serves GCC's runtime")
        .bare("ompt")
        .in_baseline("ignore")
        .rebuild(For("opari")),
    source("shmem", "Time OpenSHMEM calls"),
    source("cuda", "Record CUDA events").support(Refused("mark ranges with NVTX, which are recorded")),
    source("opencl", "Time OpenCL calls, and the commands of each queue"),
    source("openacc", "Time OpenACC constructs"),
    source("level_zero", "Record Intel Level Zero events").support(DEVICE),
    source("io", "Time POSIX and stdio calls, and count their bytes by file"),
    source("heap_usage", "Record the heap in use over time, and at each begin and end"),
    source("memory_alloc", "Record allocations, releases and leaks"),
    source("track_memory_footprint", "Record resident memory and its peak"),
    source("system_load", "Record the node's load"),
    Attribute::new("metrics", Kind::Metrics, "TIME", "What each region measures. TIME always comes first")
        .in_baseline("TIME"),
    number("callpath", 1_000_000, "100", "The longest chain of regions that a profile keeps apart; 0 is flat"),
    source("callsite", "Keep MPI, OpenSHMEM and OpenACC calls apart by the place that they came from"),
    switch("throttle", "true", "Stop timing instrumented functions that are short and frequent"),
    number("throttle_per_call", 1_000_000_000, "10", "Short is below this many microseconds a call"),
    number("throttle_num_calls", 1_000_000_000_000, "100000", "Frequent is above this many calls"),
    switch("metadata_merge", "true", "Store what all ranks share only once in an exported profile"),
    source("ptts", "Run under ThreadSpotter").support(THREADSPOTTER),
    of_threadspotter(switch("ptts_post", "false", "Only report on ThreadSpotter's samples")),
    of_threadspotter(switch("ptts_restart", "false", "Let ThreadSpotter sample again after it has stopped")),
    of_threadspotter(unset("ptts_start", Kind::Text, "The code address at which ThreadSpotter starts")),
    of_threadspotter(unset("ptts_stop", Kind::Text, "The code address at which it stops")),
    of_threadspotter(unset("ptts_sample_flags", Kind::Text, "Flags for its sample_ts")),
    of_threadspotter(unset("ptts_report_flags", Kind::Text, "Flags for its report_ts")),
    of_compiler_wrapper("extra_tau_options", "More options for TAU's compiler wrapper"),
    of_compiler_wrapper("force_tau_options", "Options in place of that wrapper's own"),
    unset("tag", Kind::Words, "Picks one of the installed builds of TAU").support(TauOnly),
    switch("update_nightly", "false", "Fetch TAU's newest nightly build").support(TauOnly),
    // kymo's own.
    switch("nvtx", "true", "Record the ranges and marks of NVTX").in_baseline("false"),
    Attribute::new("ranks", Kind::Ranks, "all", "The ranks that record, such as 0-3,8").in_baseline("all"),
    Attribute::new("time_window", Kind::Window, "all", "When each process records, such as 2s..10s").in_baseline("all"),
    unset("exclude", Kind::Patterns, "Names to leave out, such as `MPI_Test*,inner`").in_baseline("none"),
    unset("max_size", Kind::Limit, "Stop the timeline at this size, and keep only the profile from then on"),
    Attribute::new("on_full", ON_FULL, "wait", "What a thread does when it records faster than the trace is written"),
    Attribute::new("ring_size", Kind::RingSize, "1MiB", "The buffer of each thread, rounded up to a power of two"),
    unset("ring_directory", Kind::Path, "Where those buffers are kept, if kymo is not to choose"),
    Attribute::new("flush_interval", Kind::Interval, "1s", "The longest that events wait in a buffer"),
];
