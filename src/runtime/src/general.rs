//! Records events of any phase, with their arguments.

use kymo_format::event::{Head, kind, op};
use kymo_format::general::{General, LABEL_KEY, Phase, Scope, Value};
use kymo_format::numbers::Shape;
use kymo_format::pack::MAX_FIELDS;
use kymo_format::ring::MAX_INTERRUPTIBLE_WORDS;

use crate::boundary::interface::shared_recorder;
use crate::check::Argument;
use crate::error::{Error, Status};
use crate::{hot, names, writer};

/// The hot path takes records with fewer fields than this.
const SHORT: usize = MAX_INTERRUPTIBLE_WORDS as usize;
/// The most fields that come before an event's arguments.
const LEADING: usize = 7;

/// Arguments, each checked as it is reached.
pub trait Arguments<'a>: ExactSizeIterator<Item = Result<Argument<'a>, Error>> + Clone {
    /// The fields of the argument at `index`, from [`number`], if it is a number or a boolean.
    fn number(&self, index: usize) -> Option<[u64; 2]>;
}

impl<'a> Arguments<'a> for std::iter::Once<Result<Argument<'a>, Error>> {
    fn number(&self, _: usize) -> Option<[u64; 2]> {
        None
    }
}

/// The fields of an argument that has no bytes. `None` leaves a key that may be unknown to the full check.
#[inline(always)]
pub fn number(key: u32, value: Value<'static>) -> Option<[u64; 2]> {
    let mut fields = [0; 2];
    // It owns nothing, but dropping it would be a call.
    std::mem::ManuallyDrop::new(value).encode(key, |field| fields = [fields[1], field]);
    names::is_own(key).then_some(fields)
}

/// Records an event that [`crate::check::event`] has passed.
#[inline(always)]
pub fn record<'a>(event: General, arguments: impl Arguments<'a>) -> Result<(), Error> {
    // With its count known, the loop over the arguments unrolls, and so does the copy into the ring.
    let recorded = match (arguments.len(), plain_op(&event)) {
        _ if event.phase == Phase::Metadata => None,
        (1 | 2, Some(_)) => try_short(&event, &arguments),
        (2, _) => try_numbers::<{ LEADING + 4 }>(&event, &arguments, 2),
        (1, _) => try_numbers::<{ LEADING + 2 }>(&event, &arguments, 1),
        (0, Some(op)) => {
            hot::record_named(op, event.name);
            Some(())
        }
        (count, _) => try_numbers::<{ SHORT - 1 }>(&event, &arguments, count),
    };
    if recorded.is_some() { Ok(()) } else { record_checked(event, arguments) }
}

/// The hot path for a begin, an end or an instant that has one or two arguments, if they are numbers.
#[inline(always)]
pub fn try_short<'a>(event: &General, arguments: &impl Arguments<'a>) -> Option<()> {
    let [first_tag, first] = arguments.number(0)?;
    let [second_tag, second] = if arguments.len() == 1 { [0; 2] } else { arguments.number(1)? };
    let Shape(shape) = Shape::new(plain_op(event)?, event.name, [first_tag, second_tag])?;
    hot::try_record(Head::extended(kind::NUMBERS, 3), &[shape, first, second])
}

/// The hot path for an event of at most `ROOM` fields whose `count` arguments are all numbers.
#[inline(always)]
fn try_numbers<'a, const ROOM: usize>(event: &General, arguments: &impl Arguments<'a>, count: usize) -> Option<()> {
    let (mut fields, mut used) = ([0; ROOM], 0);
    let kind = event.encode(|field| {
        fields[used] = field;
        used += 1;
    });
    for index in 0..count {
        *fields.get_mut(used..)?.first_chunk_mut()? = arguments.number(index)?;
        used += 2;
    }
    hot::try_record(Head::extended(kind, used), &fields[..used])
}

#[inline(never)]
fn record_checked<'a>(event: General, arguments: impl Arguments<'a>) -> Result<(), Error> {
    let (mut fields, mut count) = ([0; SHORT], 0);
    let mut put = |count: &mut usize, field| {
        fields[*count % SHORT] = field;
        *count += 1;
    };
    let kind = event.encode(|field| put(&mut count, field));
    for argument in arguments.clone() {
        let (key, value) = argument?;
        if count + value.fields() >= SHORT {
            return record_long(event, arguments);
        }
        value.encode(key, |field| put(&mut count, field));
    }
    store(event.phase, kind, &fields[..count]);
    Ok(())
}

/// The op that says all there is to say about the event, if there is one.
#[inline(always)]
fn plain_op(event: &General) -> Option<u32> {
    match event.phase {
        _ if event.is_displaced() => None,
        Phase::Begin => Some(op::BEGIN),
        Phase::End => Some(op::END),
        Phase::Instant if event.scope == Scope::Thread && event.id.is_none() => Some(op::INSTANT),
        _ => None,
    }
}

#[cold]
#[inline(never)]
fn record_long<'a>(event: General, mut arguments: impl Arguments<'a>) -> Result<(), Error> {
    let mut count = 0usize;
    let kind = event.encode(|_| count += 1);
    for argument in arguments.clone() {
        count = count.saturating_add(argument?.1.fields());
    }
    if count > MAX_FIELDS {
        let error = Error::fixed(Status::TooLarge, c"the event and its arguments take more than 32 KiB");
        return Err(refuse(Head::extended(kind, 0), event.name, error));
    }
    // A signal handler's stack may have no room for it.
    let mut fields = Vec::with_capacity(count);
    event.encode(|field| fields.push(field));
    arguments.try_for_each(|argument| argument.map(|(key, value)| value.encode(key, |field| fields.push(field))))?;
    store(event.phase, kind, &fields);
    Ok(())
}

/// Counts an event as lost, for this reason.
#[cold]
pub fn refuse(head: Head, name: u32, reason: Error) -> Error {
    shared_recorder().map_or_else(|| writer::lose(head, name), |shared| (shared.lose)(head, name));
    reason
}

#[inline(always)]
fn store(phase: Phase, kind: u8, fields: &[u64]) {
    match phase {
        Phase::Metadata => store_metadata(fields),
        _ => hot::record(Head::extended(kind, fields.len()), fields),
    }
}

/// Metadata holds for the whole run, so a pause does not stop it.
#[inline(never)]
fn store_metadata(fields: &[u64]) {
    let event = hot::Event { head: Head::extended(kind::GENERAL, fields.len()), fields, timed: true };
    shared_recorder().map_or_else(|| _ = hot::record_always(event), |shared| shared.record_always(event));
}

/// Names the calling thread or its process, by a metadata event called `label`.
pub fn label(label: &str, text: &[u8]) -> Result<(), Error> {
    let [label, key] = [label, LABEL_KEY].map(|name| names::id(name.as_bytes()));
    let event = crate::check::event(General::new(Phase::Metadata, label))?;
    record(event, std::iter::once(crate::check::argument(key, Value::Text(text.into()))))
}
