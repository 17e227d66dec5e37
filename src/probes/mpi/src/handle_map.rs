//! A value for each handle that was ever seen, found without a lock.
//!
//! Entries are never removed. MPI reuses its handles, so their number follows how many are alive at once.

use once_cell::race::OnceBox;

use crate::boundary::keeping_errno;

const ROOT_BITS: u32 = 10;

/// A table of tries over the bits of a hash.
pub struct HandleMap<T>([OnceBox<Node<T>>; 1 << ROOT_BITS]);

struct Node<T> {
    handle: usize,
    value: T,
    children: [OnceBox<Node<T>>; 4],
}

impl<T: Default> HandleMap<T> {
    pub const fn new() -> Self {
        Self([const { OnceBox::new() }; 1 << ROOT_BITS])
    }

    /// The handle's value, or else the empty link where it belongs.
    #[inline(always)]
    fn find(&self, handle: usize) -> Result<&T, &OnceBox<Node<T>>> {
        let hash = (handle as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut link = &self.0[(hash >> (64 - ROOT_BITS)) as usize];
        let mut rest = hash << ROOT_BITS;
        loop {
            let node = link.get().ok_or(link)?;
            if node.handle == handle {
                return Ok(&node.value);
            }
            link = &node.children[(rest >> 62) as usize];
            rest <<= 2;
        }
    }

    #[inline(always)]
    pub fn get(&self, handle: usize) -> Option<&T> {
        self.find(handle).ok()
    }

    #[inline(always)]
    pub fn get_or_default(&self, handle: usize) -> &T {
        self.get(handle).unwrap_or_else(|| self.insert(handle))
    }

    #[cold]
    #[inline(never)]
    fn insert(&self, handle: usize) -> &T {
        let node = || Box::new(Node { handle, value: T::default(), children: Default::default() });
        loop {
            match self.find(handle) {
                Ok(value) => return value,
                // Another thread may fill the link first, perhaps for another handle.
                Err(link) => keeping_errno(|| drop(link.set(node()))),
            }
        }
    }
}
