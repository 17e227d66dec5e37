//! Moves events from rings into the database, on the flusher's thread or on one of the program's.

use std::sync::atomic::Ordering::Relaxed;

use kymo_format::pack::Packer;
use kymo_format::record::Record;
use rustix::io::Errno;

use crate::boundary::mapping::memory_is_short;
use crate::database::Descriptor;
use crate::rings::Slot;
use crate::session::{Session, lock};

/// More than the largest chunk takes with its clock reading. Only what is used of it costs memory.
const RECORDS_BYTES: usize = 640 << 10;

pub struct Drain {
    pub descriptor: Descriptor,
    buffers: Option<Buffers>,
}

/// All that draining needs, so that it goes on when the program has used up its memory.
struct Buffers {
    packer: Packer,
    records: Vec<u8>,
}

impl Buffers {
    fn new() -> Option<Self> {
        let packer = (!memory_is_short()).then(Packer::default)?;
        let mut records = Vec::new();
        records.try_reserve_exact(RECORDS_BYTES).ok()?;
        (!memory_is_short()).then_some(Self { packer, records })
    }
}

impl Drain {
    pub fn new(descriptor: Descriptor) -> Self {
        Self { descriptor, buffers: Buffers::new() }
    }

    /// If there was no memory for them, the session must fail.
    pub fn has_buffers(&self) -> bool {
        self.buffers.is_some()
    }

    /// Stores all that the ring's thread has published so far.
    pub fn empty(&mut self, session: &Session, slot: &Slot) {
        let Some(Buffers { packer, records }) = &mut self.buffers else { return };
        let _consumer = lock(&slot.consumer);
        let ring = slot.ring;
        let end = ring.published();
        while ring.mark().position < end && !(session.has_failed() && slot.durable) {
            let Ok(packed) = packer.pack(ring, ring.mark(), end) else {
                // Only a stray write of the program's can have done this.
                return session.fail(Errno::BADMSG);
            };
            records.clear();
            packed.encode(records);
            let in_totals =
                session.budget.as_ref().and_then(|budget| budget.take(session, slot.index, &packed, records));
            if !in_totals.unwrap_or_else(|| session.append(&mut self.descriptor, records)) {
                if slot.durable {
                    // The events stay in the ring file, where readers find them.
                    return;
                }
                session.rings.status.lost().fetch_add(packed.chunk.count, Relaxed);
            }
            ring.release(packed.mark);
            session.flusher.announce_room();
        }
    }

    /// Shows that the process was still alive now, which is where its open regions end if it is killed.
    pub fn note_time(&mut self, session: &Session) {
        if session.is_over_budget() {
            session.save_totals();
        } else if !session.is_closed() {
            session.append(&mut self.descriptor, &Record::Clock(session.clock.pair()).to_bytes());
        }
    }
}
