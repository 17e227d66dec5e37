//! Makes a record of an event with interned names, and fills in what the caller left out.

use std::borrow::Cow;
use std::num::NonZeroUsize;
use std::sync::Mutex;

use kymo_format::dasf::{ArgumentMap, Event, Id, MAX_BODY_BYTES, lossy};
use kymo_format::general::{General, Phase, Track, Value};
use once_cell::race::OnceNonZeroUsize;

use super::database::{Record, TOO_LARGE};
use super::lock::{pid, thread_id};
use crate::boundary::clock::monotonic_ns;
use crate::boundary::guest;
use crate::boundary::interface::shared_recorder;
use crate::error::Error;
use crate::general::Arguments;
use crate::{names, process};

/// Buffers that a thread can usually get at once, so that recording does not allocate.
static BUFFERS: [Mutex<(ArgumentMap, Vec<u8>)>; 64] = [const { Mutex::new((ArgumentMap::new(), Vec::new())) }; 64];
const KEPT_BYTES: usize = 64 << 10;

/// The time on `CLOCK_MONOTONIC` at which `kymo_now` was 0.
pub fn origin_ns() -> i64 {
    static ORIGIN: OnceNonZeroUsize = OnceNonZeroUsize::new();
    let find = || match shared_recorder() {
        // Its clock can only be compared with. Any one comparison may be interrupted, which adds to it.
        Some(shared) => (0..8).map(|_| ((shared.now)(), monotonic_ns())).map(|(now, clock)| clock - now).min(),
        None => guest::visit(|guest| process::origin(guest).pair.monotonic_ns),
    };
    ORIGIN.get_or_init(|| NonZeroUsize::new(find().unwrap_or(0) as usize).unwrap_or(NonZeroUsize::MIN)).get() as i64
}

/// What an event has if the caller gave none.
pub struct Defaults {
    pub time_ns: Option<i64>,
    pub process: Id<'static>,
    pub thread: Id<'static>,
}

impl Defaults {
    /// Now, on this thread.
    pub fn here() -> Self {
        Self { time_ns: None, process: Id::Number(pid().into()), thread: Id::Number(thread_id().into()) }
    }
}

fn text(name: u32) -> Cow<'static, str> {
    lossy(names::text(name).unwrap_or_default())
}

fn id(track: Option<Track>, default: Id<'static>) -> Id<'static> {
    track.map_or(default, |track| match track {
        Track::Number(number) => Id::Number(number),
        Track::Name(name) => Id::Text(text(name)),
    })
}

/// Gives `store` the record of an event that [`crate::check::event`] has passed.
pub fn with_record<'a, T>(
    event: General,
    arguments: impl Arguments<'a>,
    defaults: Defaults,
    store: impl FnOnce(Record<'_>) -> Result<T, Error>,
) -> Result<T, Error> {
    // A margin keeps the nearest float64 in range too.
    let in_range = |ns: i128| i64::try_from(ns).ok().filter(|ns| ns.unsigned_abs() < 9_223_372_036_000_000_000);
    let duration_ns = if event.phase == Phase::Complete { event.duration } else { 0 };
    let time_ns = match event.time.map(i128::from).or(defaults.time_ns.map(i128::from)) {
        Some(time) => time + i128::from(origin_ns()),
        None => i128::from(monotonic_ns()) - i128::from(duration_ns),
    };
    let time_ns = in_range(duration_ns.into()).and(in_range(time_ns));
    let time_ns = time_ns.ok_or(Error::invalid(c"the event's time or duration is more than 292 years"))?;

    let (mut kept, mut fresh) = (BUFFERS[thread_id() as usize % BUFFERS.len()].try_lock(), Default::default());
    let buffers = kept.as_deref_mut().unwrap_or(&mut fresh);
    let (map, body) = &mut *buffers;
    map.clear();
    body.clear();
    let stored = pack(arguments, map).and_then(|()| {
        let (process, thread) = (id(event.process, defaults.process), id(event.thread, defaults.thread));
        let General { name, phase, scope, id, value, .. } = event;
        let (name, arguments) = (text(name), map.bytes().into());
        Event { name, phase, scope, id, time_ns, duration_ns, value, process, thread, arguments }.encode(body);
        if body.len() > MAX_BODY_BYTES { Err(TOO_LARGE) } else { store(Record(body)) }
    });
    if map.bytes().len().max(body.len()) > KEPT_BYTES {
        *buffers = Default::default();
    }
    stored
}

fn pack<'a>(arguments: impl Arguments<'a>, map: &mut ArgumentMap) -> Result<(), Error> {
    for argument in arguments {
        let (key, value) = argument?;
        let length = if let Value::Text(bytes) | Value::Packed(bytes) = &value { bytes.len() } else { 0 };
        if map.bytes().len() + length > MAX_BODY_BYTES {
            return Err(TOO_LARGE);
        }
        map.push(names::text(key).unwrap_or_default(), &value);
    }
    Ok(())
}
