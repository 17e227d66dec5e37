//! The ends of messages, thread by thread. A message's record stands far from the calls that it belongs to.

use std::panic::resume_unwind;
use std::thread;

use rayon::ThreadPoolBuilder;

use super::Records;
use super::store::{Entries, Store};
use crate::{At, Result};

/// In the order in which a call performs those of one time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// At the logical receive.
    Post,
    /// At the logical send.
    Send,
    /// At the physical receive.
    Wait,
}

#[derive(Clone, Copy, Debug)]
pub struct End {
    pub time: u64,
    pub role: Role,
    /// The message's place in [`Records::messages`].
    pub message: u64,
    /// The thread at the other end.
    pub peer: usize,
    pub bytes: u64,
    pub tag: i32,
    /// Of a send, the physical send. Of the others, the logical receive.
    pub related_time: u64,
}

/// Reads one thread's ends in time order.
pub struct Ends<'a>(Entries<'a>);

impl Ends<'_> {
    #[inline]
    pub fn peek(&mut self) -> Result<Option<u64>> {
        self.0.peek()
    }

    #[inline]
    pub fn take(&mut self) -> Result<Option<End>> {
        Ok(self.0.take()?.map(|entry| {
            let &[(role, message), (peer, bytes), (tag, later)] = entry.pairs else { unreachable!("written as three") };
            End {
                time: entry.time,
                role: [Role::Post, Role::Send, Role::Wait][role as usize],
                message: message as u64,
                peer: peer as usize,
                bytes: bytes as u64,
                tag: tag as i32,
                related_time: entry.time.wrapping_add(later as u64),
            }
        }))
    }
}

impl Records {
    /// The first call sorts the ends of all threads.
    pub fn ends(&self, thread: usize) -> Result<Ends<'_>> {
        let store = self.ends.get_or_init(|| self.sort_ends()).as_ref().map_err(Clone::clone)?;
        Ok(Ends(store.entries(thread)))
    }

    fn sort_ends(&self) -> Result<Store> {
        let mut store = self.store(self.objects.len());
        for (serial, message) in (0..).zip(self.messages()) {
            let (message, _) = message?;
            let (sender, receiver, posted) = (message.sender, message.receiver, message.logical_receive);
            for (role, thread, peer, time, related) in [
                (Role::Post, receiver, sender, posted.min(message.physical_receive), posted),
                (Role::Send, sender, receiver, message.logical_send, message.physical_send),
                (Role::Wait, receiver, sender, message.physical_receive, posted),
            ] {
                let later = related.wrapping_sub(time) as i64;
                let pairs = [(role as u32, serial), (peer as u32, message.bytes as i64), (message.tag as u32, later)];
                store.add(thread, time..time, 0, &pairs)?;
            }
        }
        // The shared pool's threads may be waiting for this, and this one must not take up their work meanwhile.
        let sort = || ThreadPoolBuilder::new().build().at(&self.path)?.install(|| store.sort());
        thread::scope(|scope| scope.spawn(sort).join()).unwrap_or_else(|panic| resume_unwind(panic)).map(|()| store)
    }
}
