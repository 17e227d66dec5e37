//! A [`Registry`](kymo_probe_support::registry::Registry) whose values may take the loader to make.

use kymo_probe_support::registry;

use crate::frames::on_thread;

pub struct Registry<V>(registry::Registry<[usize; 2], V>);

impl<V> Registry<V> {
    pub const fn new() -> Self {
        Self(registry::Registry::new())
    }

    #[inline(always)]
    pub fn get_or_make(&self, key: [usize; 2], make: impl FnOnce() -> V) -> &V {
        self.0.get_or_make(key, || on_thread(|thread| thread.look_up(make)))
    }
}
