//! A map that only gains entries. It takes no lock, so neither a team's threads nor a forked child can wait for one.

use kymo_linking::keeping_errno;
use once_cell::race::OnceBox;

use crate::frames::on_thread;

const ROOT_BITS: u32 = 9;

struct Node<V> {
    key: [usize; 2],
    value: V,
    children: [OnceBox<Node<V>>; 4],
}

/// A trie of the bits of a key's hash.
pub struct Registry<V>([OnceBox<Node<V>>; 1 << ROOT_BITS]);

impl<V> Registry<V> {
    pub const fn new() -> Self {
        Self([const { OnceBox::new() }; _])
    }

    /// The key's value, or else the empty link where it belongs.
    #[inline(always)]
    fn find(&self, key: [usize; 2]) -> Result<&V, &OnceBox<Node<V>>> {
        const SPREAD: usize = 0x9e37_79b9_7f4a_7c15;
        let mut way = (key[0] ^ key[1].rotate_left(40)).wrapping_mul(SPREAD).rotate_left(ROOT_BITS);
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

    /// Threads that meet a new key together each make a value, and all get the same one.
    #[inline(always)]
    pub fn get_or_make(&self, key: [usize; 2], make: impl FnOnce() -> V) -> &V {
        self.find(key).unwrap_or_else(|_| self.insert(key, make))
    }

    #[cold]
    #[inline(never)]
    fn insert(&self, key: [usize; 2], make: impl FnOnce() -> V) -> &V {
        let value = on_thread(|thread| thread.look_up(make));
        keeping_errno(|| {
            let mut node = Box::new(Node { key, value, children: Default::default() });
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
