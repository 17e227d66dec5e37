//! One MPI call, as events: a begin, details once the real call has succeeded, and an end.

use std::ffi::c_int;
use std::ops::{Deref, DerefMut};

use kymo_format::event::{from_signed, kind};

use crate::boundary::arguments::{Peer, Pointer, Status, Tag};
use crate::boundary::handles::Comm;
use crate::boundary::library::{Library, SUCCESS};
use crate::boundary::recorder;
use crate::communicators;
use crate::requests::{REQUESTS, Request, Requests, State};
use crate::timer::Timer;

/// Where a message goes, or where it is expected from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Envelope {
    /// 0 if unknown.
    pub comm: u32,
    pub peer: Peer,
    pub tag: Tag,
}

impl Envelope {
    #[inline(always)]
    fn fields(self) -> [u64; 3] {
        [self.comm.into(), from_signed(self.peer.0.into()), from_signed(self.tag.0.into())]
    }

    /// With the wildcards filled in.
    #[inline(always)]
    pub fn matched(self, status: Status) -> Self {
        if self.peer == Peer::NONE { self } else { Self { peer: Peer(status.source), tag: Tag(status.tag), ..self } }
    }
}

/// When a receive took its place in the order in which MPI matches them.
#[derive(Clone, Copy, Default)]
pub struct Posting {
    pub ticks: u64,
    /// Its index in an `MPI_Startall`.
    pub order: u32,
}

/// For an event that was not recorded, and so has no time.
#[inline(always)]
fn or_now(ticks: u64) -> u64 {
    if ticks == 0 { recorder::ticks() } else { ticks }
}

pub struct Call<'a> {
    timer: Timer<'a>,
    pub mpi: &'static Library,
    /// What the begin said, and details need not repeat.
    envelope: Option<Envelope>,
    /// Where the request will be, if this call only prepares a collective.
    pub persistent: Option<Requests<'a>>,
}

impl<'a> Deref for Call<'a> {
    type Target = Timer<'a>;

    #[inline(always)]
    fn deref(&self) -> &Timer<'a> {
        &self.timer
    }
}

impl DerefMut for Call<'_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.timer
    }
}

impl<'a> Call<'a> {
    #[inline(always)]
    pub fn new(timer: Timer<'a>, mpi: &'static Library) -> Self {
        Self { timer, mpi, envelope: None, persistent: None }
    }

    /// For a call whose arguments have nothing more to tell.
    pub fn time(self) -> c_int {
        self.timer.time()
    }

    #[inline(always)]
    pub fn envelope(&self, comm: Comm, peer: Peer, tag: Tag) -> Envelope {
        Envelope { comm: communicators::id_of(self.mpi, comm), peer, tag }
    }

    /// A begin that names the peer, if one is known, so that a job that hangs in the call shows for whom it waits.
    #[inline(always)]
    pub fn begin_with(&mut self, envelope: Option<Envelope>) {
        match envelope {
            Some(envelope) => {
                let [comm, peer, tag] = envelope.fields();
                self.begin_by(|name| recorder::begin_with_peer(name, comm, peer, tag));
                self.envelope = Some(envelope);
            }
            None => self.begin(),
        }
    }

    #[inline(always)]
    pub fn begin_for(&mut self, peer: Peer, tag: Tag, comm: Comm) -> Envelope {
        let envelope = self.envelope(comm, peer, tag);
        self.begin_with(Some(envelope));
        envelope
    }

    /// The same for a call that may find nothing, and is then folded into those before it.
    #[inline(always)]
    pub fn begin_poll(&mut self, envelope: Option<Envelope>) {
        self.begin_by(|name| recorder::begin_poll(name, envelope.map(Envelope::fields).as_ref(), false));
    }

    /// Records a whole poll that changes nothing, whatever it finds.
    pub fn poll(mut self, envelope: Option<Envelope>, flag: Pointer<c_int>) -> c_int {
        self.begin_poll(envelope);
        let code = self.forward();
        self.end_poll(code == SUCCESS && flag.get() == Some(0));
        code
    }

    /// Makes the real call, and ends this one after `describe` has had its say on a success.
    #[inline(always)]
    pub fn finish(&self, describe: impl FnOnce()) -> c_int {
        let code = self.forward();
        if code == SUCCESS {
            describe();
        }
        self.end();
        code
    }

    /// The posting of a blocking receive. It must be taken before the real call.
    #[inline(always)]
    pub fn posting(&self) -> Posting {
        Posting { ticks: or_now(self.begun_at), order: 0 }
    }

