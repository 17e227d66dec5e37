//! A thread's registers and stack.

#![cfg_attr(not(feature = "shared"), allow(dead_code, reason = "only probes unwind"))]

use std::arch::asm;
use std::cell::{RefCell, UnsafeCell};
use std::ops::Deref;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::mapping::Mapping;

/// Those that unwinding needs.
#[derive(Clone, Copy, Default)]
pub struct Registers {
    pub instruction: u64,
    pub stack: u64,
    pub frame: u64,
    /// The return address, on processors that have a register for it.
    pub link: u64,
}

impl Registers {
    /// Of the caller. They can be unwound for as long as it has not returned.
    #[inline(always)]
    pub fn here() -> Self {
        let mut registers = Self::default();
        // SAFETY: it only copies registers.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!(
                "lea rax, [rip]", "mov rcx, rsp", "mov rdx, rbp",
                out("rax") registers.instruction, out("rcx") registers.stack, out("rdx") registers.frame,
            );
            #[cfg(target_arch = "aarch64")]
            asm!(
                "adr x0, .", "mov x1, sp", "mov x2, x29", "mov x3, x30",
                out("x0") registers.instruction, out("x1") registers.stack, out("x2") registers.frame,
                out("x3") registers.link,
            );
        }
        registers
    }

    /// Of the code that a signal has interrupted.
    pub fn interrupted(context: &libc::ucontext_t) -> Self {
        let saved = &context.uc_mcontext;
        #[cfg(target_arch = "x86_64")]
        let [instruction, stack, frame, link] = [libc::REG_RIP, libc::REG_RSP, libc::REG_RBP, libc::REG_RAX]
            .map(|index| saved.gregs[index as usize] as u64);
        #[cfg(target_arch = "aarch64")]
        let [instruction, stack, frame, link] = [saved.pc, saved.sp, saved.regs[29], saved.regs[30]];
        Self { instruction, stack, frame, link }
    }
}

const PAGE_BITS: u32 = 12;
/// The numbers of pages that have been found readable.
static READABLE: [AtomicU64; 512] = [const { AtomicU64::new(u64::MAX) }; 512];

/// Hand-written code may have wrong tables for unwinding, which then lead anywhere.
#[inline(always)]
pub fn read_word(address: u64) -> Option<u64> {
    let page = address >> PAGE_BITS;
    let known = &READABLE[(page.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 55) as usize];
    if !address.is_multiple_of(8) || known.load(Relaxed) != page && !is_readable(address) {
        return None;
    }
    if known.load(Relaxed) != page {
        known.store(page, Relaxed);
    }
    // SAFETY: the word is aligned, in a page that held a stack when it was last looked at. Right tables only lead
    // to frames that are live.
    Some(unsafe { (address as *const u64).read_volatile() })
}

/// The kernel reads a signal mask before it finds that the operation is none.
#[cold]
pub fn is_readable(address: u64) -> bool {
    // SAFETY: the call fails either way and changes nothing, and `errno` is put back.
    unsafe {
        let errno = *libc::__errno_location();
        libc::syscall(libc::SYS_rt_sigprocmask, -1, address, 0, 8);
        std::mem::replace(&mut *libc::__errno_location(), errno) == libc::EINVAL && address != 0
    }
}

/// A stack for a signal handler, as the one that it finds may have little room left.
pub struct SpareStack(Mapping);

impl SpareStack {
    /// Many times what starting the recording takes. Only what is used of it costs memory.
    const BYTES: usize = 256 << 10;

    pub fn new() -> Option<Self> {
        Mapping::new(None, Self::BYTES).ok().map(Self)
    }

    /// Signals must be blocked, and `work` must not panic.
    pub fn run(&mut self, mut work: &mut dyn FnMut()) {
        extern "C" fn call(work: &mut &mut dyn FnMut()) {
            work();
        }
        let top = self.0.words().as_ptr_range().end;
        // SAFETY: the memory is aligned, writable and borrowed by this call alone. `call` keeps the register that
        // holds the old stack pointer, and can't unwind.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!(
                "mov r12, rsp", "mov rsp, rsi", "call {}", "mov rsp, r12",
                sym call, in("rdi") &mut work, in("rsi") top, out("r12") _, clobber_abi("C"),
            );
            #[cfg(target_arch = "aarch64")]
            asm!(
                "mov x20, sp", "mov sp, x1", "bl {}", "mov sp, x20",
                sym call, in("x0") &mut work, in("x1") top, out("x20") _, clobber_abi("C"),
            );
        }
    }
}

/// A value of one thread's, from whose borrower a signal handler may jump away. Zeros are valid if they are for `T`.
pub struct Lent<T>(UnsafeCell<RefCell<T>>);

impl<T> Deref for Lent<T> {
    type Target = RefCell<T>;

    #[inline(always)]
    fn deref(&self) -> &RefCell<T> {
        // SAFETY: only `take_back_from` writes the cell as a whole, when no frame that refers to it can go on.
        unsafe { &*self.0.get() }
    }
}

impl<T> Lent<T> {
    /// Ends a borrow by the frame at `borrower`, if the thread is about to go on in one above that. Returns whether it did.
    ///
    /// Only for the hook of a jump, after which the frames below `target` never run again.
    pub fn take_back_from(&self, borrower: u64, target: u64) -> bool {
        let is_abandoned = self.try_borrow_mut().is_err() && borrower < target;
        if is_abandoned {
            // SAFETY: the one borrower is never returned to, so the value can move into a cell that is not borrowed.
            unsafe { self.0.get().write(RefCell::new(self.0.get().read().into_inner())) };
        }
        is_abandoned
    }
}
