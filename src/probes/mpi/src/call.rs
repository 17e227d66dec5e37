//! One MPI call, as events: a begin, details once the real call has succeeded, and an end.

use std::cell::Cell;
use std::ffi::c_int;
use std::ops::{Deref, DerefMut};

use kymo_format::event::{from_signed, kind};

use crate::boundary::arguments::{Handle, Peer, Status, Tag};
use crate::boundary::library::{Library, SUCCESS};
use crate::boundary::recorder;
use crate::communicators;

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

/// The part of a call that needs no knowledge of the ABI.
pub struct Timer<'a> {
    name: u32,
    /// As it was at the begin, so that a call is recorded whole or not at all.
    paused: bool,
    begun_at: u64,
    /// The size of the message that the begin named. It goes with the end, which saves a call into the recorder.
    received_bytes: Cell<Option<u64>>,
    real: &'a dyn Fn() -> c_int,
}

/// For an event that was not recorded, and so has no time.
#[inline(always)]
fn or_now(ticks: u64) -> u64 {
    if ticks == 0 { recorder::ticks() } else { ticks }
}

impl<'a> Timer<'a> {
    #[inline(always)]
    pub fn new(name: u32, real: &'a dyn Fn() -> c_int) -> Self {
        Self { name, paused: false, begun_at: 0, received_bytes: Cell::new(None), real }
    }

    #[inline(always)]
    pub fn begin(&mut self) {
        self.note_begin(recorder::begin(self.name));
    }

    #[inline(always)]
    fn note_begin(&mut self, ticks: u64) {
        self.paused = ticks == recorder::PAUSED;
        self.begun_at = if self.paused { 0 } else { ticks };
    }

    pub fn is_recorded(&self) -> bool {
        self.begun_at != 0
    }

    #[inline(always)]
    pub fn forward(&self) -> c_int {
        (self.real)()
    }

    /// Returns the end's ticks, or 0 if it was not recorded.
    #[inline(always)]
    pub fn end(&self) -> u64 {
        match self.received_bytes.get() {
            Some(bytes) => recorder::end_received(self.name, bytes),
            None if self.paused => 0,
            None => recorder::end(self.name),
        }
    }

    #[inline(always)]
    pub fn time(mut self) -> c_int {
        self.begin();
        let code = self.forward();
        self.end();
        code
    }
}

pub struct Call<'a> {
    timer: Timer<'a>,
    pub mpi: &'static Library,
    /// What the begin said, and details need not repeat.
    envelope: Option<Envelope>,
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

/// The handler of a function whose arguments tell nothing.
#[inline(always)]
pub fn timed(call: Call) -> c_int {
    call.timer.time()
}

impl<'a> Call<'a> {
    #[inline(always)]
    pub fn new(timer: Timer<'a>, mpi: &'static Library) -> Self {
        Self { timer, mpi, envelope: None }
    }

    #[inline(always)]
    pub fn envelope(&self, comm: Handle, peer: Peer, tag: Tag) -> Envelope {
        Envelope { comm: communicators::id_of(self.mpi, comm), peer, tag }
    }

    /// A begin that names the peer, if one is known, so that a job that hangs in the call shows for whom it waits.
    #[inline(always)]
    pub fn begin_with(&mut self, envelope: Option<Envelope>) {
        match envelope {
            Some(envelope) => {
                let [comm, peer, tag] = envelope.fields();
                self.timer.note_begin(recorder::begin_with_peer(self.name, comm, peer, tag));
                self.envelope = Some(envelope);
            }
            None => self.begin(),
        }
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
            recorder::short_detail(kind::SENT, bytes());
        } else {
            recorder::detail(kind::SENT, &[bytes(), comm, peer, tag]);
        }
    }

    #[inline(always)]
    pub fn received(&self, expected: Envelope, posting: Posting, status: Option<Status>) {
        let is_message = |status: &Status| expected.peer != Peer::NONE && status.source >= 0 && !status.cancelled;
        let Some(status) = status.filter(is_message) else { return };
        let from = expected.matched(status);
        if self.paused {
            self.received_unseen(from, posting);
        } else if self.envelope == Some(from) && posting.ticks == self.begun_at && posting.order == 0 {
            self.received_bytes.set(Some(status.bytes));
        } else {
            let [comm, peer, tag] = from.fields();
            let waited = or_now(self.begun_at).saturating_sub(posting.ticks);
            recorder::detail(kind::RECEIVED, &[status.bytes, comm, peer, tag, waited, posting.order.into()]);
        }
    }

    /// Keeps the place of a message whose arrival is not recorded, so that later ones still pair up.
    pub fn received_unseen(&self, from: Envelope, posting: Posting) {
        let [comm, peer, tag] = from.fields();
        // Timed, as a pause has no begin that would put it after its posting.
        recorder::record(kind::RECEIVED_PAUSED, &[comm, peer, tag, posting.ticks, posting.order.into()]);
    }

    /// Records a whole collective. `share` is only asked once MPI has accepted the arguments.
    #[inline(always)]
    pub fn collective(mut self, comm: Handle, share: impl FnOnce(&Library) -> Share) -> c_int {
        self.begin();
        self.finish(|| {
            if !self.paused {
                let Share { sent, received, is_root } = share(self.mpi);
                let comm = communicators::id_of(self.mpi, comm).into();
                recorder::detail(kind::COLLECTIVE, &[comm, sent, received, is_root.into()]);
            }
        })
    }
}

/// One rank's part in a collective, in bytes.
#[derive(Default)]
pub struct Share {
    pub sent: u64,
    pub received: u64,
    pub is_root: bool,
}
