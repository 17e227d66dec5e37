//! The Trace Event format, which Perfetto and Chrome open. A pid is a task, and a tid a track within it.

use std::path::Path;

use kymo_trace::arguments::label;
use kymo_trace::messages::{self, Matcher, Message};
use kymo_trace::{Closing, Consumer, Event, Id, Name, NameId, Phase, Result, Thread, Trace, What};
use serde_json::{Map, Value, json};

use crate::draft::Drafts;
use crate::labels::amounts;
use crate::output::Output;
use crate::text::{Piece, put};
use crate::{json, labels};

/// The format's times are microseconds. This is given nanoseconds.
struct Microseconds(i64);

impl Piece for Microseconds {
    #[inline(always)]
    fn append_to(self, block: &mut Vec<u8>) {
        let ns = self.0.unsigned_abs();
        put!(block, if self.0 < 0 { "-" } else { "" }, ns / 1000);
        let digit = |unit: u64| b'0' + (ns / unit % 10) as u8;
        block.extend([b'.', digit(100), digit(10), digit(1)]);
    }
}

fn timestamp(trace: &Trace, time: u64) -> Microseconds {
    Microseconds(trace.origin.saturating_add_unsigned(time))
}

pub fn write(trace: &Trace, path: &Path) -> Result<()> {
    let mut drafts = Drafts::new(trace);
    let mut output = Output::to_shared_file(trace, &mut drafts, path)?;
    if !trace.crew.is_helper() {
        write_head(trace, &mut output)?;
    }
    let next_track = trace.processes.iter().map(|process| process.threads.len() as u32).collect();
    let names = trace.names.iter().map(name_keys).collect();
    let mut both = (Writer { trace, names, next_track, output }, Matcher::new(trace));
    trace.read_share(&mut both)?;
    let (Writer { mut output, .. }, matcher) = both;
    output.join_crew(&trace.crew)?;
    let mut ids = 1u64..;
    messages::pair(trace, matcher.join_crew()?, |message| {
        write_flow(&mut output.block, trace, ids.next().unwrap_or_default(), message);
        output.pass_on()
    })?;
    put!(&mut output.block, "\n]}\n");
    output.finish()?;
    drafts.commit()
}

