//! A part of a trace for a report. Unlike a cut it keeps the ranks' numbers, and knows the trace that it is a part of.

use std::collections::HashMap;
use std::sync::Arc;

use super::selection::{Selection, Window};
use super::wrap::{Edit, Editor, Wrapper};
use crate::{Event, Result, Thread, Trace};

struct Unchanged;

impl Edit for Unchanged {
    fn editor<'a>(&'a self, _: &'a Trace, _: &Thread) -> Box<dyn Editor + 'a> {
        Box::new(Self)
    }
}

impl Editor for Unchanged {
    fn batch(&mut self, events: &[Event], out: &mut Vec<Event>) -> Result<()> {
        out.extend_from_slice(events);
        Ok(())
    }
}

impl Trace {
    /// Its times start at 0, as those of a cut do.
    pub fn narrowed(self, selection: &Selection) -> Result<Self> {
        let mut part = self.clone();
        if selection.window != (Window { from: 0, to: self.duration }) {
            part = part.cut_and_number(&Selection { ranks: None, ..selection.clone() }, false)?;
        }
        if selection.ranks.is_some() {
            part = part.with_tasks_of(selection)?;
        }
        Ok(Self { whole: Some(Arc::new((self, selection.clone()))), ..part })
    }

    /// The trace that this was narrowed from, and to which part; or else itself.
    pub fn whole(&self) -> (&Self, Option<&Selection>) {
        self.whole.as_deref().map_or((self, None), |(whole, selection)| (whole, Some(selection)))
    }

    fn with_tasks_of(self, selection: &Selection) -> Result<Self> {
        let original = Arc::new(self);
        let mut wrapper = Wrapper::new(original.clone(), Arc::new(Unchanged));
        let (mut processes, mut threads) = (HashMap::new(), HashMap::new());
        for (source, process) in original.processes.iter().enumerate() {
            if selection.task(process.task).is_some() {
                processes.insert(source, wrapper.trace.processes.len());
                threads.extend(process.threads.clone().zip(wrapper.trace.threads.len()..));
                wrapper.add(source, process.clone(), original.threads[process.threads.clone()].to_vec());
            }
        }
        if processes.is_empty() {
            return Err(original.refusal("none of these ranks has left a trace"));
        }
        let mut part = Self { is_excerpt: true, duration: original.duration, ..wrapper.trace };
        part.keep_samples(&original, None, [&processes, &threads]).map(|()| part)
    }
}