    /// Ends a call that posts receives for later.
    #[inline(always)]
    pub fn end_posting(&self) -> Posting {
        Posting { ticks: or_now(self.end()), order: 0 }
    }

    /// Whether a receive with this result has taken a message. One that was too long for its buffer is gone too.
    #[inline(always)]
    pub fn has_delivered(&self, code: c_int) -> bool {
        code == SUCCESS || self.mpi.error_class(code) == self.mpi.abi.err_truncate
    }

    #[inline(always)]
    pub fn sent(&self, to: Envelope, bytes: impl FnOnce() -> u64) {
        let [comm, peer, tag] = to.fields();
        if to.peer == Peer::NONE {
        } else if self.paused {
            recorder::record(kind::SENT_PAUSED, &[comm, peer, tag]);
        } else if self.envelope == Some(to) {
            self.last_detail.set(Some((kind::SENT, bytes())));
        } else {
            recorder::detail(kind::SENT, &[bytes(), comm, peer, tag]);
        }
    }

    /// Without a status, a message can only keep its place, and only if the receive has no wildcard.
    #[inline(always)]
    pub fn received(&self, expected: Envelope, posting: Posting, status: Option<Status>) {
        let status = match status {
            _ if expected.peer == Peer::NONE => return,
            Some(status) if status.source >= 0 && !status.cancelled => status,
            None if expected.peer != Peer::ANY && expected.tag != Tag::ANY => {
                return self.received_unseen(expected, posting);
            }
            _ => return,
        };
        let from = expected.matched(status);
        if self.paused {
            self.received_unseen(from, posting);
        } else if self.envelope == Some(from) && posting.ticks == self.begun_at && posting.order == 0 {
            // `MPI_Sendrecv` may have sent to the same peer.
            if let Some((kind, bytes)) = self.last_detail.replace(Some((kind::RECEIVED, status.bytes))) {
                recorder::detail(kind, &[bytes]);
            }
        } else {
            let [comm, peer, tag] = from.fields();
            let waited = or_now(self.begun_at).saturating_sub(posting.ticks);
            recorder::detail(kind::RECEIVED, &[status.bytes, comm, peer, tag, waited, posting.order.into()]);
        }
    }

    /// Keeps the place of a message whose arrival is not recorded, so that later ones still pair up.
    #[inline(always)]
    fn received_unseen(&self, from: Envelope, posting: Posting) {
        let [comm, peer, tag] = from.fields();
        // Timed, as a pause has no begin that would put it after its posting.
        recorder::record(kind::RECEIVED_PAUSED, &[comm, peer, tag, posting.ticks, posting.order.into()]);
    }

    /// Records a whole collective. `share` is only asked once MPI has accepted the arguments.
    #[inline(always)]
    pub fn collective(mut self, comm: Comm, share: impl Fn(&Library) -> Share) -> c_int {
        self.record_collective(comm, &share)
    }

    #[inline(never)]
    fn record_collective(&mut self, comm: Comm, share: &dyn Fn(&Library) -> Share) -> c_int {
        self.begin();
        self.finish(|| {
            let envelope = self.envelope(comm, Peer::NONE, Tag::ANY);
            match self.persistent {
                None => self.took_part(envelope.comm, || share(self.mpi)),
                Some(request) => {
                    REQUESTS
                        .put(request.get(), Request { envelope, state: State::PersistentCollective(share(self.mpi)) });
                }
            }
        })
    }

    #[inline(always)]
    pub fn took_part(&self, comm: u32, share: impl FnOnce() -> Share) {
        if !self.paused {
            let Share { sent, received, is_root } = share();
            recorder::detail(kind::COLLECTIVE, &[comm.into(), sent, received, is_root.into()]);
        }
    }

    /// Records a whole call that has no partner. `bytes` gives those out and in, once MPI has accepted the arguments.
    #[inline(always)]
    pub fn moving(mut self, target: Option<(u32, Peer)>, bytes: impl FnOnce(&Library) -> [u64; 2]) -> c_int {
        self.begin();
        self.finish(|| {
            if !self.paused {
                let [sent, received] = bytes(self.mpi);
                match target {
                    Some((comm, peer)) => {
                        recorder::detail(kind::MOVED, &[sent, received, comm.into(), from_signed(peer.0.into())]);
                    }
                    None => recorder::detail(kind::MOVED, &[sent, received]),
                }
            }
        })
    }
}

/// One rank's part in a collective, in bytes.
#[derive(Clone, Copy, Default)]
pub struct Share {
    pub sent: u64,
    pub received: u64,
    pub is_root: bool,
}
