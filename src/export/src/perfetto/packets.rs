//! The packets of a trace: tracks, and events on sequences that intern their names.

use kymo_trace::{NameId, Process, Thread, Trace};

use super::wire::Fields;
use super::wire::field::{PACKET, event, interned, packet, track};
use crate::labels;
use crate::output::Output;

const STATE_CLEARED: u32 = 1;
const NEEDS_STATE: u32 = 2;

#[derive(Clone, Copy)]
pub enum Type {
    Begin = 1,
    End,
    Instant,
    Counter,
}

/// A track's uuid. That of a process or a thread leaves the low bits to those below it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Track(pub u64);

impl Track {
    pub const GLOBAL: Self = Self(1);

    pub fn of_process(process: usize) -> Self {
        Self((2 * process as u64 + 1) << 34)
    }

    pub fn of_thread(thread: usize) -> Self {
        Self((2 * thread as u64 + 2) << 34)
    }

    pub fn lane(self, lane: u32) -> Self {
        Self(self.0 | 1 << 32 | u64::from(lane))
    }

    pub fn counter(self, name: NameId) -> Self {
        Self(self.0 | 2 << 32 | u64::from(name))
    }
}

/// What an interned id stands for.
#[derive(Clone, Copy, Default)]
pub struct Label<'a> {
    pub text: &'a str,
    pub category: &'a str,
    pub source: Option<(&'a str, u32)>,
}

pub struct Packets<'a> {
    pub output: Output,
    /// Perfetto has no negative times.
    origin: u64,
    /// By id, each with the last sequence that has interned it.
    labels: Vec<(Label<'a>, u32)>,
}

impl<'a> Packets<'a> {
    /// A label's id is its place among `labels`.
    pub fn new(trace: &Trace, output: Output, labels: impl Iterator<Item = Label<'a>>) -> Self {
        let labels = labels.map(|label| (label, 0)).collect();
        Self { output, origin: trace.origin.max(0) as u64, labels }
    }

    #[inline(always)]
    fn packet(&mut self, fill: impl FnOnce(&mut Fields<'_>)) {
        Fields(&mut self.output.block).message(PACKET, fill);
    }

    /// `number` counts from 0. Its events are on `track` unless they name another.
    pub fn new_sequence(&mut self, number: usize, track: Track) -> u32 {
        let sequence = number as u32 + 1;
        self.packet(|out| {
            out.number(packet::SEQUENCE, sequence);
            out.number(packet::FLAGS, STATE_CLEARED);
            out.message(packet::DEFAULTS, |out| {
                out.message(packet::TRACK_EVENT_DEFAULTS, |out| out.number(event::TRACK, track.0));
            });
        });
        sequence
    }

    fn describe(&mut self, track: Track, fill: impl FnOnce(&mut Fields<'_>)) {
        self.packet(|out| {
            out.message(packet::TRACK_DESCRIPTOR, |out| {
                out.number(track::UUID, track.0);
                fill(out);
            });
        });
    }

    /// Real pids repeat between nodes, and Perfetto keeps 0 for the kernel.
    pub fn describe_process(&mut self, trace: &Trace, index: usize, process: &Process) {
        self.describe(Track::of_process(index), |out| {
            out.message(track::PROCESS, |out| {
                out.number(track::PID, process.task + 1);
                out.text(track::PROCESS_NAME, &labels::process(trace, process));
            });
        });
    }

    /// Perfetto takes pids and tids from one range, in which a main thread has the number of its process.
    pub fn describe_thread(&mut self, trace: &Trace, thread: &Thread) {
        let pid = thread.task + 1;
        self.describe(Track::of_thread(thread.index), |out| {
            out.message(track::THREAD, |out| {
                out.number(track::PID, pid);
                out.number(track::TID, if thread.number == 0 { pid } else { trace.tasks() + thread.index as u32 });
                out.text(track::THREAD_NAME, &labels::thread(trace, thread));
            });
        });
    }

    pub fn describe_track(&mut self, track: Track, parent: Option<Track>, name: &str, is_counter: bool) {
        self.describe(track, |out| {
            parent.into_iter().for_each(|parent| out.number(track::PARENT, parent.0));
            out.text(track::NAME, name);
            if is_counter {
                out.message(track::COUNTER, |_| {});
            }
        });
    }

    #[cold]
    fn intern(&mut self, sequence: u32, label: NameId) {
        let (Label { text, category, source }, _) = self.labels[label as usize];
        self.labels[label as usize].1 = sequence;
        let category = Some((interned::CATEGORY, category, None)).filter(|_| !category.is_empty());
        let source = source.map(|(file, line)| (interned::SOURCE, file, Some(line)));
        self.packet(|out| {
            out.number(packet::SEQUENCE, sequence);
            out.message(packet::INTERNED_DATA, |out| {
                for (field, text, line) in [(interned::NAME, text, None)].into_iter().chain(category).chain(source) {
                    out.message(field, |out| {
                        out.number(interned::ID, label + 1);
                        out.text(interned::TEXT, text);
                        line.into_iter().for_each(|line| out.number(interned::LINE, line));
                    });
                }
            });
        });
    }

    /// `kind` is `None` for an event that `fill` gives a legacy phase.
    #[inline(always)]
    pub fn event(
        &mut self,
        (sequence, time): (u32, u64),
        kind: Option<Type>,
        label: Option<NameId>,
        fill: impl FnOnce(&mut Fields<'_>),
    ) {
        let named = label.map(|label| {
            let (Label { category, source, .. }, interned_in) = self.labels[label as usize];
            if interned_in != sequence {
                self.intern(sequence, label);
            }
            (label + 1, !category.is_empty(), source.is_some())
        });
        let timestamp = (self.origin + time).min(i64::MAX as u64);
        self.packet(
            #[inline(always)]
            |out| {
                out.number(packet::TIMESTAMP, timestamp);
                out.number(packet::SEQUENCE, sequence);
                out.number(packet::FLAGS, NEEDS_STATE);
                out.message(
                    packet::TRACK_EVENT,
                    #[inline(always)]
                    |out| {
                        if let Some(kind) = kind {
                            out.number(event::TYPE, kind as u8);
                        }
                        if let Some((id, has_category, has_source)) = named {
                            out.number(event::NAME_ID, id);
                            if has_category {
                                out.number(event::CATEGORY_ID, id);
                            }
                            if has_source {
                                out.number(event::SOURCE_ID, id);
                            }
                        }
                        fill(out);
                    },
                );
            },
        );
    }
}
