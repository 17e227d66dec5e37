//! What each name means to the diagnosis.

use kymo_format::site::openmp::Construct;
use kymo_trace::{Name, NameId, Trace};

use super::cues::{FINALIZE, INIT};
use super::results::{NO_REGION, PAUSED};
use super::script::Class;
use crate::call_paths::namesakes;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Work,
    Mpi(Class),
    /// An MPI call that only starts an operation.
    Immediate,
    /// It starts or ends MPI, as a collective of this series.
    Edge(u32),
    ForkJoin,
    Parallel,
    Barrier,
}

fn role(name: &Name) -> Role {
    let call = name.text.strip_prefix("MPI_").filter(|_| name.is_mpi());
    match (call, name.construct()) {
        (Some("Init" | "Init_thread"), _) => Role::Edge(INIT),
        (Some("Finalize"), _) => Role::Edge(FINALIZE),
        (Some("Wait" | "Waitall" | "Waitany" | "Waitsome"), _) => Role::Mpi(Class::Wait),
        (Some("Test" | "Testall" | "Testany" | "Testsome"), _) => Role::Mpi(Class::Poll),
        (Some("Probe" | "Iprobe" | "Mprobe" | "Improbe"), _) => Role::Mpi(Class::Poll),
        (Some(call), _) if call.starts_with('I') || call.starts_with("Start") => Role::Immediate,
        (Some(_), _) => Role::Mpi(Class::Plain),
        (_, Some(Construct::ForkJoin)) => Role::ForkJoin,
        (_, Some(Construct::Parallel)) => Role::Parallel,
        (_, Some(Construct::Barrier)) => Role::Barrier,
        _ => Role::Work,
    }
}

/// A region is the first name with its text, or one of two that follow the trace's names.
pub struct Roles<'a> {
    names: &'a [Name],
    /// By name, each with its region.
    pub list: Vec<(Role, NameId)>,
    pub outside: NameId,
    pub paused: NameId,
}

impl<'a> Roles<'a> {
    pub fn of(trace: &'a Trace) -> Self {
        let (names, outside) = (&trace.names, trace.names.len() as NameId);
        let list = names.iter().map(role).zip(namesakes(names.iter().map(|name| &name.text))).collect();
        Self { names, list, outside, paused: outside + 1 }
    }

    pub fn regions(&self) -> usize {
        self.names.len() + 2
    }

    pub fn has(&self, wanted: impl Fn(Role) -> bool) -> bool {
        self.list.iter().any(|&(role, _)| wanted(role))
    }

    /// Whether the time in it is nothing that a program could share out.
    pub fn is_overhead(&self, region: NameId) -> bool {
        region == self.paused || matches!(self.list.get(region as usize), Some((Role::Edge(_), _)))
    }

    pub fn text(&self, region: NameId) -> &'a str {
        let other = if region == self.paused { PAUSED } else { NO_REGION };
        self.names.get(region as usize).map_or(other, |name| &name.text)
    }
}
