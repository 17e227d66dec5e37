//! A process's samples, with the stacks and the symbols that they need.

use std::collections::{HashMap, HashSet};

use kymo_format::record::Record;
use kymo_format::samples::{NO_STACK, Samples, Stacks, Taken};
use kymo_format::site::Site;
use kymo_trace::samples::SampledThread;
use kymo_trace::{Result, Trace};

const PER_RECORD: usize = 4096;

struct Writer<'a, F> {
    trace: &'a Trace,
    write: F,
    /// Stacks keep the trace's ids.
    stacks: HashSet<u32>,
    sites: HashSet<&'a Site>,
    modules: HashMap<(&'a str, &'a str), u32>,
    /// Of the thread with this id and tid.
    waiting: ((u32, u32), Vec<Taken>),
}

impl<F: FnMut(Record<'_>) -> Result<()>> Writer<'_, F> {
    fn define(&mut self, mut stack: u32, new: &mut Stacks) -> Result<()> {
        let first = new.stacks.len();
        while stack != NO_STACK
            && self.stacks.insert(stack)
            && let Some((callers, symbol)) = self.trace.samples.stacks.parts(stack)
        {
            let (site, next) = (&symbol.site, self.modules.len() as u32 + 1);
            let module = *self.modules.entry((&site.module, &site.build_id)).or_insert_with(|| {
                new.modules.push((next, site.module.clone(), site.build_id.clone()));
                next
            });
            new.stacks.push((stack, callers, module, site.address));
            if self.sites.insert(site) {
                (self.write)(Record::Symbol(symbol.clone()))?;
            }
            stack = callers;
        }
        new.stacks[first..].reverse();
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let (((thread, tid), taken), mut new) = (std::mem::take(&mut self.waiting), Stacks::default());
        if taken.is_empty() {
            return Ok(());
        }
        taken.iter().try_for_each(|taken| self.define(taken.stack, &mut new))?;
        (self.write)(Record::Stacks(new))?;
        (self.write)(Record::Samples(Samples::new(thread, tid, 0, taken)))
    }
}

pub fn write(trace: &Trace, process: usize, write: impl FnMut(Record<'_>) -> Result<()>) -> Result<()> {
    let (stacks, sites, modules, waiting) = Default::default();
    let mut writer = Writer { trace, write, stacks, sites, modules, waiting };
    trace.read_recorded_samples(process, |&SampledThread { thread, tid, .. }, taken| {
        // Threads are defined in their order.
        let ids = (thread.map_or(0, |thread| trace.threads[thread].number + 1), tid);
        if writer.waiting.0 != ids || writer.waiting.1.len() >= PER_RECORD {
            writer.flush()?;
        }
        writer.waiting.0 = ids;
        writer.waiting.1.push(taken);
        Ok(())
    })?;
    writer.flush()
}
