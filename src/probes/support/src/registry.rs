//! A map that only gains entries. It takes no lock, so neither a team's threads nor a forked child can wait for one.
//!
//! Libraries reuse their handles, so where those are the keys, its size follows how many are alive at once.

use once_cell::race::OnceBox;

use crate::keeping_errno;

const ROOT_BITS: u32 = 10;

pub trait Key: Copy + PartialEq {
    fn folded(self) -> usize;
}

impl Key for usize {
    #[inline(always)]
    fn folded(self) -> usize {
        self
    }
}

impl Key for [usize; 2] {
    #[inline(always)]
    fn folded(self) -> usize {
        self[0] ^ self[1].rotate_left(40)
    }
}

struct Node<K, V> {
    key: K,
    value: V,
    children: [OnceBox<Self>; 4],
}

/// A table of tries over the bits of a key's hash.
pub struct Registry<K, V>([OnceBox<Node<K, V>>; 1 << ROOT_BITS]);

impl<K: Key, V> Registry<K, V> {
    #[expect(clippy::new_without_default, reason = "it is only ever a static")]
    pub const fn new() -> Self {
        Self([const { OnceBox::new() }; _])
    }

    /// The key's value, or else the empty link where it belongs.
    #[inline(always)]
    fn find(&self, key: K) -> Result<&V, &OnceBox<Node<K, V>>> {
        const SPREAD: usize = 0x9e37_79b9_7f4a_7c15;
        let mut way = key.folded().wrapping_mul(SPREAD).rotate_left(ROOT_BITS);
        let mut link = &self.0[way % self.0.len()];
        while let Some(node) = link.get() {
            if node.key == key {
                return Ok(&node.value);
            }
            way = way.rotate_left(2);
            link = &node.children[way % 4];
        }
        Err(link)
    }

    #[inline(always)]
    pub fn get(&self, key: K) -> Option<&V> {
        self.find(key).ok()
    }

    /// Threads that meet a new key together each make a value, and all get the same one. It leaves `errno` alone.
    #[inline(always)]
    pub fn get_or_make(&self, key: K, make: impl FnOnce() -> V) -> &V {
        self.find(key).unwrap_or_else(|_| self.insert(key, make))
    }

    #[cold]
    #[inline(never)]
    fn insert(&self, key: K, make: impl FnOnce() -> V) -> &V {
        keeping_errno(|| {
            let mut node = Box::new(Node { key, value: make(), children: Default::default() });
            loop {
                match self.find(key).map_err(|link| link.set(node)) {
                    Ok(value) => return value,
                    Err(Ok(())) => return self.find(key).unwrap_or_else(|_| unreachable!("it was just set")),
                    Err(Err(refused)) => node = refused,
                }
            }
        })
    }
}
