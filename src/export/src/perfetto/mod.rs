//! Perfetto's own format: track events in protocol buffers. Each thread has a sequence of packets.

mod annotations;
mod packets;
mod wire;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;

use kymo_trace::arguments::{Arguments, label};
use kymo_trace::messages::{self, Matcher, Message};
use kymo_trace::{Consumer, Event, Id, Name, NameId, Phase, Result, Scope, Thread, Trace, What};

use self::annotations::{add, add_all};
use self::packets::{Label, Packets, Track, Type};
use self::wire::Fields;
use self::wire::field::{event, legacy};
use crate::draft::Drafts;
use crate::labels;
use crate::labels::amounts;
use crate::output::Output;

/// Their labels follow those of the trace's names.
const MESSAGE_ENDS: [&str; 2] = ["send", "receive"];

pub fn write(trace: &Trace, path: &Path) -> Result<()> {
    let mut drafts = Drafts::new(trace);
    let output = Output::to_shared_file(trace, &mut drafts, path)?;
    let own = trace.names.iter().map(|name| Label {
        text: &name.text,
        category: &name.category,
        source: labels::source(name),
    });
    let ends = MESSAGE_ENDS.map(|text| Label { text, category: "message", source: None });
    let mut packets = Packets::new(trace, output, own.chain(ends));
    if !trace.crew.is_helper() {
        packets.describe_track(Track::GLOBAL, None, "global instants", false);
        for (index, process) in trace.processes.iter().enumerate() {
            packets.describe_process(trace, index, process);
            packets.output.pass_on()?;
        }
    }
    let names = trace.names.iter().map(|name| (name.is_io(), Track::default())).collect();
    let mut both = (Writer { trace, packets, names }, Matcher::new(trace));
    trace.read_share(&mut both)?;
    let (Writer { mut packets, .. }, matcher) = both;
    packets.output.join_crew(&trace.crew)?;
    let (sequence, mut flow) = (packets.new_sequence(trace.threads.len(), Track::GLOBAL), 0);
    messages::pair(trace, matcher.join_crew()?, |message| {
        flow += 1;
        write_message(&mut packets, trace, (sequence, flow), message);
        packets.output.pass_on()
    })?;
    packets.output.finish()?;
    drafts.commit()
}

/// The arrow joins two instants. Between the calls themselves, Perfetto would point it away from the one that began
/// first, which is often the receive.
fn write_message(packets: &mut Packets<'_>, trace: &Trace, (sequence, flow): (u32, u64), message: Message) {
    let Message { sender, receiver, logical_send: sent, physical_receive: arrived, .. } = message;
    // An end that comes before its flow's start would be dropped.
    let last = if arrived < sent { event::FLOW } else { event::TERMINATING_FLOW };
    let ends = [(sender, receiver, sent, event::FLOW), (receiver, sender, arrived, last)];
    for (label, (thread, peer, time, field)) in (trace.names.len() as NameId..).zip(ends) {
        packets.event((sequence, time), Some(Type::Instant), Some(label), |out| {
            out.number(event::TRACK, Track::of_thread(thread).0);
            out.fixed(field, flow);
            add(out, "peer", trace.threads[peer].task);
            add(out, "bytes", message.bytes);
            add(out, "tag", message.tag);
        });
    }
}

/// A program's flow is known by its name and id. The top bit keeps it apart from those of messages.
fn flow_id(name: &Name, id: Id) -> u64 {
    let id = match id {
        Id::Number(number) => Ok(number),
        Id::Name(name) => Err(name),
    };
    BuildHasherDefault::<DefaultHasher>::new().hash_one((&name.category, &name.text, id)) | 1 << 63
}

struct Writer<'a> {
    trace: &'a Trace,
    packets: Packets<'a>,
    /// By name: whether it is an I/O call, and the last track that was described for it as a counter.
    names: Vec<(bool, Track)>,
}

struct Sequence {
    id: u32,
    track: Track,
    process: Track,
    lanes: u32,
    /// For the end of the open call.
    amounts: Vec<(&'static str, u64)>,
}

impl Writer<'_> {
    #[inline(always)]
    fn write_event(&mut self, sequence: &mut Sequence, event: &Event) {
        let (at, arguments) = ((sequence.id, event.time), event.arguments.as_ref());
        match event.what {
            What::Begin(name) | What::Complete { name, .. } if arguments.is_none() && !self.names[name as usize].0 => {
                self.packets.event(at, Some(Type::Begin), Some(name), |_| {});
            }
            What::End(_, closing) if arguments.is_none() && sequence.amounts.is_empty() && !closing.is_repair() => {
                self.packets.event(at, Some(Type::End), None, |_| {});
            }
            what => self.write_any(sequence, at, what, arguments),
        }
    }

