//! The records of a database, and their frame.
//!
//! A frame is the MessagePack array `[length, checksum, kind, body]`. Both numbers always take 32 bits, and both
//! cover the encoded kind and body.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::measurement::Measurement;
use crate::members::Members;
use crate::memory::{Gauge, Memory};
use crate::owner::Owner;
use crate::samples::{Samples, Stacks};
use crate::site::{Site, Symbol};
pub use crate::totals::Totals;
use crate::{MAX_NAME_BYTES, MAX_NAME_ID, Malformed};

/// The bytes of a frame before its kind.
pub const FRAME_PREFIX_BYTES: usize = 11;
/// A header's lists take many times their size in memory, so it may not be as long as other records.
const MAX_HEADER_BYTES: usize = 1 << 20;
/// The most that Linux can be built for.
const MAX_CORES: u64 = 8192;
const ARRAY_OF_FOUR: u8 = 0x94;
const UINT32: u8 = 0xce;

/// One reading of all three clocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClockPair {
    pub ticks: u64,
    pub monotonic_ns: u64,
    pub wall_ns: u64,
}

/// Who wrote a database. It is the first record, and is written twice, as nothing else can be read without it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Header {
    pub version: u32,
    /// The version of kymo.
    pub recorder: String,
    pub run: String,
    /// Tells apart the jobs that were launched within one run.
    pub job: Option<String>,
    /// What the launcher's environment says, which the children of a rank inherit.
    pub launched_as: Option<Rank>,
    /// The process that the launcher started as that rank: this one, or one of `ancestors`.
    pub launched_pid: Option<u32>,
    pub host: String,
    pub command: Vec<String>,
    pub owner: Owner,
    /// The pid and start time of the parent, its parent, and so on.
    pub ancestors: Vec<(u32, u64)>,
    /// `tsc` or `monotonic`.
    pub clock: String,
    /// Processes with the same domain read the same ticks and the same monotonic clock.
    pub clock_domain: String,
    /// When kymo was loaded: 0 on the clock of `kymo_now`.
    pub origin: ClockPair,
    /// When the first event came. With `origin` it gives the tick rate.
    pub started: ClockPair,
    /// Whether `origin` was inherited through a fork, and so is older than the process.
    pub forked: bool,
    /// The directory of the ring file, if that is not the database's.
    pub ring_directory: Option<String>,
}

/// A process's place in its job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rank {
    pub rank: u32,
    /// 0 if unknown.
    pub size: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Name<'a> {
    pub id: u32,
    #[serde(borrow)]
    pub text: Cow<'a, str>,
    /// The probe that made the name; empty for the program's own.
    #[serde(borrow, default, skip_serializing_if = "str::is_empty")]
    pub category: Cow<'a, str>,
    /// Whether bytes that are not text were replaced by `\xNN`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub escaped: bool,
    /// The place in the program's code that this name is kept apart for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub site: Option<Site>,
    /// The file that it is kept apart for.
    #[serde(borrow, default, skip_serializing_if = "str::is_empty")]
    pub path: Cow<'a, str>,
}

/// From some time on, the calls of this function were not recorded.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Throttled {
    pub name: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thread {
    /// From 1, and never reused within a database.
    pub id: u32,
    /// The kernel's id, which may be.
    pub tid: u32,
}

/// Where a thread may run. The last for a thread holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Affinity {
    pub thread: u32,
    /// The kernel's numbers of the CPUs, rising.
    pub cores: Members,
    /// How long it has been ready to run without getting a CPU; 0 if that is not known.
    #[serde(default)]
    pub queued_ns: u64,
}

/// Consecutive events of one thread.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chunk<'a> {
    pub thread: u32,
    /// The ring words that this chunk stands for, counted from the thread's first.
    pub from: u64,
    pub to: u64,
    /// The ticks that the first event's time counts from.
    pub first_ticks: u64,
    pub last_ticks: u64,
    /// How many of the program's events it holds.
    pub count: u64,
    /// Bit `k % 64` is set if it holds an extended event of kind `k`.
    pub kinds: u64,
    #[serde(with = "serde_bytes")]
    pub events: &'a [u8],
}

impl Chunk<'_> {
    pub fn may_hold(&self, kind: u8) -> bool {
        self.kinds >> (kind % 64) & 1 != 0
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Communicator {
    /// What this process's events call it, from 1.
    pub id: u32,
    /// The same on every member.
    pub key: u64,
    pub members: Members,
    /// The other side of an inter-communicator, which is what its peers refer to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remote: Option<Members>,
}

/// The id by which every process knows the communicator of all ranks.
pub const WORLD: u32 = 1;

impl Communicator {
    pub fn world(size: u32) -> Self {
        Self { id: WORLD, key: size.into(), members: Members::world(size), remote: None }
    }
}

/// How many events a thread has lost so far. Thread 0 stands for those that had no ring.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loss {
    pub thread: u32,
    pub total: u64,
}

/// Where in the program's source a name is used. The first for a name holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Location<'a> {
    pub name: u32,
    #[serde(borrow)]
    pub file: Cow<'a, str>,
    pub line: u32,
}

/// Trouble that the recorder met, as a sentence for the user.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note<'a> {
    #[serde(borrow)]
    pub text: Cow<'a, str>,
    /// Whether recording stopped because of it.
    #[serde(default)]
    pub fatal: bool,
}

