//! DASF's event database. It has no place for messages, categories or source locations.

use std::borrow::Cow;
use std::path::Path;

use kymo_format::dasf::{self, ArgumentMap, Id};
use kymo_format::general::Value;
use kymo_trace::arguments::Arguments;
use kymo_trace::{At, Closing, Consumer, Event, Given, Identity, Phase, Result, Scope, Thread, Trace, What};

use crate::draft::Drafts;
use crate::labels;
use crate::labels::amounts;
use crate::output::Output;

/// DASF's default, which its reader assumes.
const PREFIX_BYTES: usize = 8;

pub fn write(trace: &Trace, path: &Path) -> Result<()> {
    let mut drafts = Drafts::new(trace);
    let mut writer =
        Writer { trace, path, body: Vec::new(), output: Output::to_shared_file(trace, &mut drafts, path)? };
    trace.read_share(&mut writer)?;
    writer.output.join_crew(&trace.crew)?;
    writer.output.finish()?;
    drafts.commit()
}

struct Writer<'a> {
    trace: &'a Trace,
    path: &'a Path,
    body: Vec<u8>,
    output: Output,
}

/// The id that the program gave, or else one that no given id among its siblings is.
fn id<'a>(identity: &'a Identity, number: u32, noun: &str, is_taken: bool) -> Id<'a> {
    match &identity.given {
        None if is_taken => Id::Text(format!("{noun} {number}").into()),
        None => Id::Number(number.into()),
        Some(Given::Number(number)) => Id::Number(*number),
        Some(Given::Text(text)) => Id::Text(text.into()),
        Some(Given::Nothing) => Id::Nil,
    }
}

fn borrowed<'a>(id: &'a Id<'_>) -> Id<'a> {
    match id {
        Id::Text(text) => Id::Text(Cow::Borrowed(text)),
        Id::Number(number) => Id::Number(*number),
        Id::Nil => Id::Nil,
    }
}

impl<'a> Consumer for Writer<'a> {
    /// The ids of the process and the thread, and the arguments for the end of the open call.
    type State = ([Id<'a>; 2], ArgumentMap);
    const WANTS_ARGUMENTS: bool = true;

    fn enter(&mut self, thread: &Thread) -> Result<Self::State> {
        let (trace, process) = (self.trace, &self.trace.processes[thread.process]);
        // Those with given ids come last.
        let takes = |last_first: &mut dyn Iterator<Item = &Identity>, number: u32| {
            last_first.map_while(|identity| identity.given.as_ref()).any(|id| *id == Given::Number(number.into()))
        };
        let own = &trace.thread_identities[thread.index];
        let task_is_taken = process.identity.given.is_none()
            && takes(&mut trace.processes.iter().rev().map(|process| &process.identity), thread.task);
        let number_is_taken = own.given.is_none()
            && takes(&mut trace.thread_identities[process.threads.clone()].iter().rev(), thread.number);
        let ids = [
            id(&process.identity, thread.task, "process", task_is_taken),
            id(own, thread.number, "thread", number_is_taken),
        ];
        Ok((ids, ArgumentMap::new()))
    }

    fn batch(&mut self, ([process, thread], call): &mut Self::State, events: &[Event]) -> Result<()> {
        for event in events {
            let (mut scope, mut id, mut duration_ns, mut value) = (Scope::Thread, None, 0, 0.0);
            let (name, phase) = match event.what {
                What::Begin(name) => (name, Phase::Begin),
                What::End(name, closing) if closing != Closing::Complete => (name, Phase::End),
                What::StrayEnd(name) | What::OrphanEnd(name) => (name, Phase::Instant),
                What::Complete { name, duration } | What::Overlap { name, duration, .. } => {
                    duration_ns = duration;
                    (name, Phase::Complete)
                }
                What::Counter(name, reading) => {
                    value = reading;
                    (name, Phase::Counter)
                }
                What::Point { name, phase, scope: own_scope, id: own_id } => {
                    scope = own_scope;
                    // DASF's ids are numbers, so one that is text gets one from the top of the range.
                    id = own_id.map(|id| match id {
                        kymo_trace::Id::Number(number) => number,
                        kymo_trace::Id::Name(name) => !u64::from(name),
                    });
                    (name, phase)
                }
                other => {
                    for (key, amount) in amounts(other) {
                        call.push(key.as_bytes(), &Value::Integer(amount.try_into().unwrap_or(i64::MAX)));
                    }
                    continue;
                }
            };
            let repair = match event.what {
                What::End(_, closing) => labels::repair(closing),
                What::StrayEnd(_) | What::OrphanEnd(_) => Some("end without a begin".into()),
                _ => None,
            };
            let has_amounts = phase == Phase::End && !call.bytes().is_empty();
            if let Some(repair) = repair.as_ref().filter(|_| has_amounts) {
                call.push(b"repaired", &Value::Text(repair.as_bytes().into()));
            }
            let marked = repair.map(|repair| Arguments::with(event.arguments.as_ref(), "repaired", &repair));
            let own = marked.as_ref().or(event.arguments.as_ref()).map_or(&[][..], Arguments::packed);
            let record = dasf::Event {
                name: self.trace.names[name as usize].text.as_str().into(),
                phase,
                scope,
                id,
                time_ns: self.trace.origin.saturating_add_unsigned(event.time),
                duration_ns,
                value,
                process: borrowed(process),
                thread: borrowed(thread),
                arguments: if has_amounts { call.bytes() } else { own }.into(),
            };
            self.body.clear();
            record.encode(&mut self.body);
            if has_amounts {
                call.clear();
            }
            dasf::frame(&self.body, PREFIX_BYTES, &mut self.output.block).at(self.path)?;
            self.output.pass_on()?;
        }
        Ok(())
    }
}
