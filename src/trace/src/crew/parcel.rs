//! What goes from one member to another. Whatever is in the scratch file passes through memory a block at a time.

use std::collections::VecDeque;
use std::ops::Range;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Crew, decode, encode};
use crate::Result;
use crate::scratch::{Block, Scratch};

/// A larger block is stored when it arrives, since one may come from every member.
const MOST_KEPT_BYTES: usize = 64 << 10;

/// What one member has gathered, and another needs.
pub trait Portable {
    fn pack(self, parcel: &mut Parcel<'_>);
    /// Fills a new one with what `pack` put in.
    fn unpack(&mut self, parcel: &mut Parcel<'_>) -> Result<()>;
}

impl Portable for () {
    fn pack(self, _: &mut Parcel<'_>) {}

    fn unpack(&mut self, _: &mut Parcel<'_>) -> Result<()> {
        Ok(())
    }
}

impl<A: Portable, B: Portable> Portable for (A, B) {
    fn pack(self, parcel: &mut Parcel<'_>) {
        self.0.pack(parcel);
        self.1.pack(parcel);
    }

    fn unpack(&mut self, parcel: &mut Parcel<'_>) -> Result<()> {
        self.0.unpack(parcel).and_then(|()| self.1.unpack(parcel))
    }
}

/// Things are taken out in the order in which they were put in.
pub struct Parcel<'a> {
    scratch: &'a Scratch,
    sender: usize,
    blocks: VecDeque<Block>,
}

impl<'a> Parcel<'a> {
    fn new(scratch: &'a Scratch, sender: usize) -> Self {
        Self { scratch, sender, blocks: VecDeque::new() }
    }

    pub fn put(&mut self, value: &impl Serialize) {
        self.put_block(encode(value).into());
    }

    pub fn take<T: DeserializeOwned>(&mut self) -> Result<T> {
        decode(&mut &self.take_bytes()?[..], self.sender)
    }

    pub(crate) fn put_block(&mut self, block: Block) {
        self.blocks.push_back(block);
    }

    pub(crate) fn take_block(&mut self) -> Block {
        self.blocks.pop_front().unwrap_or_else(|| Vec::new().into())
    }

    pub(crate) fn take_bytes(&mut self) -> Result<Vec<u8>> {
        self.take_block().bytes(self.scratch).map(Into::into)
    }

    pub(crate) fn put_stored(&mut self, places: Vec<Range<u64>>) {
        self.put(&places.len());
        self.blocks.extend(places.into_iter().map(Block::Stored));
    }

    pub(crate) fn take_stored(&mut self) -> Result<Vec<Range<u64>>> {
        let count: usize = self.take()?;
        let place = |_| match self.take_block() {
            Block::Stored(place) => Ok(place),
            Block::Memory(bytes) => self.scratch.append(&bytes),
        };
        (0..count).map(place).collect()
    }

    /// The next block as a message, whose last byte says whether it is to be stored.
    fn next_message(&mut self) -> Result<Vec<u8>> {
        let block = self.take_block();
        let mut bytes = block.bytes(self.scratch)?.into_owned();
        bytes.push((matches!(block, Block::Stored(_)) || bytes.len() > MOST_KEPT_BYTES).into());
        Ok(bytes)
    }

    fn add_message(&mut self, mut bytes: Vec<u8>) -> Result<()> {
        let block = if bytes.pop() == Some(1) { Block::Stored(self.scratch.append(&bytes)?) } else { bytes.into() };
        self.put_block(block);
        Ok(())
    }
}

impl Crew {
    /// The lead's `take` gets those of all members, by rank, and a helper's none.
    pub(crate) fn gather<P: Portable>(
        &self,
        scratch: &Scratch,
        own: Vec<P>,
        new: impl Fn() -> P,
        mut take: impl FnMut(P),
    ) -> Result<()> {
        if self.is_helper() {
            let mut parcel = Parcel::new(scratch, self.rank());
            parcel.put(&own.len());
            own.into_iter().for_each(|one| one.pack(&mut parcel));
            self.send(&parcel.blocks.len());
            return (0..parcel.blocks.len())
                .try_for_each(|_| parcel.next_message().map(|bytes| self.send_bytes(bytes)));
        }
        own.into_iter().for_each(&mut take);
        self.helpers().try_for_each(|helper| {
            let mut parcel = Parcel::new(scratch, helper.rank);
            helper.for_each_block(|bytes| parcel.add_message(bytes))?;
            (0..parcel.take::<usize>()?).try_for_each(|_| {
                let mut one = new();
                one.unpack(&mut parcel).map(|()| take(one))
            })
        })
    }

    /// Every member gets what each has made for it with `part_for`, by rank.
    pub(crate) fn deal<P: Portable>(
        &self,
        scratch: &Scratch,
        part_for: impl Fn(usize) -> P,
        new: impl Fn() -> P,
    ) -> Result<Vec<P>> {
        // Once all are here, none leaves before the end, not even after a failure: its partners would wait for ever.
        self.exchange(())?;
        let (mut parts, mut outcome) = (Vec::from_iter((0..self.size()).map(|_| new())), Ok(()));
        let partners = (1..self.size().next_power_of_two()).map(|round| self.rank() ^ round);
        for partner in partners.filter(|&partner| partner < self.size()) {
            let (mut outgoing, mut incoming) = (Parcel::new(scratch, self.rank()), Parcel::new(scratch, partner));
            part_for(partner).pack(&mut outgoing);
            let swapped = self.swap_parcels(&mut outgoing, &mut incoming);
            outcome = outcome
                .and(swapped)
                .and_then(|()| if incoming.blocks.is_empty() { Ok(()) } else { parts[partner].unpack(&mut incoming) });
        }
        parts[self.rank()] = part_for(self.rank());
        // Nobody may go on with a parcel whose sender has failed.
        outcome.and_then(|()| self.exchange(())).map(|_| parts)
    }

    /// Block for block, so that both store at the same time. An empty message is none; a short parcel is dropped.
    fn swap_parcels(&self, outgoing: &mut Parcel<'_>, incoming: &mut Parcel<'_>) -> Result<()> {
        let (link, partner, mut outcome) = (self.link.as_ref().expect("it has a partner"), incoming.sender, Ok(()));
        let swap = |bytes: &[u8]| {
            let early = (self.rank() > partner).then(|| link.receive(partner));
            link.send(partner, bytes);
            early.unwrap_or_else(|| link.receive(partner))
        };
        let promised = decode::<usize>(&mut &swap(&encode(&outgoing.blocks.len()))[..], partner)?;
        for _ in 0..promised.max(outgoing.blocks.len()) {
            let message = if outgoing.blocks.is_empty() { Ok(Vec::new()) } else { outgoing.next_message() };
            let answer = swap(message.as_deref().unwrap_or_default());
            outcome = outcome
                .and(message)
                .and_then(|_| if answer.is_empty() { Ok(()) } else { incoming.add_message(answer) });
        }
        if incoming.blocks.len() < promised {
            incoming.blocks.clear();
        }
        outcome
    }
}
