//! Every event as a line of JSON, thread by thread.

use std::io::Write;
use std::path::Path;

use kymo_trace::{Closing, Consumer, Event, NameId, Peer, Result, Thread, Trace, Transfer, What};
use serde_json::{Map, Value, json};

use crate::output::Output;
use crate::text::{json_names, put};

/// `with_marks` adds the recorder's own: pauses, stalls, gaps and refused names.
pub fn write(trace: &Trace, with_marks: bool, stream: impl Write + Send + 'static, name: &Path) -> Result<()> {
    let mut dumper = Dumper { names: json_names(trace), with_marks, output: Output::to_stream(stream, name)? };
    trace.read(&mut dumper)?;
    dumper.output.finish()
}

struct Dumper {
    names: Vec<String>,
    with_marks: bool,
    output: Output,
}

struct Lines {
    /// The keys that all of the thread's lines share.
    place: String,
    /// A begin waits here for the details that follow it.
    begin: Option<(NameId, u64)>,
    details: Map<String, Value>,
}

impl Lines {
    fn add_transfer(&mut self, key: &str, transfer: Transfer) {
        let message =
            json!({"peer": transfer.route.map(|(_, rank)| rank), "tag": transfer.tag, "bytes": transfer.bytes});
        if let Value::Array(messages) = self.details.entry(key).or_insert_with(|| json!([])) {
            messages.push(message);
        }
    }

    /// Returns whether the event is a detail of the open call, which it then keeps.
    fn keep_detail(&mut self, what: What) -> bool {
        match what {
            What::Peer(Peer::Rank(rank)) => _ = self.details.insert("peer".into(), rank.into()),
            What::Send(transfer) if !transfer.paused => self.add_transfer("sent", transfer),
            What::Receive(transfer) if !transfer.paused => self.add_transfer("received", transfer),
            What::Collective(call) => self.details.extend([
                ("communicator".into(), json!(call.communicator)),
                ("bytes_sent".into(), call.sent.into()),
                ("bytes_received".into(), call.received.into()),
                ("root".into(), call.is_root.into()),
            ]),
            What::Peer(_) | What::Send(_) | What::Receive(_) => {}
            _ => return false,
        }
        true
    }

    /// Ends a begin's or an end's line, with whatever details have come since the last.
    fn close_line(&mut self, block: &mut Vec<u8>) {
        if !self.details.is_empty() {
            put!(block, r#","args":"#, Value::from(std::mem::take(&mut self.details)).to_string().as_str());
        }
        put!(block, "}\n");
    }
}

impl Dumper {
    fn dump(&mut self, lines: &mut Lines, Event { time, what }: Event) {
        let block = &mut self.output.block;
        let open = |block: &mut Vec<u8>, lines: &Lines, name: &str, phase: &str, time: u64| {
            put!(block, r#"{"name":"#, name, r#","phase":""#, phase, r#"","time_ns":"#, time, lines.place.as_str());
        };
        let text = |name: NameId| self.names[name as usize].as_str();
        if let Some((name, time)) = lines.begin.take() {
            open(block, lines, text(name), "B", time);
            lines.close_line(block);
        }
        let mut instant = |name: &str, rest: &str| {
            open(block, lines, name, "i", time);
            put!(block, r#","scope":"t""#, rest, "}\n");
        };
        match what {
            What::Instant(name) => instant(text(name), ""),
            What::StrayEnd(name) => instant(text(name), r#","repaired":"stray_end""#),
            What::OrphanEnd(name) => instant(text(name), r#","repaired":"lost_begin""#),
            What::Pause if self.with_marks => instant(r#""kymo:pause""#, ""),
            What::Resume if self.with_marks => instant(r#""kymo:resume""#, ""),
            What::Gap if self.with_marks => instant(r#""kymo:gap""#, ""),
            What::BadName if self.with_marks => instant(r#""kymo:bad_name""#, ""),
            What::Stall(waited) if self.with_marks => {
                instant(r#""kymo:stall""#, &format!(r#","args":{{"waited_ns":{waited}}}"#));
            }
            What::Begin(name) => lines.begin = Some((name, time)),
            What::End(name, closing) if closing != Closing::Complete => {
                open(block, lines, text(name), "E", time);
                if closing.is_repair() {
                    put!(block, r#","repaired":"#, json!(closing).to_string().as_str());
                }
                lines.close_line(block);
            }
            What::Complete { name, duration } | What::Overlap { name, duration, .. } => {
                open(block, lines, text(name), "X", time);
                put!(block, r#","duration_ns":"#, duration, "}\n");
            }
            What::Counter(name, value) => {
                open(block, lines, text(name), "C", time);
                let quote = if value.is_finite() { "" } else { "\"" };
                put!(block, r#","args":{"value":"#, quote, value, quote, "}}\n");
            }
            _ => {}
        }
    }
}

impl Consumer for Dumper {
    type State = Lines;

    fn enter(&mut self, thread: &Thread) -> Result<Lines> {
        let place = format!(r#","process":{},"thread":{}"#, thread.task, thread.number);
        Ok(Lines { place, begin: None, details: Map::new() })
    }

    fn batch(&mut self, lines: &mut Lines, events: &[Event]) -> Result<()> {
        for event in events {
            if !lines.keep_detail(event.what) {
                self.dump(lines, *event);
                self.output.pass_on()?;
            }
        }
        Ok(())
    }
}