    #[inline(never)]
    fn put(&mut self, at: (u32, u64), kind: Option<Type>, name: Option<NameId>, fill: &mut dyn FnMut(&mut Fields<'_>)) {
        self.packets.event(at, kind, name, fill);
    }

    #[inline(never)]
    fn write_any(&mut self, sequence: &mut Sequence, at: (u32, u64), what: What, arguments: Option<&Arguments>) {
        let names = &self.trace.names;
        match what {
            What::Begin(name) | What::Complete { name, .. } => {
                self.put(at, Some(Type::Begin), Some(name), &mut |out| {
                    add_all(out, arguments);
                    if names[name as usize].is_io() {
                        add(out, "path", names[name as usize].path.as_str());
                    }
                })
            }
            What::End(_, closing) => self.put(at, Some(Type::End), None, &mut |out| {
                add_all(out, arguments);
                sequence.amounts.drain(..).for_each(|(key, amount)| add(out, key, amount));
                labels::repair(closing).into_iter().for_each(|cause| add(out, "repaired", cause));
            }),
            What::Overlap { name, duration, lane } => {
                for new in sequence.lanes..=lane {
                    let name = format!("overlapping {}", new + 1);
                    self.packets.describe_track(sequence.track.lane(new), Some(sequence.track), &name, false);
                    sequence.lanes += 1;
                }
                let track = sequence.track.lane(lane).0;
                self.put(at, Some(Type::Begin), Some(name), &mut |out| {
                    out.number(event::TRACK, track);
                    add_all(out, arguments);
                });
                self.put((at.0, at.1 + duration), Some(Type::End), None, &mut |out| out.number(event::TRACK, track));
            }
            // The tracks have their names already.
            What::Point { name, phase: Phase::Metadata, .. }
                if label(&names[name as usize].text, arguments).is_some() => {}
            What::Point {
                name,
                phase: phase @ (Phase::AsyncBegin | Phase::AsyncInstant | Phase::AsyncEnd),
                id: Some(id),
                ..
            } => {
                // Perfetto itself pairs these, also between threads, and finds each operation a track.
                self.put(at, None, Some(name), &mut |out| {
                    add_all(out, arguments);
                    out.message(event::LEGACY, |out| {
                        out.number(legacy::PHASE, phase as u8);
                        out.number(legacy::ID, if let Id::Number(number) = id { number } else { 0 });
                        if let Id::Name(id) = id {
                            out.text(legacy::ID_SCOPE, &names[id as usize].text);
                        }
                    });
                });
            }
            What::Point { name, phase, scope, id } => self.put(at, Some(Type::Instant), Some(name), &mut |out| {
                match (phase, scope, id.map(|id| flow_id(&names[name as usize], id))) {
                    (Phase::Instant, Scope::Process, _) => out.number(event::TRACK, sequence.process.0),
                    (Phase::Instant, Scope::Global, _) => out.number(event::TRACK, Track::GLOBAL.0),
                    (Phase::FlowBegin | Phase::FlowStep, _, Some(flow)) => out.fixed(event::FLOW, flow),
                    (Phase::FlowEnd, _, Some(flow)) => out.fixed(event::TERMINATING_FLOW, flow),
                    _ => {}
                }
                add_all(out, arguments);
                if phase != Phase::Instant {
                    add(out, "phase", phase.letter().to_string());
                }
                match id {
                    Some(Id::Number(number)) => add(out, "id", number),
                    Some(Id::Name(id)) => add(out, "id", names[id as usize].text.as_str()),
                    None => {}
                }
            }),
            What::StrayEnd(name) | What::OrphanEnd(name) => self.put(at, Some(Type::Instant), Some(name), &mut |out| {
                add_all(out, arguments);
                add(out, "repaired", "end without a begin");
            }),
            // The viewer draws only numbers.
            What::Counter(name, value) if !value.is_finite() => {
                self.put(at, Some(Type::Instant), Some(name), &mut |out| {
                    add_all(out, arguments);
                    add(out, "value", value.to_string());
                })
            }
            What::Counter(name, value) => {
                let track = self.counter_track(sequence, name);
                self.put(at, Some(Type::Counter), None, &mut |out| {
                    out.number(event::TRACK, track.0);
                    out.fixed(event::COUNTER_VALUE, value.to_bits());
                    add_all(out, arguments);
                });
            }
            What::Collective(call) => sequence.amounts.extend(labels::shares(call)),
            other => sequence.amounts.extend(amounts(other)),
        }
    }

    /// What the hardware or the kernel counts is a thread's own. Other counters are their process's, as in Chrome.
    fn counter_track(&mut self, sequence: &Sequence, name: NameId) -> Track {
        let own = &self.trace.names[name as usize];
        let parent = if own.is_metric() || self.trace.paraver().is_some() { sequence.track } else { sequence.process };
        let track = parent.counter(name);
        if std::mem::replace(&mut self.names[name as usize].1, track) != track {
            self.packets.describe_track(track, Some(parent), &own.text, true);
        }
        track
    }
}

impl Consumer for Writer<'_> {
    type State = Sequence;
    const WANTS_ARGUMENTS: bool = true;
    const WANTS_MESSAGES: bool = false;

    fn enter(&mut self, thread: &Thread) -> Result<Sequence> {
        let (track, process) = (Track::of_thread(thread.index), Track::of_process(thread.process));
        self.packets.describe_thread(self.trace, thread);
        let id = self.packets.new_sequence(thread.index, track);
        self.packets.output.pass_on().map(|()| Sequence { id, track, process, lanes: 0, amounts: Vec::new() })
    }

    fn batch(&mut self, sequence: &mut Sequence, events: &[Event]) -> Result<()> {
        events.iter().try_for_each(|event| {
            self.write_event(sequence, event);
            self.packets.output.pass_on()
        })
    }
}
