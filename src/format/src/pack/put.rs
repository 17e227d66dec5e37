//! The bytes of one event.

use std::sync::atomic::Ordering::Relaxed;

use super::{LONG, RECEIVED, SENT, SHORT_BITS};
use crate::event::{Head, kind, op};
use crate::numbers::{Shape, Shapes};
use crate::ring::AtomicU64;

#[inline(always)]
pub fn window(bytes: &mut [u8], at: usize) -> &mut [u8; 264] {
    bytes[at..].first_chunk_mut().expect("sized for a whole chunk")
}

// These write at the start of a window, with no bounds checks, and return how much of it they have used.

#[inline(always)]
pub fn put_time(out: &mut [u8; 264], op: u32, delta: u64) -> u8 {
    put_time_at(out, 0, op, delta)
}

#[inline(always)]
fn put_time_at(out: &mut [u8; 264], at: u8, op: u32, delta: u64) -> u8 {
    let long = delta >> SHORT_BITS;
    let first = (delta as u32) << 3 | op | if long == 0 { 0 } else { LONG };
    out[usize::from(at)..][..2].copy_from_slice(&(first as u16).to_le_bytes());
    if long == 0 { at + 2 } else { put_varint(out, at + 2, long) }
}

#[inline(always)]
pub fn put_extended(out: &mut [u8; 264], kind: u8, delta: u64, fields: &[AtomicU64]) -> u8 {
    let used = put_time(out, op::EXTENDED, delta);
    out[usize::from(used)..][..2].copy_from_slice(&[kind, fields.len() as u8]);
    fields.iter().fold(used + 2, |used, field| put_varint(out, used, field.load(Relaxed)))
}

/// Packs a whole call, if the words after its begin's head are those of one that has sent or received its message.
/// Also gives that detail's kind, and the ticks of the end.
#[inline(always)]
pub fn put_message(
    out: &mut [u8; 264],
    call: &[AtomicU64; 7],
    [clock, before, began]: [u64; 3],
) -> Option<(u8, u8, u64)> {
    let [name, communicator, peer, tag, detail, bytes, end] = call.each_ref().map(|word| word.load(Relaxed));
    let is_short = (name | communicator | peer) < 0x80 && clock <= began;
    if !is_short
        || ![SENT.word(0), RECEIVED.word(0)].contains(&detail)
        || Head(end as u32) != Head::named(op::END, name as u32)
    {
        return None;
    }
    let (kind, ended) = (Head(detail as u32).kind()?, clock.wrapping_add(end >> 32).max(began));
    let used = put_time(out, op::EXTENDED, began - before);
    out[usize::from(used)..][..5].copy_from_slice(&[
        kind::BEGIN_WITH_PEER,
        4,
        name as u8,
        communicator as u8,
        peer as u8,
    ]);
    let used = put_varint(out, used + 5, tag);
    out[usize::from(used)..][..4].copy_from_slice(&[op::EXTENDED as u8, 0, kind, 1]);
    let used = put_varint(out, used + 4, bytes);
    Some((put_time_at(out, used, op::END, ended - began), kind, ended))
}

#[inline(always)]
pub fn put_numbers(
    out: &mut [u8; 264],
    delta: u64,
    fields: [u64; 3],
    shapes: &mut Shapes,
    open: &mut [u64],
    depth: &mut usize,
) -> u8 {
    let shape = Shape(fields[0]);
    if shape.op() == op::BEGIN {
        *depth += 1;
        open[*depth] = Head::named(op::END, shape.name()).0.into();
    }
    let used = put_time(out, op::EXTENDED, delta);
    shapes.pack(out, used, shape, [fields[1], fields[2]])
}

#[inline(always)]
pub fn put_varint(out: &mut [u8; 264], mut at: u8, mut value: u64) -> u8 {
    // Four bytes at a time, each step halving the groups of bits.
    while value >= 0x80 {
        let low = value as u32 & 0xfff_ffff;
        let halves = low & 0x3fff | (low & 0xfff_c000) << 2;
        let bytes = halves & 0x007f_007f | (halves & 0x3f80_3f80) << 1;
        let place = &mut out[usize::from(at)..][..4];
        if value >> 28 == 0 {
            let length = bytes.ilog2() / 8 + 1;
            place.copy_from_slice(&(bytes | 0x8080_8080 >> (40 - 8 * length)).to_le_bytes());
            return at + length as u8;
        }
        place.copy_from_slice(&(bytes | 0x8080_8080).to_le_bytes());
        (at, value) = (at + 4, value >> 28);
    }
    out[usize::from(at)] = value as u8;
    at + 1
}
