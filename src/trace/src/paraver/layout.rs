//! The model of the machine. As in Extrae, each thread has a CPU of its own. Everything counts from 1.

use indexmap::IndexMap;

use crate::Trace;

pub struct Layout {
    pub nodes: Vec<Node>,
    /// At least one, also for an empty trace.
    pub tasks: Vec<Task>,
    /// In the order of [`Trace::threads`].
    pub places: Vec<Place>,
}

pub struct Node {
    pub host: String,
    pub cpus: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Task {
    /// At least 1, also for a rank that left no trace.
    pub threads: u32,
    pub node: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Place {
    pub task: u32,
    pub thread: u32,
    pub cpu: u32,
    /// Its place in [`super::Records::objects`].
    pub object: usize,
}

impl Layout {
    pub fn of(trace: &Trace) -> Self {
        let mut cpus = IndexMap::<&str, u32>::new();
        let mut places = vec![Place::default(); trace.threads.len()];
        let (mut tasks, mut objects) = (Vec::new(), 0);
        for task in 0..trace.tasks().max(1) {
            let (host, threads) = match trace.process_of_task(task) {
                Some(process) => (process.host.as_str(), process.threads.clone()),
                None => ("", 0..0),
            };
            let entry = cpus.entry(if host.is_empty() { "unknown" } else { host });
            let layout = Task { threads: threads.len().max(1) as u32, node: entry.index() as u32 + 1 };
            let on_node = entry.or_default();
            for (thread, place) in (1..).zip(&mut places[threads]) {
                *place =
                    Place { task: task + 1, thread, cpu: *on_node + thread, object: objects + thread as usize - 1 };
            }
            *on_node += layout.threads;
            objects += layout.threads as usize;
            tasks.push(layout);
        }
        let before: Vec<u32> = cpus.values().scan(0, |sum, cpus| Some(std::mem::replace(sum, *sum + cpus))).collect();
        for place in &mut places {
            let numbered = place.cpu + before[tasks[place.task as usize - 1].node as usize - 1];
            place.cpu = trace.paraver().map_or(numbered, |records| records.first_cpu(place.object));
        }
        Self { nodes: cpus.into_iter().map(|(host, cpus)| Node { host: host.into(), cpus }).collect(), tasks, places }
    }
}
