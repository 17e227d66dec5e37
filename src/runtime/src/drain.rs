//! Moves events from rings into the database, on the flusher's thread or on one of the program's.

use std::sync::atomic::Ordering::Relaxed;

use kymo_format::pack::Packer;
use kymo_format::record::Record;
use rustix::io::Errno;

use crate::database::Descriptor;
use crate::rings::Slot;
use crate::session::{Session, lock};

pub struct Drain {
    pub descriptor: Descriptor,
    packer: Packer,
    records: Vec<u8>,
}

impl Drain {
    pub fn new(descriptor: Descriptor) -> Self {
        Self { descriptor, packer: Packer::default(), records: Vec::new() }
    }

    /// Stores all that the ring's thread has published so far.
    pub fn empty(&mut self, session: &Session, slot: &Slot) {
        let _consumer = lock(&slot.consumer);
        let ring = slot.ring;
        let end = ring.published();
        while ring.mark().position < end && !(session.has_failed() && slot.durable) {
            let Ok(packed) = self.packer.pack(ring, ring.mark(), end) else {
                // Only a stray write of the program's can have done this.
                return session.fail(Errno::BADMSG);
            };
            self.records.clear();
            packed.encode(&mut self.records);
            let omitted = session
                .budget
                .as_ref()
                .is_some_and(|budget| !budget.admit(session, slot.index, &packed.chunk, self.records.len() as u64));
            if !omitted && !session.append(&mut self.descriptor, &self.records) {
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
