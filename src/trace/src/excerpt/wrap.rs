//! A trace whose events are another's, edited thread by thread as they are read.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::consumer::{Part, Reading};
use crate::{Event, Process, Result, Thread, Trace};

/// Makes a fresh editor for each reading of a thread.
pub(super) trait Edit: Send + Sync + 'static {
    /// `thread` is the original's.
    fn editor<'a>(&'a self, original: &'a Trace, thread: &Thread) -> Box<dyn Editor + 'a>;
}

pub(super) trait Editor {
    fn batch(&mut self, events: &[Event], out: &mut Vec<Event>) -> Result<()>;
    fn finish(&mut self, _out: &mut Vec<Event>) {}
}

/// Builds the new trace, process by process.
pub(super) struct Wrapper {
    pub trace: Trace,
    original: Arc<Trace>,
    edit: Arc<dyn Edit>,
}

impl Wrapper {
    /// It starts with all that the original says of the run as a whole.
    pub fn new(original: Arc<Trace>, edit: Arc<dyn Edit>) -> Self {
        let trace = Trace {
            run: original.run.clone(),
            measurement: original.measurement.clone(),
            alignment: original.alignment.clone(),
            files: original.files.clone(),
            origin: original.origin,
            ranks: original.ranks,
            is_excerpt: original.is_excerpt,
            names: original.names.clone(),
            communicators: original.communicators.clone(),
            unreadable: original.unreadable.clone(),
            path: original.path.clone(),
            crew: original.crew.clone(),
            ..Trace::empty(original.format, original.scratch.clone(), original.progress.clone())
        };
        Self { trace, original, edit }
    }

    /// Processes must come by task. `threads` are some of those of the original's process `source`, with new times.
    pub fn add(&mut self, source: usize, process: Process, threads: Vec<Thread>) {
        let trace = &mut self.trace;
        let (first, task, mut places) = (trace.threads.len(), process.task, HashMap::new());
        for (number, thread) in (0..).zip(threads) {
            let index = trace.threads.len();
            places.insert(thread.index, index);
            trace.thread_identities.push(self.original.thread_identities[thread.index].clone());
            trace.thread_affinities.push(self.original.thread_affinities[thread.index].clone());
            trace.threads.push(Thread { index, process: trace.processes.len(), task, number, ..thread });
            trace.duration = trace.duration.max(thread.end);
        }
        trace.duration = trace.duration.max(process.end);
        trace.processes.push(Process { threads: first..trace.threads.len(), ..process });
        trace.parts.push(Arc::new(Edited { original: self.original.clone(), edit: self.edit.clone(), source, places }));
    }
}

/// Totals that were summed past the size budget hold for the original's times and ranks only.
pub(super) fn drop_totals(process: &mut Process, is_timeline_short: bool) {
    if process.totals.take().is_some() && is_timeline_short {
        process.notes.push("max_size was reached, so the timeline stops early".into());
        process.recording_failed = true;
    }
}

struct Edited {
    original: Arc<Trace>,
    edit: Arc<dyn Edit>,
    source: usize,
    /// The new index of each thread that stays, by its old one.
    places: HashMap<usize, usize>,
}

impl Part for Edited {
    fn steps(&self) -> u64 {
        self.original.parts[self.source].steps()
    }

    fn read(&self, _: &Process, reading: &mut Reading<'_>) -> Result<()> {
        let (original, trace, wants_arguments) = (&*self.original, reading.trace, reading.wants_arguments);
        let (mut editors, mut out) = (HashMap::new(), Vec::new());
        let deliver = &mut |thread: &Thread, batch: Option<&[Event]>| {
            let Some(&place) = self.places.get(&thread.index) else { return Ok(()) };
            let mut editor = match editors.entry(place) {
                Entry::Occupied(editor) => editor,
                Entry::Vacant(free) => free.insert_entry(self.edit.editor(original, thread)),
            };
            out.clear();
            match batch {
                Some(events) => editor.get_mut().batch(events, &mut out)?,
                None => editor.remove().finish(&mut out),
            }
            if !out.is_empty() {
                (reading.deliver)(&trace.threads[place], Some(&out))?;
            }
            if batch.is_none() { (reading.deliver)(&trace.threads[place], None) } else { Ok(()) }
        };
        let mut inner =
            Reading { trace: original, wants_arguments, wants_messages: true, deliver, spare: Default::default() };
        original.parts[self.source].read(&original.processes[self.source], &mut inner)?;
        trace.met_unknown_name.fetch_or(original.met_unknown_name.load(Relaxed), Relaxed);
        Ok(())
    }
}
