//! Makes the exports: each operation of OpenSHMEM 1.4, for each type, with and without a context.

use std::path::Path;
use std::{env, fs};

const INTEGERS: [(&str, u8); 21] = [
    ("char", 1),
    ("schar", 1),
    ("uchar", 1),
    ("int8", 1),
    ("uint8", 1),
    ("short", 2),
    ("ushort", 2),
    ("int16", 2),
    ("uint16", 2),
    ("int", 4),
    ("uint", 4),
    ("int32", 4),
    ("uint32", 4),
    ("long", 8),
    ("ulong", 8),
    ("longlong", 8),
    ("ulonglong", 8),
    ("int64", 8),
    ("uint64", 8),
    ("size", 8),
    ("ptrdiff", 8),
];
/// Their values are not passed in words.
const FLOATS: [(&str, u8); 2] = [("float", 4), ("double", 8)];
/// Only in arrays: the wrapper has no register for such a value.
const WIDE: [(&str, u8); 3] = [("longdouble", 16), ("complexf", 8), ("complexd", 16)];
const SIZED: [(&str, u8); 6] = [("8", 1), ("16", 2), ("32", 4), ("64", 8), ("128", 16), ("mem", 1)];

/// The stem, the suffix, whether data goes out, and the place of the count, which the peer follows.
const ARRAYS: [(&str, &str, bool, u8); 6] = [
    ("put", "", true, 2),
    ("put", "_nbi", true, 2),
    ("iput", "", true, 4),
    ("get", "", false, 2),
    ("get", "_nbi", false, 2),
    ("iget", "", false, 4),
];
/// The operations, how many values they send, and how many they bring back.
const SINGLES: [(&str, u8, u8); 5] = [
    ("inc atomic_inc", 0, 0),
    ("g fetch finc atomic_fetch atomic_fetch_inc", 0, 1),
    ("p set add atomic_set atomic_add atomic_and atomic_or atomic_xor", 1, 0),
    ("swap fadd atomic_swap atomic_fetch_add atomic_fetch_and atomic_fetch_or atomic_fetch_xor", 1, 1),
    ("cswap atomic_compare_swap", 2, 1),
];
const COLLECTIVES: [(&str, &str); 5] = [
    ("broadcast", "Broadcast"),
    ("collect", "Collect"),
    ("fcollect", "FixedCollect"),
    ("alltoall", "AllToAll { count: 2 }"),
    ("alltoalls", "AllToAll { count: 4 }"),
];
const REDUCTIONS: &str = "and or xor min max sum prod";
const OTHERS: [(&str, &str); 4] = [
    ("shmem_init shmem_init_thread start_pes", "Start"),
    ("shmem_test_lock", "Poll { fails_with: 1 }"),
    ("shmem_finalize shmem_global_exit shmem_barrier shmem_barrier_all shmem_sync shmem_sync_all shmem_wait", "Timed"),
    (
        "shmem_quiet shmem_fence shmem_ctx_quiet shmem_ctx_fence shmem_ctx_create shmem_ctx_destroy shmem_set_lock \
         shmem_clear_lock shmem_malloc shmem_calloc shmem_align shmem_realloc shmem_free shmalloc shmemalign \
         shrealloc shfree",
        "Timed",
    ),
];

/// Each with the size of an element, and its shape.
fn functions() -> Vec<(String, u8, String)> {
    let mut all = Vec::new();
    // Only there can a wrapper pass a floating-point result on.
    let keeps_floats = std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|name| name == "x86_64");
    let scalars = || INTEGERS.into_iter().chain(FLOATS);
    for (prefix, first) in [("shmem", 0), ("shmem_ctx", 1)] {
        for (stem, suffix, is_put, count) in ARRAYS {
            let typed = scalars().chain([WIDE[0]]).map(|(kind, size)| (format!("{kind}_{stem}"), size));
            let shape = format!("Array {{ is_put: {is_put}, count: {} }}", first + count);
            for (name, size) in typed.chain(SIZED.map(|(bits, size)| (format!("{stem}{bits}"), size))) {
                all.push((format!("{prefix}_{name}{suffix}"), size, shape.clone()));
            }
        }
        for (operations, out, back) in SINGLES {
            for (kind, size) in scalars().filter(|scalar| keeps_floats || back == 0 || !FLOATS.contains(scalar)) {
                let peer = first + 1 + if FLOATS.contains(&(kind, size)) { 0 } else { out };
                let shape = format!("Single {{ out: {out}, back: {back}, peer: {peer} }}");
                // Atomic operations are for 32 bits and more, and their old names have no context.
                let exists = |name: &&str| name.len() == 1 || size >= 4 && (first == 0 || name.starts_with("atomic"));
                let names = operations.split(' ').filter(exists);
                all.extend(names.map(|name| (format!("{prefix}_{kind}_{name}"), size, shape.clone())));
            }
        }
    }
    for (name, shape) in COLLECTIVES {
        all.extend([4, 8].map(|size| (format!("shmem_{name}{}", 8 * size), size, shape.into())));
    }
    for (kind, size) in scalars().chain(WIDE) {
        all.extend(REDUCTIONS.split(' ').map(|name| (format!("shmem_{kind}_{name}_to_all"), size, "Reduce".into())));
    }
    for (kind, _) in INTEGERS {
        let waits = [("wait", "Timed"), ("wait_until", "Timed"), ("test", "Poll { fails_with: 0 }")];
        all.extend(waits.map(|(name, shape)| (format!("shmem_{kind}_{name}"), 0, shape.into())));
    }
    for (names, shape) in OTHERS {
        all.extend(names.split_whitespace().map(|name| (name.into(), 0, shape.into())));
    }
    all
}

fn main() {
    let (functions, mut texts, mut rows, mut exports) = (functions(), String::new(), String::new(), String::new());
    for (index, (name, size, shape)) in functions.iter().enumerate() {
        rows += &format!(
            "Function {{ at: {}, length: {}, size: {size}, shape: Shape::{shape} }},",
            texts.len(),
            name.len()
        );
        texts += &format!("{name}\0");
        let is_short = shape.starts_with("Single") || shape.starts_with("Array") && !shape.contains("count: 5");
        exports += &format!("export!({name} {index} {});\n", if is_short { "short" } else { "long" });
    }
    let count = functions.len();
    let table = format!(
        "pub const COUNT: usize = {count};\nstatic TEXTS: &str = {texts:?};\n\
         pub static FUNCTIONS: [Function; COUNT] = [{rows}];\n{exports}"
    );
    let out = env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    fs::write(Path::new(&out).join("table.rs"), table).expect("OUT_DIR can be written");
    println!("cargo::rerun-if-changed=build.rs");
}
