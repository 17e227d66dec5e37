//! Stand-ins for the functions that GCC outlines: each one calls [`wrappers::run`] with the place that it was given.
//!
//! The place could not travel in the function's data. libgomp copies that, perhaps by a function of the program's,
//! and reads and writes its first words for reductions, task loops and detached tasks.

use std::sync::Once;

use kymo_format::site::openmp::Construct;
use once_cell::race::OnceBox;

use crate::places::Place;
use crate::recorder;
use crate::wrappers;

const COUNT: usize = 8192;
const BYTES: usize = 16;

/// Aligned for the same reason as a [`Place`].
#[repr(align(64))]
struct Target {
    place: &'static Place,
    /// The work-sharing construct that the function starts in.
    work: Option<Construct>,
}

static TARGETS: [OnceBox<Target>; COUNT] = [const { OnceBox::new() }; COUNT];

// Each passes an address within itself as a second argument.
std::arch::global_asm!(
    ".pushsection .text.kymo_thunks,\"ax\",@progbits",
    ".globl kymo_thunks",
    ".hidden kymo_thunks",
    ".balign {bytes}",
    "kymo_thunks:",
    ".cfi_startproc",
    ".rept {count}",
    #[cfg(target_arch = "x86_64")]
    "lea rsi, [rip]; jmp {enter}",
    #[cfg(target_arch = "aarch64")]
    "adr x1, .; b {enter}",
    ".balign {bytes}",
    ".endr",
    ".cfi_endproc",
    ".popsection",
    bytes = const BYTES,
    count = const COUNT,
    enter = sym enter,
);

unsafe extern "C" {
    fn kymo_thunks();
}

fn first() -> usize {
    kymo_thunks as *const () as usize
}

extern "C-unwind" fn enter(data: usize, within_thunk: usize) {
    if let Some(&Target { place, work }) = TARGETS[(within_thunk - first()) / BYTES].get() {
        wrappers::run(place, work, data);
    }
}

/// The address of the thunk for a place. A library that is loaded again at the same address gets the same ones.
pub fn assign(place: &'static Place, work: Option<Construct>) -> Option<usize> {
    let index =
        TARGETS.iter().position(|slot| slot.get_or_init(|| Box::new(Target { place, work })).place.is_same_as(place));
    if index.is_none() {
        static SAID: Once = Once::new();
        SAID.call_once(|| {
            recorder::note(&format!("only the first {COUNT} OpenMP regions and tasks in the code are timed"))
        });
    }
    Some(first() + index? * BYTES)
}
