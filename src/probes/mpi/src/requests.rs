//! What is remembered of a request, or of a matched message, from the call that makes it to the one that uses it up.
//!
//! Another thread may be given a handle the moment that MPI frees it. So a record is taken out before any call that
//! may free it, and put back if it did not. In between only the handle's owner touches it, and no lock is needed.
//! Where MPI has no threads, a record may also be taken just after the call.

use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU8, AtomicU32, AtomicU64};

use smallvec::SmallVec;

use kymo_probe_support::registry::Registry;

use crate::boundary::arguments::{Peer, Pointer, Status, Tag};
use crate::boundary::handles::{Handle, RequestHandle};
use crate::boundary::keeping_errno;
use crate::call::{Envelope, Posting, Share};

pub type Requests<'a> = Pointer<'a, RequestHandle>;

pub static REQUESTS: Ledger = Ledger(Registry::new());
pub static MESSAGES: Ledger = Ledger(Registry::new());

#[derive(Clone, Copy)]
pub struct Request {
    pub envelope: Envelope,
    pub state: State,
}

#[derive(Clone, Copy)]
pub enum State {
    /// Its completion tells nothing new: a send, or a receive from `MPI_PROC_NULL`.
    Settled,
    Receiving(Posting),
    /// A receive of up to `room` bytes whose status will mean nothing.
    ReceivingBlind {
        posting: Posting,
        room: u64,
    },
    PersistentSend {
        bytes: u64,
    },
    /// With a posting while it is active.
    PersistentReceive(Option<Posting>),
    PersistentCollective(Share),
}

impl Request {
    #[inline(always)]
    pub fn receiving(envelope: Envelope, posting: Posting) -> Self {
        Self { envelope, state: if envelope.peer == Peer::NONE { State::Settled } else { State::Receiving(posting) } }
    }

    /// The posting, if this is a receive in progress.
    #[inline(always)]
    pub fn posting(&self) -> Option<Posting> {
        match self.state {
            State::Receiving(posting) | State::ReceivingBlind { posting, .. } => Some(posting),
            State::PersistentReceive(posting) => posting,
            State::Settled | State::PersistentSend { .. } | State::PersistentCollective(_) => None,
        }
    }

    /// The one peer that it deals with.
    #[inline(always)]
    pub fn partner(&self) -> Option<Envelope> {
        Some(self.envelope).filter(|_| !matches!(self.state, State::PersistentCollective(_)))
    }

    /// What a finished receive has taken, given the status that MPI reported.
    #[inline(always)]
    pub fn outcome(&self, reported: Option<Status>) -> Option<Status> {
        let State::ReceivingBlind { room, .. } = self.state else { return reported };
        let Envelope { peer, tag, .. } = self.envelope;
        let posted = Status { source: peer.0, tag: tag.0, error: 0, cancelled: false, bytes: room };
        reported.and(Some(posted)).filter(|_| tag != Tag::ANY)
    }

    /// Notes that a receive has finished.
    #[inline(always)]
    pub fn deactivate(&mut self) {
        match &mut self.state {
            State::PersistentReceive(posting) => *posting = None,
            state => *state = State::Settled,
        }
    }
}

/// A [`Request`] in atomics, so that even a program that misuses a handle meets nothing worse than a wrong record.
#[derive(Default)]
struct Entry {
    state: AtomicU8,
    /// Sends that finish at once may all get one handle, which then says nothing of their peers.
    shared: AtomicBool,
    comm: AtomicU32,
    peer: AtomicI32,
    tag: AtomicI32,
    order: AtomicU32,
    ticks_or_bytes: AtomicU64,
    bytes_in: AtomicU64,
}

const EMPTY: u8 = 0;
const SETTLED: u8 = 1;
const RECEIVING: u8 = 2;
const PERSISTENT_SEND: u8 = 3;
const INACTIVE_RECEIVE: u8 = 4;
const ACTIVE_RECEIVE: u8 = 5;
const RECEIVING_BLIND: u8 = 6;
const COLLECTIVE: u8 = 7;

pub struct Ledger(Registry<usize, Entry>);

