//! Finds the calling thread's [`Writer`].
//!
//! In a shared library `thread_local!` goes through `__tls_get_addr` on x86-64, and initial-exec TLS would make a
//! late `dlopen` fail. A TLS descriptor lets the loader choose, but stable Rust can only ask for one in assembly.
//! Nearly always the loader picks a fixed offset from the thread pointer, and the hot path then uses that directly.

use std::arch::asm;

#[cfg(target_arch = "x86_64")]
pub use descriptor::{find_fixed_offset, fixed_writer, writer, writer_with_key};
#[cfg(not(target_arch = "x86_64"))]
pub use portable::{find_fixed_offset, fixed_writer, writer, writer_with_key};

#[cfg(target_arch = "x86_64")]
mod descriptor {
    use std::arch::{asm, global_asm};
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::Relaxed;

    use crate::hot::{NO_KEY, Writer};

    const _: () = assert!(std::mem::offset_of!(Writer, key) == 0);

    global_asm!(
        ".pushsection .tdata.kymo_writer,\"awT\",@progbits",
        ".globl kymo_writer",
        ".hidden kymo_writer",
        ".type kymo_writer,@tls_object",
        ".balign {align}",
        "kymo_writer: .quad {no_key}",
        ".zero {size} - 8",
        ".popsection",
        align = const align_of::<Writer>(),
        no_key = const NO_KEY,
        size = const size_of::<Writer>(),
    );

    /// Where every thread's writer is, from its thread pointer; 0 if that is unknown or differs between threads.
    static FIXED_OFFSET: AtomicUsize = AtomicUsize::new(0);

    /// Gives the descriptor's address, and the writer's offset in this thread. In an executable the linker has
    /// replaced both by the offset.
    #[inline(always)]
    fn resolve() -> (*const [usize; 2], usize) {
        let (descriptor, offset);
        // SAFETY: this is the ABI's sequence for a TLS descriptor. It keeps every register but `rax`, except that
        // glibc before 2.40 may lose vector registers when it has to allocate.
        unsafe {
            asm!(
                "lea kymo_writer@tlsdesc(%rip), %rax",
                "mov %rax, %r12",
                "call *kymo_writer@tlscall(%rax)",
                out("r12") descriptor,
                out("rax") offset,
                clobber_abi("C"),
                options(att_syntax),
            );
        }
        (descriptor, offset)
    }

    #[inline(always)]
    fn from_thread_pointer(offset: usize) -> *const u64 {
        let address;
        // SAFETY: the ABI keeps the thread pointer at `fs:0`.
        unsafe { asm!("add {}, qword ptr fs:0", inout(reg) offset => address, options(pure, readonly, nostack)) };
        address
    }

    pub fn find_fixed_offset() {
        let (descriptor, offset) = resolve();
        // SAFETY: unless the linker replaced it, this is the address of a descriptor: a function and its argument.
        // For a fixed offset the argument is that offset, and otherwise a pointer.
        if descriptor.addr() == offset || unsafe { (*descriptor)[1] } == offset {
            FIXED_OFFSET.store(offset, Relaxed);
        }
    }

    /// The reference can't leave its thread, as a `Writer` is not `Sync`.
    #[inline(always)]
    pub fn writer() -> &'static Writer {
        // SAFETY: the loader has put this thread's `kymo_writer` there. No key and zeros are a valid `Writer`.
        unsafe { &*from_thread_pointer(resolve().1).cast() }
    }

    /// The writer, if it is at a fixed offset.
    #[inline(always)]
    pub fn fixed_writer() -> Option<&'static Writer> {
        let offset = FIXED_OFFSET.load(Relaxed);
        // SAFETY: an offset other than 0 is the writer's, in every thread.
        (offset != 0).then(|| unsafe { &*from_thread_pointer(offset).cast() })
    }

    /// The writer, if it is at a fixed offset and holds `key`, which must be odd or 0.
    #[inline(always)]
    pub fn writer_with_key(key: u64) -> Option<&'static Writer> {
        let place = from_thread_pointer(FIXED_OFFSET.load(Relaxed));
        // SAFETY: the place is the writer's key or, at offset 0, the thread pointer's own copy, which is even and
        // not 0. So it is readable, and a match means that it is the writer.
        unsafe { (*place == key).then(|| &*place.cast()) }
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod portable {
    use crate::hot::{NO_KEY, Writer};

    pub fn find_fixed_offset() {}

    #[inline(always)]
    pub fn fixed_writer() -> Option<&'static Writer> {
        Some(writer())
    }

    /// The reference can't leave its thread, as a `Writer` is not `Sync`.
    #[inline(always)]
    pub fn writer() -> &'static Writer {
        thread_local! {
            // SAFETY: zeros are a valid `Writer`.
            static WRITER: Writer = const { Writer { key: std::cell::Cell::new(NO_KEY), ..unsafe { std::mem::zeroed() } } };
        }
        // SAFETY: with no destructor, the value lasts as long as its thread.
        unsafe { &*WRITER.with(std::ptr::from_ref) }
    }

    #[inline(always)]
    pub fn writer_with_key(key: u64) -> Option<&'static Writer> {
        Some(writer()).filter(|writer| writer.key.get() == key)
    }
}

/// An address in the caller's stack frame, or just below it.
#[inline(always)]
pub fn stack_address() -> u64 {
    let address;
    // SAFETY: it only copies a register.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("mov {}, rsp", out(reg) address, options(nomem, nostack, pure, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        asm!("mov {}, sp", out(reg) address, options(nomem, nostack, pure, preserves_flags));
    }
    address
}
