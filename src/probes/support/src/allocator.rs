//! Probes allocate from the C library directly. A program's own `malloc` may take an OpenMP lock, and so come back to a
//! probe, or wait for a lock that its thread holds. And their blocks must not count as the program's.

use std::alloc::{GlobalAlloc, Layout};

// Not `__libc_memalign`, which sanitizers replace without replacing these.
unsafe extern "C" {
    safe fn __libc_malloc(size: usize) -> *mut u8;
    fn __libc_free(block: *mut u8);
}

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: the caller gets an aligned part of a larger block, with the block's address in the word before it.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let alignment = layout.align().max(size_of::<usize>());
        let block = __libc_malloc(layout.size() + alignment);
        if block.is_null() {
            return block;
        }
        let part = block.map_addr(|start| (start + 1).next_multiple_of(alignment));
        // SAFETY: the block is aligned for words, so at least one lies before the part.
        unsafe { part.cast::<*mut u8>().sub(1).write(block) };
        part
    }

    unsafe fn dealloc(&self, part: *mut u8, _: Layout) {
        // SAFETY: `alloc` left the block's address there.
        unsafe { __libc_free(part.cast::<*mut u8>().sub(1).read()) }
    }
}
