//! The vocabulary of events, and their form in a ring.
//!
//! A ring record is one word, `ticks since the last Clock record << 32 | head`, and then the fields of an extended
//! event, one word each. Fields may be added to a kind at its end, and kinds may be added: readers skip both.

/// The low half of a record's first word: what happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Head(pub u32);

/// The two lowest bits of a [`Head`], and of a packed event.
pub mod op {
    pub const BEGIN: u32 = 0;
    pub const END: u32 = 1;
    pub const INSTANT: u32 = 2;
    pub const EXTENDED: u32 = 3;
}

/// The kinds of extended event, each with its fields. Those in parentheses may be left out together.
pub mod kind {
    /// Ring only: words that hold nothing.
    pub const SKIP: u8 = 0;
    /// Ring only: ticks, monotonic ns, wall ns. Later records count their time from these ticks.
    pub const CLOCK: u8 = 1;
    /// Name (arguments). An end that has arguments, or that is not that of its chunk's innermost begin.
    pub const NAMED_END: u8 = 2;
    /// Name, [`from_float`](super::from_float) of the value.
    pub const COUNTER: u8 = 3;
    /// Name, start in ns since the process's origin, duration in ns.
    pub const COMPLETE: u8 = 4;
    pub const PAUSE: u8 = 5;
    pub const RESUME: u8 = 6;
    /// Ticks that the thread has just spent waiting for room in its ring.
    pub const STALL: u8 = 7;
    /// The thread's lost events so far; recorded regions that ended in the gap; lost begins still open after it;
    /// 1 if the gap is one refused event, which hides no message.
    pub const LOST: u8 = 8;
    /// The program passed something that can't be a name.
    pub const BAD_NAME: u8 = 9;
    pub const THREAD_END: u8 = 10;
    /// Name, communicator, signed peer, signed tag: the begin of a call that deals with one peer.
    pub const BEGIN_WITH_PEER: u8 = 11;
    /// Bytes (communicator, peer, tag): the open call sent a message, by default to the peer of its begin.
    pub const SENT: u8 = 12;
    /// Bytes (communicator, peer, tag, ticks from its posting to the call's begin, order among equal postings).
    pub const RECEIVED: u8 = 13;
    /// Communicator, bytes sent, bytes received, 1 on the root.
    pub const COLLECTIVE: u8 = 14;
    /// Communicator, peer, tag: a send during a pause, kept so that later messages still pair up.
    pub const SENT_PAUSED: u8 = 15;
    /// Communicator, peer, tag, ticks when posted, order among equal postings: the same for a receive.
    pub const RECEIVED_PAUSED: u8 = 16;
    /// Name, arguments.
    pub const BEGIN_WITH_ARGUMENTS: u8 = 17;
    /// An event of any phase, as [`crate::general`] describes.
    pub const GENERAL: u8 = 18;
    /// Count: the open region stands for this many calls, such as polls that found nothing.
    pub const REPEATED: u8 = 19;
    /// Bytes out, bytes in (communicator, peer): the open call moved data with no partner call, to a window or a file.
    pub const MOVED: u8 = 20;
    /// Ring only: a shape and two values, as [`crate::numbers`] describes.
    pub const NUMBERS: u8 = 21;
}

/// The peer or tag of a wildcard receive.
pub const ANY: i64 = -1;
/// The peer of a call that names `MPI_PROC_NULL`.
pub const NO_PEER: i64 = -2;

impl Head {
    /// The head of a begin, an end or an instant.
    #[inline(always)]
    pub const fn named(op: u32, name: u32) -> Self {
        Self(name << 2 | op)
    }

    #[inline(always)]
    pub const fn extended(kind: u8, fields: usize) -> Self {
        Self((fields as u32) << 10 | (kind as u32) << 2 | op::EXTENDED)
    }

    #[inline(always)]
    pub const fn op(self) -> u32 {
        self.0 & 3
    }

    #[inline(always)]
    pub const fn name(self) -> u32 {
        self.0 >> 2
    }

    /// The kind, if this is an extended event.
    #[inline(always)]
    pub const fn kind(self) -> Option<u8> {
        if self.op() == op::EXTENDED { Some((self.0 >> 2) as u8) } else { None }
    }

    /// How many words follow an extended event's first.
    #[inline(always)]
    pub const fn fields(self) -> usize {
        (self.0 >> 10) as usize
    }

    #[inline(always)]
    pub const fn word(self, ticks_since_clock: u32) -> u64 {
        (ticks_since_clock as u64) << 32 | self.0 as u64
    }

    pub const fn is_begin(self) -> bool {
        self.op() == op::BEGIN || matches!(self.kind(), Some(kind::BEGIN_WITH_PEER | kind::BEGIN_WITH_ARGUMENTS))
    }

    pub const fn is_end(self) -> bool {
        self.op() == op::END || matches!(self.kind(), Some(kind::NAMED_END))
    }

    /// Whether this counts as one of the program's events, rather than as a detail of one or a mark of kymo's.
    pub const fn is_counted(self) -> bool {
        self.is_begin()
            || self.is_end()
            || matches!(self.kind(), None | Some(kind::COUNTER | kind::COMPLETE | kind::GENERAL))
    }
}

/// Zigzag, which keeps small negative numbers short.
pub const fn from_signed(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

pub const fn to_signed(field: u64) -> i64 {
    (field >> 1) as i64 ^ -((field & 1) as i64)
}

/// The bits with their bytes reversed: round numbers end in zeros, which then cost nothing in a varint.
pub const fn from_float(value: f64) -> u64 {
    value.to_bits().swap_bytes()
}

pub const fn to_float(field: u64) -> f64 {
    f64::from_bits(field.swap_bytes())
}

/// The whole number that a field of [`from_float`] holds. It takes no floating-point operation, which could trap.
pub const fn to_count(field: u64) -> u64 {
    let bits = field.swap_bytes();
    match (bits >> 52).checked_sub(1023) {
        Some(exponent @ 0..64) => (bits << 11 | 1 << 63) >> (63 - exponent),
        _ => 0,
    }
}

/// The field of a whole number. Up to 2⁵³ the conversion is exact, and so can't trap.
pub fn from_count(count: u64) -> u64 {
    from_float(count.min(1 << 53) as f64)
}
