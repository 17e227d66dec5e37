//! The way into a wrapper and on to the real function, in machine words.
//!
//! An integer or a pointer takes one word, so one wrapper serves every function. An exported symbol is a few
//! instructions that add what it needs to know. In spare floating-point registers, that moves none of the arguments.

use std::cell::Cell;
use std::mem::transmute;

/// `MPI_Rget_accumulate` has the most, with Fortran's `ierror`. Hidden string lengths stay below that.
pub const MOST_WORDS: usize = 14;

#[cfg(target_arch = "x86_64")]
const IN_REGISTERS: usize = 6;
#[cfg(target_arch = "aarch64")]
const IN_REGISTERS: usize = 8;

/// The first floating-point arguments.
pub type Floats = [f64; 5];

/// On x86-64, both registers that a result may be in. Elsewhere it keeps only an integer.
#[repr(C)]
pub struct Returned {
    pub word: usize,
    float: f64,
}

impl From<usize> for Returned {
    #[inline(always)]
    fn from(word: usize) -> Self {
        Self { word, float: 0.0 }
    }
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub registers: [usize; IN_REGISTERS],
    /// Where the other arguments are.
    pub stack: *const usize,
    /// The return address.
    pub caller: usize,
    /// In the table of symbols.
    pub index: usize,
}

impl Entry {
    /// They are cells, since a handler may put a status of its own in place of an ignored one.
    ///
    /// # Safety
    /// The call is in progress. Words past its last argument are in the caller's frame, and are only passed on.
    #[inline(always)]
    pub unsafe fn words<const N: usize>(&self) -> [Cell<usize>; N] {
        // SAFETY: as the caller promises.
        let on_stack = |place: usize| unsafe { self.stack.add(place - IN_REGISTERS).read_volatile() };
        std::array::from_fn(|place| Cell::new(self.registers.get(place).copied().unwrap_or_else(|| on_stack(place))))
    }
}

/// Calls a function with the words at these places, and with these floating-point values.
macro_rules! call_with {
    ($address:ident, $words:ident[$($place:literal)*] $($float:ident)*) => {{
        type Real = unsafe extern "C-unwind" fn($(call_with!($place => usize),)* $($float: f64),*) -> Returned;
        transmute::<usize, Real>($address)($($words.get($place).map_or(0, Cell::get),)* $($float),*)
    }};
    ($place:literal => $type:ty) => { $type };
}

/// # Safety
/// The function at `address` is the one that the program meant these words for.
#[inline(always)]
pub unsafe fn call(address: usize, words: &[Cell<usize>]) -> usize {
    // SAFETY: as the caller promises. A function does not notice arguments after its last.
    unsafe {
        match words.len() {
            ..=6 => call_with!(address, words[0 1 2 3 4 5]).word,
            7..=8 => call_with!(address, words[0 1 2 3 4 5 6 7]).word,
            _ => call_with!(address, words[0 1 2 3 4 5 6 7 8 9 10 11 12 13]).word,
        }
    }
}

/// # Safety
/// As for [`call`].
#[inline(always)]
pub unsafe fn call_with_floats(address: usize, words: &[Cell<usize>], [a, b, c, d, e]: Floats) -> Returned {
    // SAFETY: as for `call`.
    unsafe {
        match words.len() {
            ..=6 => call_with!(address, words[0 1 2 3 4 5] a b c d e),
            _ => call_with!(address, words[0 1 2 3 4 5 6 7 8 9 10 11 12 13] a b c d e),
        }
    }
}

/// Exports a symbol that jumps to a [`wrapper!`]. The second half calls the `choose` that is in scope, for
/// [`presence`](crate::presence).
///
/// The code follows the symbol's end, so that its size is 0. An executable that has a copy of a library's variable
/// with this name then gets none of the code in it, and no warning from the loader.
#[macro_export]
macro_rules! export {
    ($symbol:ident $index:literal $wrapper:ident) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        #[allow(non_snake_case)]
        unsafe extern "C" fn $symbol() {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!(
                ".subsection 1; 2: movq xmm5, qword ptr [rsp]; lea r11, [rsp + 8]; movq xmm6, r11",
                "mov r11d, {index}; movq xmm7, r11; jmp {wrapper}",
                ".org 2b + {offset}; lea rdi, [rip + 2b]; mov esi, {index}; jmp {choose}; .subsection 0",
                index = const $index, wrapper = sym $wrapper, choose = sym choose,
                offset = const $crate::presence::CHOOSER_OFFSET,
            );
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!(
                ".subsection 1; 2: fmov d5, x30; mov x16, sp; fmov d6, x16",
                "mov x16, {index}; fmov d7, x16; b {wrapper}",
                ".org 2b + {offset}; adr x0, 2b; mov w1, {index}; b {choose}; .subsection 0",
                index = const $index, wrapper = sym $wrapper, choose = sym choose,
                offset = const $crate::presence::CHOOSER_OFFSET,
            );
        }
    };
}

/// Defines what an [`export!`] jumps to.
#[macro_export]
macro_rules! wrapper {
    ($visibility:vis $name:ident |$entry:ident, $floats:pat_param| $body:expr) => {
        #[cfg(target_arch = "x86_64")]
        $crate::wrapper!([r0 r1 r2 r3 r4 r5] $visibility $name |$entry, $floats| $body);
        #[cfg(target_arch = "aarch64")]
        $crate::wrapper!([r0 r1 r2 r3 r4 r5 r6 r7] $visibility $name |$entry, $floats| $body);
    };
    ([$($register:ident)*] $visibility:vis $name:ident |$entry:ident, $floats:pat_param| $body:expr) => {
        /// # Safety
        /// Only an exported symbol may jump here.
        $visibility unsafe extern "C-unwind" fn $name(
            $($register: usize,)* a: f64, b: f64, c: f64, d: f64, e: f64, caller: f64, stack: f64, index: f64,
        ) -> $crate::entry::Returned {
            let [caller, stack, index] = [caller, stack, index].map(|float| float.to_bits() as usize);
            let registers = [$($register),*];
            let $entry = $crate::entry::Entry { registers, stack: stack as _, caller, index };
            let $floats = [a, b, c, d, e];
            // SAFETY: the entry is that of a call in progress to the symbol with this index.
            unsafe { $body }
        }
    };
}
