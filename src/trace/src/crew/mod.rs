//! Several processes that read one trace together.
//!
//! Each runs the same command and opens the whole trace, but reads only its share of the processes. The helpers send
//! what they found to the lead, which alone has results. They go on with none, and so reach each shared step in turn.

mod parcel;
mod reading;
mod spool;

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::parcel::{Parcel, Portable};
pub use self::spool::Spool;
use crate::{Error, Result};

/// Carries bytes between the members. The lead has the rank 0. Only the thread that started the work calls it.
pub trait Link: Send + Sync {
    fn rank(&self) -> usize;
    fn size(&self) -> usize;
    fn send(&self, to: usize, bytes: &[u8]);
    fn receive(&self, from: usize) -> Vec<u8>;
    /// All members call this, and get the lead's `bytes`.
    fn broadcast(&self, bytes: Vec<u8>) -> Vec<u8>;
}

// The last byte of a helper's message. A failure takes the place of whatever the lead expects next.
const DATA: u8 = 0;
const FAILURE: u8 = 1;

/// By default it is one process, which leads.
#[derive(Clone, Default)]
pub struct Crew {
    link: Option<Arc<dyn Link>>,
    is_dismissed: Arc<AtomicBool>,
}

/// The lead's end of the link to one helper.
#[derive(Clone, Copy)]
pub struct Helper<'a> {
    link: &'a dyn Link,
    rank: usize,
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    // With names, since some records leave out fields that are empty.
    rmp_serde::to_vec_named(value).expect("plain data always encodes into memory")
}

fn failure(rank: usize, cause: impl Display) -> Error {
    Error::new(format!("rank {rank} of --mpi"), cause)
}

fn decode<T: DeserializeOwned>(bytes: &mut &[u8], sender: usize) -> Result<T> {
    rmp_serde::from_read(bytes).map_err(|_| failure(sender, "it runs another command, or another version of kymo"))
}

impl Crew {
    pub fn new(link: Arc<dyn Link>) -> Self {
        Self { link: Some(link).filter(|link| link.size() > 1), ..Self::default() }
    }

    pub fn rank(&self) -> usize {
        self.link.as_ref().map_or(0, |link| link.rank())
    }

    pub fn size(&self) -> usize {
        self.link.as_ref().map_or(1, |link| link.size())
    }

    pub fn is_helper(&self) -> bool {
        self.rank() > 0
    }

    /// In the order of their shares. A helper has none.
    pub fn helpers(&self) -> impl Iterator<Item = Helper<'_>> {
        let link = self.link.as_deref().filter(|link| link.rank() == 0);
        link.into_iter().flat_map(|link| (1..link.size()).map(move |rank| Helper { link, rank }))
    }

    fn post(&self, mut bytes: Vec<u8>, kind: u8) {
        bytes.push(kind);
        self.link.as_ref().filter(|_| self.is_helper()).expect("only a helper sends").send(0, &bytes);
    }

    pub fn send(&self, value: &impl Serialize) {
        self.post(encode(value), DATA);
    }

    fn send_bytes(&self, bytes: Vec<u8>) {
        self.post(bytes, DATA);
    }

    /// For a helper that can't go on. The lead fails with this message when it next needs anything of it.
    pub fn give_up(&self, message: &str) {
        self.post(message.into(), FAILURE);
    }

    /// Every member's value, by rank. It starts with a message from each helper, so it never waits for one that failed.
    pub fn exchange<T: Serialize + DeserializeOwned>(&self, own: T) -> Result<Vec<T>> {
        let Some(link) = &self.link else { return Ok(vec![own]) };
        let mut all = encode(&own);
        if self.is_helper() {
            self.send_bytes(std::mem::take(&mut all));
        }
        self.helpers().try_for_each(|helper| helper.receive_bytes().map(|more| all.extend(more)))?;
        let all = link.broadcast(all);
        let mut rest = &all[..];
        (0..link.size()).map(|rank| decode(&mut rest, rank)).collect()
    }

    /// The lead's value.
    pub fn agree<T: Default + Serialize + DeserializeOwned>(&self, own: T) -> Result<T> {
        Ok(self.exchange(if self.is_helper() { T::default() } else { own })?.swap_remove(0))
    }

    /// Spares all members but one the work of `prepare` for each item. One that works alone prepares nothing.
    pub(crate) fn prepare<I: Sync, T: Send + Serialize + DeserializeOwned>(
        &self,
        items: &[I],
        prepare: impl Fn(&I) -> Option<T> + Sync,
    ) -> Result<Vec<Option<T>>> {
        let own = items.par_iter().skip(self.rank()).step_by(self.size());
        let own: Vec<_> = own.map(|item| self.link.as_ref().and_then(|_| prepare(item))).collect();
        let mut shares: Vec<_> = self.exchange(own)?.into_iter().map(Vec::into_iter).collect();
        Ok((0..items.len()).map(|item| shares[item % self.size()].next().flatten()).collect())
    }

    /// For work that only the lead knows to be needed. Helpers wait for it in [`Self::next_order`].
    pub fn order(&self, order: u32) -> Result<()> {
        self.agree(Some(order)).map(drop)
    }

    /// `None` once the lead has finished.
    pub fn next_order(&self) -> Result<Option<u32>> {
        let order = if self.is_dismissed.load(Relaxed) { None } else { self.agree(None)? };
        self.is_dismissed.store(order.is_none(), Relaxed);
        Ok(order)
    }

    /// The last call of every member. Only now does the lead know that no helper has failed.
    pub fn finish(&self) -> Result<()> {
        self.next_order().map(drop)
    }
}

impl Helper<'_> {
    fn receive_bytes(self) -> Result<Vec<u8>> {
        let mut bytes = self.link.receive(self.rank);
        if bytes.pop() == Some(DATA) { Ok(bytes) } else { Err(failure(self.rank, String::from_utf8_lossy(&bytes))) }
    }

    pub fn receive<T: DeserializeOwned>(self) -> Result<T> {
        decode(&mut &self.receive_bytes()?[..], self.rank)
    }
}