impl Ledger {
    #[inline(always)]
    pub fn put<const KIND: usize>(&self, handle: Option<Handle<KIND>>, Request { envelope, state }: Request) {
        let Some(handle) = handle else { return };
        let entry = self.0.get_or_make(handle.0, Default::default);
        let (state, ticks_or_bytes, order) = match state {
            State::Settled if entry.shared.load(Relaxed) || entry.state.load(Relaxed) == SETTLED => {
                entry.shared.store(true, Relaxed);
                (EMPTY, 0, 0)
            }
            State::Settled => (SETTLED, 0, 0),
            State::Receiving(posting) => (RECEIVING, posting.ticks, posting.order),
            State::PersistentSend { bytes } => (PERSISTENT_SEND, bytes, 0),
            State::PersistentReceive(None) => (INACTIVE_RECEIVE, 0, 0),
            State::PersistentReceive(Some(posting)) => (ACTIVE_RECEIVE, posting.ticks, posting.order),
            State::ReceivingBlind { posting, room } => {
                entry.bytes_in.store(room, Relaxed);
                (RECEIVING_BLIND, posting.ticks, posting.order)
            }
            State::PersistentCollective(Share { sent, received, is_root }) => {
                entry.bytes_in.store(received, Relaxed);
                (COLLECTIVE, sent, is_root.into())
            }
        };
        entry.comm.store(envelope.comm, Relaxed);
        entry.peer.store(envelope.peer.0, Relaxed);
        entry.tag.store(envelope.tag.0, Relaxed);
        entry.order.store(order, Relaxed);
        entry.ticks_or_bytes.store(ticks_or_bytes, Relaxed);
        entry.state.store(state, Relaxed);
    }

    #[inline(always)]
    pub fn take<const KIND: usize>(&self, handle: Option<Handle<KIND>>) -> Option<Request> {
        let entry = self.0.get(handle?.0)?;
        let posting = Posting { ticks: entry.ticks_or_bytes.load(Relaxed), order: entry.order.load(Relaxed) };
        let state = match entry.state.load(Relaxed) {
            SETTLED => State::Settled,
            RECEIVING => State::Receiving(posting),
            PERSISTENT_SEND => State::PersistentSend { bytes: posting.ticks },
            INACTIVE_RECEIVE => State::PersistentReceive(None),
            ACTIVE_RECEIVE => State::PersistentReceive(Some(posting)),
            RECEIVING_BLIND => State::ReceivingBlind { posting, room: entry.bytes_in.load(Relaxed) },
            COLLECTIVE => {
                let received = entry.bytes_in.load(Relaxed);
                State::PersistentCollective(Share { sent: posting.ticks, received, is_root: posting.order != 0 })
            }
            _ => return None,
        };
        entry.state.store(EMPTY, Relaxed);
        let (peer, tag) = (Peer(entry.peer.load(Relaxed)), Tag(entry.tag.load(Relaxed)));
        Some(Request { envelope: Envelope { comm: entry.comm.load(Relaxed), peer, tag }, state })
    }
}

/// A list that lives across a real call. It is on the stack unless it is long, and must be given to [`discard`].
pub type Scratch<T> = ManuallyDrop<SmallVec<[T; 64]>>;

#[inline(always)]
pub fn fill<T>(scratch: &mut Scratch<T>, length: usize, element: impl FnMut(usize) -> T) {
    if length > scratch.capacity() {
        keeping_errno(|| scratch.reserve_exact(length));
    }
    scratch.extend((0..length).map(element));
}

#[inline(always)]
pub fn discard<T>(scratch: &mut Scratch<T>) {
    if scratch.spilled() {
        keeping_errno(|| **scratch = SmallVec::new());
    }
}

/// A request's record while a call has the request.
#[derive(Clone, Copy)]
pub struct Taken {
    pub handle: RequestHandle,
    pub request: Request,
}

impl Taken {
    #[inline(always)]
    pub fn from(handle: Option<RequestHandle>) -> Option<Self> {
        Some(Self { handle: handle?, request: REQUESTS.take(handle)? })
    }
}

/// Lends `work` the records of an array of requests.
#[inline(always)]
pub fn with_taken<R>(requests: Requests, work: impl FnOnce(&mut [Option<Taken>]) -> R) -> R {
    let mut taken = Scratch::default();
    fill(&mut taken, requests.len(), |index| Taken::from(requests.at(index)));
    let result = work(&mut taken);
    discard(&mut taken);
    result
}