fn write_head(trace: &Trace, output: &mut Output) -> Result<()> {
    put!(&mut output.block, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    for (number, process) in trace.processes.iter().enumerate() {
        let label = json::string(&labels::process(trace, process));
        put!(&mut output.block, if number == 0 { "\n" } else { ",\n" }, r#"{"name":"process_name","ph":"M","pid":"#);
        put!(&mut output.block, process.task, r#","tid":0,"args":{"name":"#, label.as_str(), "}}");
        output.pass_on()?;
    }
    Ok(())
}

fn name_keys(name: &Name) -> String {
    let category = (!name.category.is_empty()).then(|| format!(r#","cat":{}"#, json::string(&name.category)));
    json::string(&name.text) + &category.unwrap_or_default()
}

fn write_flow(block: &mut Vec<u8>, trace: &Trace, id: u64, message: Message) {
    // An arrow is tied to the slice around its end, which a slice's own last moment is not in.
    let arrival = message.physical_receive.saturating_sub(1);
    let ends = [(message.sender, r#""s""#, message.logical_send), (message.receiver, r#""f","bp":"e""#, arrival)];
    for (thread, phase, time) in ends {
        let Thread { task, number, .. } = trace.threads[thread];
        put!(block, ",\n", r#"{"name":"message","cat":"mpi","ph":"#, phase, r#","id":"#, id, r#","ts":"#);
        put!(block, timestamp(trace, time), r#","pid":"#, task, r#","tid":"#, number);
        put!(block, r#","args":{"bytes":"#, message.bytes, r#","tag":"#, message.tag, "}}");
    }
}

struct Writer<'a> {
    trace: &'a Trace,
    names: Vec<String>,
    /// By process: the first tid that is not taken.
    next_track: Vec<u32>,
    output: Output,
}

struct Tracks {
    thread: Thread,
    label: String,
    /// The pid and tid keys of the thread's own track, and of each of its lanes.
    own: String,
    lanes: Vec<String>,
    /// For the end of the open call.
    amounts: Vec<(&'static str, u64)>,
}

impl Writer<'_> {
    fn new_track(&mut self, task: u32, tid: u32, label: &str) -> String {
        let track = format!(r#","pid":{task},"tid":{tid}"#);
        put!(&mut self.output.block, ",\n", r#"{"name":"thread_name","ph":"M""#, track.as_str());
        put!(&mut self.output.block, r#","args":{"name":"#, json::string(label).as_str(), "}}");
        track
    }

    fn lane<'a>(&mut self, tracks: &'a mut Tracks, lane: u32) -> &'a str {
        while tracks.lanes.len() <= lane as usize {
            let Thread { process, task, .. } = tracks.thread;
            let label = format!("{}, overlapping {}", tracks.label, tracks.lanes.len() + 1);
            tracks.lanes.push(self.new_track(task, self.next_track[process], &label));
            self.next_track[process] += 1;
        }
        &tracks.lanes[lane as usize]
    }

    /// Writes an event up to where further keys may follow.
    #[inline(always)]
    fn open(&mut self, name: NameId, phase: Phase, time: u64, track: &str) -> &mut Vec<u8> {
        let (block, name) = (&mut self.output.block, self.names[name as usize].as_str());
        put!(
            block,
            ",\n{\"name\":",
            name,
            r#","ph":""#,
            phase.letter(),
            r#"","ts":"#,
            timestamp(self.trace, time),
            track
        );
        block
    }

    fn write_event(&mut self, tracks: &mut Tracks, event: &Event) {
        let (trace, time, own) = (self.trace, event.time, tracks.own.as_str());
        let mut extra = None;
        match event.what {
            What::Begin(name) => _ = self.open(name, Phase::Begin, time, own),
            What::End(name, closing) if closing != Closing::Complete => {
                self.open(name, Phase::End, time, own);
                extra = closing.is_repair().then(|| ("repaired", json!(closing)));
            }
            What::Complete { name, duration } => {
                put!(self.open(name, Phase::Complete, time, own), r#","dur":"#, Microseconds(duration as i64));
            }
            What::Overlap { name, duration, lane } => {
                let track = self.lane(tracks, lane);
                put!(self.open(name, Phase::Complete, time, track), r#","dur":"#, Microseconds(duration as i64));
            }
            // The tracks have their names already.
            What::Point { name, phase: Phase::Metadata, .. }
                if label(&trace.names[name as usize].text, event.arguments.as_ref()).is_some() =>
            {
                return;
            }
            What::Point { name, phase, scope, id } => {
                let block = self.open(name, phase, time, own);
                match phase {
                    Phase::Instant => put!(block, r#","s":""#, scope.letter(), "\""),
                    Phase::FlowEnd => put!(block, r#","bp":"e""#),
                    _ => {}
                }
                if let Some(id) = id {
                    write_id(block, trace, id, &trace.names[name as usize]);
                }
            }
            What::StrayEnd(name) | What::OrphanEnd(name) => {
                put!(self.open(name, Phase::Instant, time, own), r#","s":"t""#);
                extra = Some(("repaired", "end without a begin".into()));
            }
            // Viewers take only numbers for a counter.
            What::Counter(name, value) => {
                self.open(name, if value.is_finite() { Phase::Counter } else { Phase::Instant }, time, own);
                extra = Some(("value", json::float(value)));
            }
            other => return tracks.amounts.extend(amounts(other)),
        }
        if let What::Begin(name) = event.what
            && let name = &self.trace.names[name as usize]
            && name.is_io()
        {
            extra = Some(("path", name.path.as_str().into()));
        }
        let has_amounts = !tracks.amounts.is_empty() && matches!(event.what, What::End(..));
        if event.arguments.is_some() || extra.is_some() || has_amounts {
            let mut arguments: Map<_, _> = json::object(event.arguments.as_ref());
            arguments.extend(extra.map(|(key, value)| (key.into(), value)));
            if has_amounts {
                arguments.extend(tracks.amounts.drain(..).map(|(key, amount)| (key.into(), amount.into())));
            }
            put!(&mut self.output.block, r#","args":"#, Value::from(arguments).to_string().as_str());
        }
        put!(&mut self.output.block, "}");
    }
}

/// Viewers pair events by category and id, and need both. They keep a large number exact only as text.
fn write_id(block: &mut Vec<u8>, trace: &Trace, id: Id, name: &Name) {
    let id = if let Id::Number(number) = id { format!("{number:#x}").into() } else { json::id(trace, id) };
    put!(block, r#","id":"#, id.to_string().as_str(), if name.category.is_empty() { r#","cat":"kymo""# } else { "" });
}

impl Consumer for Writer<'_> {
    type State = Tracks;
    const WANTS_ARGUMENTS: bool = true;

    fn enter(&mut self, thread: &Thread) -> Result<Tracks> {
        let label = labels::thread(self.trace, thread);
        Ok(Tracks {
            thread: *thread,
            own: self.new_track(thread.task, thread.number, &label),
            label,
            lanes: Vec::new(),
            amounts: Vec::new(),
        })
    }

    fn batch(&mut self, tracks: &mut Tracks, events: &[Event]) -> Result<()> {
        events.iter().try_for_each(|event| {
            self.write_event(tracks, event);
            self.output.pass_on()
        })
    }
}
