//! A transfer needs one of its sender's outputs and one of its receiver's inputs to itself.

use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    /// The sender and the receiver.
    pub ranks: [usize; 2],
    pub bytes: u64,
    pub cargo: Cargo,
}

#[derive(Clone, Copy, Debug)]
pub enum Cargo {
    Message(u64),
    /// A contribution to a reduction.
    Part(super::meetings::Key),
}

#[derive(Clone, Default)]
struct Port {
    busy: u32,
    /// By the rank at the other end and then by order of arrival.
    waiting: BTreeMap<(usize, u64), Transfer>,
    /// Each such rank's first, by order of arrival, so that a busy rank's others are passed over at once.
    firsts: BTreeMap<u64, Transfer>,
}

impl Port {
    fn note_first_of(&mut self, other: usize) {
        let first = self.waiting.range((other, 0)..(other + 1, 0)).next();
        self.firsts.extend(first.map(|(&(_, ticket), &transfer)| (ticket, transfer)));
    }

    fn add(&mut self, other: usize, ticket: u64, transfer: Transfer) {
        self.waiting.insert((other, ticket), transfer);
        self.note_first_of(other);
    }

    fn remove(&mut self, other: usize, ticket: u64) {
        self.waiting.remove(&(other, ticket));
        self.firsts.remove(&ticket);
        self.note_first_of(other);
    }
}

pub struct Links {
    /// As in [`super::Network::links`].
    counts: [u32; 2],
    /// Each rank's output and input.
    ports: Vec<[Port; 2]>,
    tickets: u64,
}

impl Links {
    pub fn new(counts: [u32; 2], ranks: usize) -> Self {
        Self { counts, ports: vec![Default::default(); ranks], tickets: 0 }
    }

    fn is_free(&self, rank: usize, side: usize) -> bool {
        self.counts[side] == 0 || self.ports[rank][side].busy < self.counts[side]
    }

    fn occupy(&mut self, ranks: [usize; 2]) {
        (0..2).for_each(|side| self.ports[ranks[side]][side].busy += 1);
    }

    /// Returns whether it starts now. If not, it waits.
    pub fn request(&mut self, transfer: Transfer) -> bool {
        let ranks = transfer.ranks;
        if (0..2).all(|side| self.is_free(ranks[side], side)) {
            self.occupy(ranks);
            return true;
        }
        self.tickets += 1;
        (0..2).for_each(|side| self.ports[ranks[side]][side].add(ranks[1 - side], self.tickets, transfer));
        false
    }

    /// Ends a transfer between these, and gives those that start in its place.
    pub fn release(&mut self, ranks: [usize; 2]) -> Vec<Transfer> {
        (0..2).for_each(|side| self.ports[ranks[side]][side].busy -= 1);
        let mut started = Vec::new();
        while let Some((ticket, next)) =
            (0..2).filter_map(|side| self.first_ready(ranks[side], side)).min_by_key(|(ticket, _)| *ticket)
        {
            (0..2).for_each(|side| self.ports[next.ranks[side]][side].remove(next.ranks[1 - side], ticket));
            self.occupy(next.ranks);
            started.push(next);
        }
        started
    }

    fn first_ready(&self, rank: usize, side: usize) -> Option<(u64, Transfer)> {
        let firsts = self.is_free(rank, side).then_some(&self.ports[rank][side].firsts)?;
        let ready = firsts.iter().find(|(_, transfer)| self.is_free(transfer.ranks[1 - side], 1 - side));
        ready.map(|(&ticket, &transfer)| (ticket, transfer))
    }
}
