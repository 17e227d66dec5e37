//! A thread's sums as TAU's timers and user events.

use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use kymo_analysis::call_paths::{OTHER_CALLERS, namesakes, walk};
use kymo_analysis::profile::sites::place;
use kymo_analysis::words::one_line;
use kymo_format::category;
use kymo_format::site::openmp;
use kymo_format::totals::chains::{Chains, Figures};
use kymo_format::totals::{NO_RANK, Part, ThreadSums, Traffic};
use kymo_trace::{Name, NameId, Trace};

use super::Options;
use crate::report::THROTTLED;

const ROOT: &str = ".TAU application";
pub const PATH_GROUP: &str = "TAU_CALLPATH";

pub struct Sheet {
    pub thread: u32,
    /// How many threads it is the sum of.
    pub threads: u32,
    /// The root, the flat timers, the call sites, and then the call paths.
    pub timers: Vec<Timer>,
    pub user_events: Vec<UserEvent>,
}

pub struct Timer {
    /// One name, or those of a call path.
    pub path: Vec<Rc<str>>,
    pub group: String,
    pub figures: Figures,
}

pub struct UserEvent {
    pub name: String,
    pub traffic: Traffic,
}

impl UserEvent {
    pub fn mean(&self) -> f64 {
        self.traffic.bytes as f64 / self.traffic.sent as f64
    }

    /// Count, largest, smallest, mean, sum of squares.
    pub fn numbers(&self) -> String {
        let Traffic { sent, smallest, largest, squares, .. } = self.traffic;
        format!("{sent} {largest} {smallest} {} {squares}", self.mean())
    }
}

/// Shows nanoseconds exactly.
struct Microseconds(u64);

impl fmt::Display for Microseconds {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0 / 1000, self.0 % 1000) {
            (whole, 0) => write!(out, "{whole}"),
            (whole, rest) => write!(out, "{whole}.{rest:03}"),
        }
    }
}

/// Calls, calls of children, exclusive and inclusive time.
pub fn numbers(Figures { calls, subcalls, exclusive, inclusive, .. }: Figures) -> String {
    format!("{calls} {subcalls} {} {}", Microseconds(exclusive), Microseconds(inclusive))
}

impl Timer {
    fn new(name: Rc<str>, group: String, figures: Figures) -> Self {
        Self { path: vec![name], group, figures }
    }

    pub fn name(&self) -> String {
        self.path.join(" => ")
    }

    /// It spans the thread. Hatchet takes only whole numbers for it.
    fn root(ThreadSums { threads, part, .. }: &ThreadSums) -> Self {
        let mut all = Figures::default();
        part.chains.iter().for_each(|chain| all.add(&chain.figures));
        let rounded = |ns: u64| ns.saturating_add(500) / 1000 * 1000;
        let figures = Figures {
            calls: u64::from(*threads).max(1),
            subcalls: all.calls.saturating_sub(all.subcalls),
            exclusive: rounded(part.lived_ns.saturating_sub(all.exclusive)),
            inclusive: rounded(part.lived_ns.max(all.exclusive)),
            ..Figures::default()
        };
        Self::new(ROOT.into(), "TAU_DEFAULT".into(), figures)
    }
}

type Escape = fn(&str) -> String;

pub struct Labels<'a> {
    names: &'a [Name],
    /// By name.
    texts: Vec<Rc<str>>,
    namesakes: Vec<NameId>,
    escape: Escape,
}

/// The format has no quoting, so what it would take for a call path or a source position is broken up.
fn plain(text: &str) -> String {
    one_line(text).replace("=>", "=\\>").replace("[{", "[\\{")
}

fn label(name: &Name, escape: Escape) -> String {
    let text = if name.text == ROOT { format!("\\{ROOT}") } else { escape(&name.text) };
    if name.is_throttled { text + THROTTLED } else { text }
}

/// That of the timer for a name's call site. An OpenMP construct has its place in its own name.
fn site_label(name: &Name) -> Option<String> {
    let symbol = name.site().filter(|_| name.category != openmp::CATEGORY)?;
    Some(format!("[CALLSITE] {} at {}", name.text, place(symbol)))
}

impl<'a> Labels<'a> {
    pub fn of(trace: &'a Trace, escape: Escape) -> Self {
        let texts: Vec<Rc<str>> = trace.names.iter().map(|name| label(name, escape).into()).collect();
        Self { names: &trace.names, namesakes: namesakes(texts.iter()), texts, escape }
    }

    pub fn plain(trace: &'a Trace) -> Self {
        Self::of(trace, plain)
    }

    fn group(&self, name: NameId) -> &str {
        match self.names[name as usize].category.as_str() {
            _ if self.names[name as usize].is_throttled => "TAU_DISABLE",
            kymo_format::category::MPI => "MPI",
            category::IO => "TAU_IO",
            openmp::CATEGORY => "TAU_OPENMP",
            _ => "TAU_USER",
        }
    }

    pub fn sheet(&self, sums: &ThreadSums, options: Options) -> Sheet {
        let namesake = |name: NameId| self.namesakes[name as usize];
        let mut flat = BTreeMap::<NameId, Figures>::new();
        let mut sites = BTreeMap::<String, Figures>::new();
        for chain in sums.part.chains.iter().filter(|chain| !chain.figures.is_empty()) {
            flat.entry(namesake(chain.name)).or_default().add(&chain.figures.flat());
            if let Some(site) = site_label(&self.names[chain.name as usize]) {
                sites.entry((self.escape)(&site)).or_default().add(&chain.figures.flat());
            }
        }
        let flat_timer =
            |(name, figures)| Timer::new(self.texts[name as usize].clone(), self.group(name).into(), figures);
        let mut timers: Vec<_> = [Timer::root(sums)].into_iter().chain(flat.into_iter().map(flat_timer)).collect();
        timers.extend(sites.into_iter().map(|(site, figures)| Timer::new(site.into(), "TAU_CALLSITE".into(), figures)));
        if options.longest > 1 {
            let mut paths = Chains::new(options.longest, usize::MAX);
            paths.absorb(&sums.part.chains, namesake);
            walk(&paths.list(), |path, chain| {
                // TAU counts the root among a chain's timers.
                let root = (path.len() < options.longest as usize).then(|| ROOT.into());
                let text = |name: NameId| self.texts[name as usize].clone();
                let texts = path.iter().map(|name| name.map_or_else(|| OTHER_CALLERS.into(), text));
                let (path, group) = (root.into_iter().chain(texts).collect(), self.group(chain.name));
                timers.push(Timer { path, group: format!("{PATH_GROUP}|{group}"), figures: chain.figures });
            });
        }
        Sheet { thread: sums.number, threads: sums.threads, timers, user_events: message_sizes(&sums.part, options) }
    }
}

/// Under TAU's names, from which ParaProf draws its communication matrix.
fn message_sizes(part: &Part, options: Options) -> Vec<UserEvent> {
    let mut all = Traffic::default();
    part.peers.iter().for_each(|(_, traffic)| all.add(traffic));
    let apart = part.peers.iter().filter(|(peer, _)| options.comm_matrix && *peer != NO_RANK);
    let receivers = apart.map(|(peer, traffic)| (format!("node {peer}"), *traffic)).chain([("all nodes".into(), all)]);
    let event = |(receiver, traffic)| UserEvent { name: format!("Message size sent to {receiver}"), traffic };
    receivers.filter(|(_, traffic)| traffic.sent > 0).map(event).collect()
}
