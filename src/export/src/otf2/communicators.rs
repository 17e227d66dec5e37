//! The communicators as OTF2 has them: groups of the trace's own tasks, and peers by their rank in those.

use foldhash::HashMap;
use indexmap::IndexSet;
use kymo_format::members::Members;
use kymo_trace::Trace;

pub struct Communicators {
    /// Without members from other jobs.
    pub groups: IndexSet<Members>,
    /// Those of the trace, each with its group and its remote one. A last one of all tasks is added if it is needed.
    pub list: Vec<(usize, Option<usize>)>,
    own: usize,
    tasks: u32,
}

impl Communicators {
    pub fn of(trace: &Trace) -> Self {
        let (mut groups, mut known, tasks) = (IndexSet::new(), HashMap::default(), trace.tasks());
        let mut list = Vec::new();
        for communicator in &trace.communicators {
            let [own, remote] = [Some(&communicator.members), communicator.remote.as_ref()].map(|members| {
                let present = |members: &Members| members.iter().filter(|&task| (task as u32) < tasks).collect();
                members.map(|members| *known.entry(members).or_insert_with(|| groups.insert_full(present(members)).0))
            });
            list.extend(own.map(|own| (own, remote)));
        }
        Self { groups, own: list.len(), list, tasks }
    }

    /// Which side of the communicator the task is on, and its rank there.
    pub fn place(&self, communicator: u32, task: u32) -> Option<(bool, u32)> {
        let &(own, remote) = self.list.get(communicator as usize)?;
        [(false, Some(own)), (true, remote)]
            .into_iter()
            .find_map(|(side, group)| Some((side, self.groups[group?].position(task as i32)?)))
    }

    /// A communicator for a message, and the ranks of its two tasks. A `.prv` names none, so it gets the world.
    pub fn route(&mut self, communicator: Option<u32>, tasks: [u32; 2]) -> (u32, [u32; 2]) {
        let communicator = communicator.unwrap_or(0);
        if let [Some((_, sender)), Some((_, receiver))] = tasks.map(|task| self.place(communicator, task)) {
            return (communicator, [sender, receiver]);
        }
        if self.list.len() == self.own {
            self.list.push((self.groups.insert_full(Members::world(self.tasks)).0, None));
        }
        (self.own as u32, tasks)
    }
}
