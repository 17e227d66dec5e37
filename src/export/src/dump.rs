//! Every event as a line of JSON, thread by thread.

use std::io::Write;
use std::path::Path;

use kymo_format::site::Symbol;
use kymo_trace::{Closing, Consumer, Event, Name, NameId, Peer, Phase, Result, Thread, Trace, Transfer, What};
use serde_json::{Map, Value, json};

use crate::json;
use crate::labels::amounts;
use crate::output::Output;
use crate::text::put;

/// `with_marks` adds the recorder's own: pauses, stalls, gaps and refused names.
pub fn write(trace: &Trace, with_marks: bool, stream: impl Write + Send + 'static, name: &Path) -> Result<()> {
    let names = trace.names.iter().map(name_keys).collect();
    let mut dumper = Dumper { trace, names, with_marks, output: Output::to_stream(stream, name)? };
    trace.read(&mut dumper)?;
    dumper.output.finish()
}

/// The value of the key `name`, and the other keys that the name decides.
fn name_keys(name: &Name) -> String {
    let mut keys = json::string(&name.text);
    if !name.category.is_empty() && !name.is_mpi() {
        keys += &format!(r#","category":{}"#, json::string(&name.category));
    }
    if let Some(Symbol { site, function, file, line, .. }) = name.symbol.as_ref().filter(|_| name.is_mpi()) {
        let caller =
            json!({"function": function, "file": file, "line": line, "module": site.module, "address": site.address});
        keys += &format!(r#","caller":{caller}"#);
    }
    if name.is_io() {
        keys += &format!(r#","path":{}"#, json::string(&name.path));
    }
    if let Some((file, line)) = &name.location {
        keys += &format!(r#","file":{},"line":{line}"#, json::string(file));
    }
    keys
}

struct Dumper<'a> {
    trace: &'a Trace,
    names: Vec<String>,
    with_marks: bool,
    output: Output,
}

struct Lines {
    /// The keys that all of the thread's lines share.
    place: String,
    origin: i64,
    /// A begin waits here for the details that follow it.
    begin: Option<(NameId, u64)>,
    /// Those of the next line.
    arguments: Map<String, Value>,
}

impl Lines {
    fn add_transfer(&mut self, key: &str, transfer: Transfer) {
        let message =
            json!({"peer": transfer.route.map(|(_, rank)| rank), "tag": transfer.tag, "bytes": transfer.bytes});
        if let Value::Array(messages) = self.arguments.entry(key).or_insert_with(|| json!([])) {
            messages.push(message);
        }
    }

    /// Returns whether the event is a detail of the open call, which it then keeps.
    fn keep_detail(&mut self, what: What) -> bool {
        match what {
            What::Peer(Peer::Rank(rank)) => _ = self.arguments.insert("peer".into(), rank.into()),
            What::Send(transfer) if !transfer.paused => self.add_transfer("sent", transfer),
            What::Receive(transfer) if !transfer.paused => self.add_transfer("received", transfer),
            What::Collective(call) => self.arguments.extend([
                ("communicator".into(), json!(call.communicator)),
                ("bytes_sent".into(), call.sent.into()),
                ("bytes_received".into(), call.received.into()),
                ("root".into(), call.is_root.into()),
            ]),
            What::Repeated(_) | What::Moved(_) => {
                self.arguments.extend(amounts(what).map(|(key, amount)| (key.into(), amount.into())));
            }
            What::Peer(_) | What::Send(_) | What::Receive(_) => {}
            _ => return false,
        }
        true
    }

    /// `more` are further keys, each after a comma.
    fn write(&mut self, block: &mut Vec<u8>, name: &str, phase: Phase, time: u64, more: &str) {
        put!(block, r#"{"name":"#, name, r#","phase":""#, phase.letter(), r#"","time_ns":"#);
        put!(block, self.origin.saturating_add_unsigned(time), self.place.as_str(), more);
        if !self.arguments.is_empty() {
            put!(block, r#","args":"#, Value::from(std::mem::take(&mut self.arguments)).to_string().as_str());
        }
        put!(block, "}\n");
    }
}

impl Dumper<'_> {
    fn dump(&mut self, lines: &mut Lines, event: &Event) {
        let (block, text) = (&mut self.output.block, |name: NameId| self.names[name as usize].as_str());
        if let Some((name, time)) = lines.begin.take() {
            lines.write(block, text(name), Phase::Begin, time, "");
        }
        if event.arguments.is_some() {
            lines.arguments.extend(json::object(event.arguments.as_ref()));
        }
        let mark = |name, more: &str| (name, Phase::Instant, format!(r#","scope":"t"{more}"#));
        let (name, phase, more) = match event.what {
            What::Begin(name) => return lines.begin = Some((name, event.time)),
            What::End(name, Closing::Recorded) => (text(name), Phase::End, String::new()),
            What::End(name, closing) if closing.is_repair() => {
                (text(name), Phase::End, format!(r#","repaired":{}"#, json!(closing)))
            }
            What::Complete { name, duration } | What::Overlap { name, duration, .. } => {
                (text(name), Phase::Complete, format!(r#","duration_ns":{duration}"#))
            }
            What::Point { name, phase, scope, id } => {
                let scope = (phase == Phase::Instant).then(|| format!(r#","scope":"{}""#, scope.letter()));
                let id = id.map(|id| format!(r#","id":{}"#, json::id(self.trace, id)));
                (text(name), phase, scope.into_iter().chain(id).collect())
            }
            What::Counter(name, value) => {
                lines.arguments.insert("value".into(), json::float(value));
                (text(name), Phase::Counter, String::new())
            }
            What::StrayEnd(name) => mark(text(name), r#","repaired":"stray_end""#),
            What::OrphanEnd(name) => mark(text(name), r#","repaired":"lost_begin""#),
            What::Pause if self.with_marks => mark(r#""kymo:pause""#, ""),
            What::Resume if self.with_marks => mark(r#""kymo:resume""#, ""),
            What::Gap if self.with_marks => mark(r#""kymo:gap""#, ""),
            What::BadName if self.with_marks => mark(r#""kymo:bad_name""#, ""),
            What::Stall(waited) if self.with_marks => {
                lines.arguments.insert("waited_ns".into(), waited.into());
                mark(r#""kymo:stall""#, "")
            }
            _ => return,
        };
        lines.write(block, name, phase, event.time, &more);
    }
}

impl Consumer for Dumper<'_> {
    type State = Lines;
    const WANTS_ARGUMENTS: bool = true;

    fn enter(&mut self, thread: &Thread) -> Result<Lines> {
        let mut place = format!(r#","process":{},"thread":{}"#, thread.task, thread.number);
        let identities = [&self.trace.processes[thread.process].identity, &self.trace.thread_identities[thread.index]];
        for (key, identity) in ["pid", "tid"].into_iter().zip(identities) {
            place.extend(identity.given.as_ref().map(|given| format!(r#","{key}":{}"#, json!(given))));
        }
        Ok(Lines { place, origin: self.trace.origin, begin: None, arguments: Map::new() })
    }

    fn batch(&mut self, lines: &mut Lines, events: &[Event]) -> Result<()> {
        for event in events {
            if !lines.keep_detail(event.what) {
                self.dump(lines, event);
                self.output.pass_on()?;
            }
        }
        Ok(())
    }
}
