//! The Trace Event format, which Perfetto and Chrome open. A pid is a task, and a tid a track within it.

use std::path::Path;

use kymo_trace::messages::{self, Matcher, Message};
use kymo_trace::{Closing, Consumer, Event, NameId, Result, Thread, Trace, What};

use crate::draft::Drafts;
use crate::output::Output;
use crate::text::{Piece, json_names, json_string, put};

/// The format's times are microseconds.
struct Microseconds(u64);

impl Piece for Microseconds {
    #[inline(always)]
    fn append_to(self, block: &mut Vec<u8>) {
        put!(block, self.0 / 1000);
        let digit = |unit: u64| b'0' + (self.0 / unit % 10) as u8;
        block.extend([b'.', digit(100), digit(10), digit(1)]);
    }
}

pub fn write(trace: &Trace, path: &Path) -> Result<()> {
    let mut drafts = Drafts::new(trace);
    let mut output = Output::to_file(drafts.add(path)?.0, path)?;
    put!(&mut output.block, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    for (number, process) in trace.processes.iter().enumerate() {
        let program = process.command.first().map_or("", String::as_str);
        let label = json_string(&format!("{} ({program} on {})", trace.describe_task(process.task), process.host));
        put!(&mut output.block, if number == 0 { "\n" } else { ",\n" }, r#"{"name":"process_name","ph":"M","pid":"#);
        put!(&mut output.block, process.task, r#","tid":0,"args":{"name":"#, label.as_str(), "}}");
        output.pass_on()?;
    }
    let next_track = trace.processes.iter().map(|process| process.threads.len() as u32).collect();
    let mut both = (Writer { names: json_names(trace), next_track, output }, Matcher::new(trace));
    trace.read(&mut both)?;
    let (Writer { mut output, .. }, matcher) = both;
    let mut ids = 1u64..;
    messages::pair(trace, vec![matcher], |message| {
        write_flow(&mut output.block, trace, ids.next().unwrap_or_default(), message);
        output.pass_on()
    })?;
    put!(&mut output.block, "\n]}\n");
    output.finish()?;
    drafts.commit()
}

fn write_flow(block: &mut Vec<u8>, trace: &Trace, id: u64, message: Message) {
    // An arrow is tied to the slice around its end, which a slice's own last moment is not in.
    let arrival = message.physical_receive.saturating_sub(1);
    let ends = [(message.sender, r#""s""#, message.logical_send), (message.receiver, r#""f","bp":"e""#, arrival)];
    for (thread, phase, time) in ends {
        let Thread { task, number, .. } = trace.threads[thread];
        put!(block, ",\n", r#"{"name":"message","cat":"mpi","ph":"#, phase, r#","id":"#, id, r#","ts":"#);
        put!(block, Microseconds(time), r#","pid":"#, task, r#","tid":"#, number);
        put!(block, r#","args":{"bytes":"#, message.bytes, r#","tag":"#, message.tag, "}}");
    }
}

struct Writer {
    names: Vec<String>,
    /// By process: the first tid that is not taken.
    next_track: Vec<u32>,
    output: Output,
}

struct Tracks {
    thread: Thread,
    /// The pid and tid keys of the thread's own track, and of each of its lanes.
    own: String,
    lanes: Vec<String>,
}

impl Writer {
    fn new_track(&mut self, task: u32, tid: u32, label: &str) -> String {
        let track = format!(r#","pid":{task},"tid":{tid}"#);
        put!(&mut self.output.block, ",\n", r#"{"name":"thread_name","ph":"M""#, track.as_str());
        put!(&mut self.output.block, r#","args":{"name":""#, label, "\"}}");
        track
    }

    /// Writes an event up to where further keys may follow.
    #[inline(always)]
    fn open(&mut self, name: NameId, phase: &str, time: u64, track: &str) -> &mut Vec<u8> {
        let (block, name) = (&mut self.output.block, self.names[name as usize].as_str());
        put!(block, ",\n{\"name\":", name, r#","ph":""#, phase, r#"","ts":"#, Microseconds(time), track);
        block
    }

    fn write_event(&mut self, tracks: &mut Tracks, Event { time, what }: Event) {
        let own = tracks.own.as_str();
        match what {
            What::Begin(name) => put!(self.open(name, "B", time, own), "}"),
            What::End(name, Closing::Recorded) => put!(self.open(name, "E", time, own), "}"),
            What::End(name, closing) if closing.is_repair() => {
                let reason = serde_json::json!(closing).to_string();
                put!(self.open(name, "E", time, own), r#","args":{"repaired":"#, reason.as_str(), "}}");
            }
            What::Complete { name, duration } => {
                put!(self.open(name, "X", time, own), r#","dur":"#, Microseconds(duration), "}");
            }
            What::Overlap { name, duration, lane } => {
                while tracks.lanes.len() <= lane as usize {
                    let Thread { process, task, number, .. } = tracks.thread;
                    let label = format!("thread {number}, overlapping {}", tracks.lanes.len() + 1);
                    tracks.lanes.push(self.new_track(task, self.next_track[process], &label));
                    self.next_track[process] += 1;
                }
                put!(
                    self.open(name, "X", time, &tracks.lanes[lane as usize]),
                    r#","dur":"#,
                    Microseconds(duration),
                    "}"
                );
            }
            What::Instant(name) => put!(self.open(name, "i", time, own), r#","s":"t"}"#),
            What::StrayEnd(name) | What::OrphanEnd(name) => {
                put!(self.open(name, "i", time, own), r#","s":"t","args":{"repaired":"end without a begin"}}"#);
            }
            What::Counter(name, value) if value.is_finite() => {
                put!(self.open(name, "C", time, own), r#","args":{"value":"#, value, "}}");
            }
            // Viewers take only numbers for a counter.
            What::Counter(name, value) => {
                put!(self.open(name, "i", time, own), r#","s":"t","args":{"value":""#, value, "\"}}");
            }
            _ => {}
        }
    }
}

impl Consumer for Writer {
    type State = Tracks;

    fn enter(&mut self, thread: &Thread) -> Result<Tracks> {
        let own = self.new_track(thread.task, thread.number, &format!("thread {} (tid {})", thread.number, thread.tid));
        Ok(Tracks { thread: *thread, own, lanes: Vec::new() })
    }

    fn batch(&mut self, tracks: &mut Tracks, events: &[Event]) -> Result<()> {
        events.iter().try_for_each(|event| {
            self.write_event(tracks, *event);
            self.output.pass_on()
        })
    }
}
