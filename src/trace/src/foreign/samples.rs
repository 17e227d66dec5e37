//! Samples as instants, for the outputs that know only events.

use rmpv::Value;

use super::Importer;
use crate::given::Key;
use crate::loose::LooseEvent;
use crate::samples::{Batch, Sample, SampledThread, UNKNOWN};
use crate::{At, Format, Given, Identity, Phase, Result, Trace};

const CATEGORY: &str = "sample";

/// The id that perf's text gave, if it gave one, or else the kernel's.
fn key(identity: Option<&Identity>, kernel: u32) -> Key {
    match identity.and_then(|identity| identity.given.as_ref()) {
        None => Key::Number(kernel.into()),
        Some(Given::Number(number)) => Key::Number(*number),
        Some(_) => Key::Nothing,
    }
}

fn packed(pairs: impl IntoIterator<Item = (&'static str, Value)>) -> Vec<u8> {
    crate::arguments::packed(&Value::Map(pairs.into_iter().map(|(key, value)| (key.into(), value)).collect()))
}

impl Trace {
    /// For a trace that has only samples: one in which each is an instant named after its innermost function.
    pub fn samples_as_instants(&self) -> Result<Self> {
        let mut importer = Importer::new(self.format, self.files.clone(), self.progress.clone())?;
        self.read_samples(|batch| {
            batch.samples.iter().try_for_each(|sample| self.import(sample, batch, &mut importer)).at(&self.path)
        })?;
        let mut trace = importer.finish(false)?;
        if self.format == Format::PerfScript {
            // Both have their threads in the order of their ids.
            trace.thread_identities.clone_from(&self.thread_identities);
        }
        Ok(Self { path: self.path.clone(), ..trace })
    }

    fn import(&self, sample: &Sample, batch: &Batch, importer: &mut Importer) -> std::result::Result<(), String> {
        let frames = || batch.stack(sample.stack).iter().map(|&frame| &self.samples.frames[frame as usize]);
        let stack: Vec<_> = frames().rev().map(|frame| frame.name()).collect();
        let mut arguments = vec![
            ("event", self.samples.events[sample.event as usize].name.as_str().into()),
            ("weight", sample.weight.into()),
            ("command", self.samples.commands[sample.command as usize].as_str().into()),
            ("stack", stack.join(";").into()),
        ];
        if let Some(frame) = frames().next() {
            arguments.extend((!frame.module.is_empty()).then(|| ("module", frame.module.as_str().into())));
            if let Some((file, line)) = &frame.location {
                arguments.push(("file", file.as_str().into()));
                arguments.extend((*line > 0).then(|| ("line", (*line).into())));
            }
        }
        let name = importer.name(stack.last().unwrap_or(&UNKNOWN), CATEGORY)?;
        let SampledThread { process, thread, pid, tid } = self.samples.threads[sample.thread as usize];
        let place = (
            key(process.map(|process| &self.processes[process].identity), pid),
            key(thread.map(|thread| &self.thread_identities[thread]), tid),
        );
        let time = Importer::time(i128::from(self.origin) + i128::from(sample.time))?;
        importer.add(place, LooseEvent::new(time, name, Phase::Instant), &packed(arguments))
    }
}