/// Something that the process was made with or ran in, such as the version of its MPI. The last for a key holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fact<'a> {
    #[serde(borrow)]
    pub key: Cow<'a, str>,
    #[serde(borrow)]
    pub text: Cow<'a, str>,
}

/// All that a dead process had left in its rings is in the database.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Folded {
    /// When it died, on its monotonic clock, if that was seen.
    pub died_ns: Option<u64>,
}

macro_rules! records {
    ($($kind:literal => $variant:ident($body:ty),)*) => {
        #[derive(Clone, Debug, PartialEq)]
        pub enum Record<'a> {
            $($variant($body),)*
        }

        impl<'a> Record<'a> {
            fn encode_content(&self, out: &mut Vec<u8>) -> Result<(), rmp_serde::encode::Error> {
                match self {
                    $(Self::$variant(body) => {
                        rmp::encode::write_str(out, $kind)?;
                        rmp_serde::encode::write_named(out, body)
                    })*
                }
            }

            /// Reads a frame's kind and body. A kind from a later version gives `None`.
            pub fn decode(content: &'a [u8]) -> Result<Option<Self>, Malformed> {
                let (kind, body) = split_kind(content)?;
                if kind == "kymo" && content.len() > MAX_HEADER_BYTES {
                    return Err(Malformed("a header is past the limit of 1 MiB"));
                }
                match kind {
                    $($kind => Self::$variant(decode_body(body)?).within_limits().map(Some),)*
                    _ => Ok(None),
                }
            }
        }
    };
}

records! {
    "kymo" => Header(Box<Header>),
    "measurement" => Measurement(Measurement),
    "fact" => Fact(Fact<'a>),
    "symbol" => Symbol(Symbol),
    "name" => Name(Name<'a>),
    "location" => Location(Location<'a>),
    "thread" => Thread(Thread),
    "affinity" => Affinity(Affinity),
    "clock" => Clock(ClockPair),
    "chunk" => Chunk(Chunk<'a>),
    "rank" => Rank(Rank),
    "communicator" => Communicator(Communicator),
    "loss" => Loss(Loss),
    "note" => Note(Note<'a>),
    "throttled" => Throttled(Throttled),
    "stacks" => Stacks(Stacks),
    "samples" => Samples(Samples),
    "gauge" => Gauge(Gauge),
    "memory" => Memory(Memory),
    "totals" => Totals(Totals),
    "folded" => Folded(Folded),
    "end" => End(ClockPair),
}

impl<'a> Record<'a> {
    /// Of trouble that has not stopped the recording.
    pub fn note(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Note(Note { text: text.into(), fatal: false })
    }

    /// Appends the record in its frame.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend([ARRAY_OF_FOUR, UINT32, 0, 0, 0, 0, UINT32, 0, 0, 0, 0]);
        self.encode_content(out).expect("plain data always encodes into memory");
        let (prefix, content) = out[start..].split_at_mut(FRAME_PREFIX_BYTES);
        prefix[2..6].copy_from_slice(&(content.len() as u32).to_be_bytes());
        prefix[7..].copy_from_slice(&crc32fast::hash(content).to_be_bytes());
    }

    fn within_limits(self) -> Result<Self, Malformed> {
        match &self {
            // An escaped byte takes four.
            Self::Name(name) if name.text.len() + name.category.len() > 4 * MAX_NAME_BYTES => {
                Err(Malformed("a name is past the limit of 4 MiB"))
            }
            Self::Name(name) if name.id > MAX_NAME_ID => Err(Malformed("a name's id is past the limit of 24 bits")),
            Self::Affinity(affinity) if affinity.cores.len() > MAX_CORES => {
                Err(Malformed("an affinity is past the limit of 8192 cores"))
            }
            _ => Ok(self),
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.encode(&mut bytes);
        bytes
    }
}

/// The length and checksum that `bytes` start with, if they start like a frame.
pub(crate) fn frame_prefix(bytes: &[u8]) -> Option<(usize, u32)> {
    match *bytes {
        [ARRAY_OF_FOUR, UINT32, a, b, c, d, UINT32, e, f, g, h, ..] => {
            Some((u32::from_be_bytes([a, b, c, d]) as usize, u32::from_be_bytes([e, f, g, h])))
        }
        _ => None,
    }
}

/// Whether `bytes` could be the start of a frame, or as much of one as there are bytes.
pub fn starts_like_frame(bytes: &[u8]) -> bool {
    [(0, ARRAY_OF_FOUR), (1, UINT32), (6, UINT32)].iter().all(|(at, byte)| bytes.get(*at).is_none_or(|b| b == byte))
}

/// The format version that a header states, read without relying on any of its other fields.
pub fn header_version(content: &[u8]) -> Option<u32> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let (_, body) = split_kind(content).ok().filter(|(kind, _)| *kind == "kymo")?;
    decode_body::<Versioned>(body).ok().map(|header| header.version)
}

fn split_kind(content: &[u8]) -> Result<(&str, &[u8]), Malformed> {
    rmp::decode::read_str_from_slice(content).map_err(|_| Malformed("a record has no kind"))
}

fn decode_body<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, Malformed> {
    let mut deserializer = rmp_serde::Deserializer::from_read_ref(body);
    deserializer.set_max_depth(32);
    T::deserialize(&mut deserializer).map_err(|_| Malformed("a record's fields can't be read"))
}
