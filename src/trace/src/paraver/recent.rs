//! Reads the types and values of events, and notes which need names.

use std::collections::HashSet;

use foldhash::fast::FixedState;

use super::Labels;
use super::fields::{Fault, Fields};
use super::meaning::Meaning;

/// Each event type with 0, and with every value that needs a name of its own.
pub type Named = HashSet<(u32, i64), FixedState>;

const PLACE_BITS: u32 = 10;

/// An event type that was seen lately, which spares most events a search.
#[derive(Clone, Copy)]
struct Seen {
    kind: u32,
    names_values: bool,
    /// The last value that was named.
    value: i64,
    /// Its text if that is eight bytes long, or else a text that falls into another place.
    spelling: u64,
}

pub struct Recent([Seen; 1 << PLACE_BITS]);

impl Recent {
    #[inline(always)]
    fn place(key: u64) -> usize {
        // A spelling's last digits, which differ most, are its highest bytes.
        (key.swap_bytes().wrapping_add(key).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - PLACE_BITS)) as usize
    }

    fn unspelt(place: usize) -> u64 {
        u64::from(place == Self::place(0))
    }

    pub fn new() -> Self {
        let unseen = |place| Seen { kind: u32::MAX, names_values: false, value: 0, spelling: Self::unspelt(place) };
        Self(std::array::from_fn(unseen))
    }

    #[inline(always)]
    pub fn pair(&mut self, fields: &mut Fields<'_>, labels: &Labels, named: &mut Named) -> Result<(u32, i64), Fault> {
        let seen = match fields.spelling() {
            Some(spelling) if self.0[Self::place(spelling)].spelling == spelling => {
                fields.skip_spelling();
                &mut self.0[Self::place(spelling)]
            }
            spelling => {
                let (before, kind) = (fields.rest.len(), fields.small()?);
                let spelling = spelling.filter(|_| before - fields.rest.len() == 9);
                let place = Self::place(spelling.unwrap_or(kind.into()));
                if self.0[place].kind != kind {
                    self.0[place] = Seen::first(kind, spelling.unwrap_or(Self::unspelt(place)), labels, named);
                }
                &mut self.0[place]
            }
        };
        let value = fields.value()?;
        if seen.names_values && value != 0 && std::mem::replace(&mut seen.value, value) != value {
            named.insert((seen.kind, value));
        }
        Ok((seen.kind, value))
    }
}

impl Seen {
    #[cold]
    fn first(kind: u32, spelling: u64, labels: &Labels, named: &mut Named) -> Self {
        named.insert((kind, 0));
        Self { kind, names_values: Meaning::of(kind, labels).names_values(), value: 0, spelling }
    }
}
