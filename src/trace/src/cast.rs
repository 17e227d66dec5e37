//! Builds up a trace, process by process.

use std::sync::Arc;

use crate::consumer::Part;
use crate::loose::Loose;
use crate::scratch::Scratch;
use crate::timeline::Timeline;
use crate::{Affinity, Closing, Format, Identity, Process, Progress, Run, Thread, Trace};

/// A thread before it has its place in a trace.
pub struct NewThread {
    pub tid: u32,
    pub identity: Identity,
    pub affinity: Option<Affinity>,
    /// What is known of its life apart from its loose events: its start, and when its open regions close.
    pub life: Option<(u64, u64)>,
    pub closing: Closing,
    pub loose: Loose,
}

impl Trace {
    pub(crate) fn empty(format: Format, scratch: Arc<Scratch>, progress: Arc<dyn Progress>) -> Self {
        Self {
            format,
            path: Default::default(),
            records: None,
            run: Run::default(),
            measurement: None,
            alignment: None,
            other_runs: Vec::new(),
            files: Vec::new(),
            origin: 0,
            duration: 0,
            ranks: 0,
            is_excerpt: false,
            processes: Vec::new(),
            threads: Vec::new(),
            thread_identities: Vec::new(),
            thread_affinities: Vec::new(),
            names: Vec::new(),
            communicators: Vec::new(),
            samples: Default::default(),
            unreadable: Vec::new(),
            remarks: Vec::new(),
            progress,
            crew: Default::default(),
            met_unknown_name: Arc::default(),
            whole: None,
            scratch,
            parts: Vec::new(),
        }
    }

    /// Processes must come by task. `part` makes the reader of this one out of its threads' timelines.
    pub(crate) fn add_process<P: Part + 'static>(
        &mut self,
        process: Process,
        threads: Vec<NewThread>,
        part: impl FnOnce(Vec<Timeline>) -> P,
    ) {
        let first = self.threads.len();
        let mut timelines = Vec::new();
        for (number, NewThread { tid, identity, affinity, life, closing, loose }) in (0..).zip(threads) {
            let start = life.iter().chain(&loose.span).map(|(start, _)| *start).min().unwrap_or(process.start);
            let known_until = life.map_or(process.end, |(_, until)| until).max(start);
            let end = loose.span.map_or(known_until, |(_, last)| last.max(known_until));
            // A region recorded whole may reach into the future, which says nothing of the regions that are open.
            let until = if loose.points.rows() > 0 { end } else { known_until };
            let (index, task) = (self.threads.len(), process.task);
            self.threads.push(Thread { index, process: self.processes.len(), task, number, tid, start, end });
            self.thread_identities.push(identity);
            self.thread_affinities.push(affinity);
            self.duration = self.duration.max(end);
            timelines.push(Timeline { loose, until, closing });
        }
        self.duration = self.duration.max(process.end);
        self.processes.push(Process { threads: first..self.threads.len(), ..process });
        self.parts.push(Arc::new(part(timelines)));
    }
}
