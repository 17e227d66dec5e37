//! Cuts one thread's events to a window.
//!
//! A region that is open at an edge stays, clipped. Whether one that begins before the window, or at its very end, is
//! in the cut shows only later, so it is held back with its details until then.

use super::cut::Numbering;
use super::partners::Verdicts;
use super::selection::Window;
use super::wrap::Editor;
use crate::{Closing, Event, NameId, Peer, Phase, Result, Transfer, What};

struct Open {
    name: NameId,
    began: u64,
    is_whole: bool,
    /// While it is held back: its begin, and then its details.
    held: Vec<Event>,
}

pub(super) struct Clipper<'a> {
    window: Window,
    numbering: &'a Numbering,
    verdicts: Verdicts<'a>,
    /// What the thread starts with.
    prelude: Vec<Event>,
    open: Vec<Open>,
    /// How many of the open regions are in the output.
    shown: usize,
    /// Whether an event has come after the window's start.
    has_started: bool,
    /// The memory of regions that were held back in vain.
    spare: Vec<Vec<Event>>,
}

impl<'a> Clipper<'a> {
    pub fn new(window: Window, numbering: &'a Numbering, verdicts: Verdicts<'a>, prelude: Vec<Event>) -> Self {
        Self { window, numbering, verdicts, prelude, open: Vec::new(), shown: 0, has_started: false, spare: Vec::new() }
    }

    fn show_held(&mut self, out: &mut Vec<Event>) {
        let held = &mut self.open[self.shown..];
        // Clipped to one length, a whole region would be read as lying inside those that it holds.
        let innermost_begun = held.iter().rposition(|open| !open.is_whole).unwrap_or(0);
        for (depth, open) in held.iter_mut().enumerate() {
            if open.is_whole && depth < innermost_begun && open.began < self.window.from {
                (open.is_whole, open.held[0].what) = (false, What::Begin(open.name));
            }
            out.append(&mut open.held);
        }
        self.shown = self.open.len();
    }

    /// The event's content in the terms of the cut, unless it goes with a partner.
    fn translate(&mut self, Event { time, what, .. }: &Event) -> Result<Option<What>> {
        let (window, numbering, mut what) = (self.window, self.numbering, *what);
        match &mut what {
            What::Complete { duration, .. } | What::Overlap { duration, .. } => {
                *duration = window.shift(time + *duration) - window.shift(*time);
            }
            What::Stall(waited) => *waited = window.shift(*time).min(*waited),
            What::Peer(peer @ Peer::Rank(_)) => *peer = numbering.peer(*peer),
            What::Moved(moved) => moved.route = numbering.route(moved.route),
            What::Send(transfer) | What::Receive(transfer) => {
                if !self.verdicts.keeps_next()? {
                    return Ok(None);
                }
                (transfer.route, transfer.posted) = (numbering.route(transfer.route), window.shift(transfer.posted));
            }
            What::Collective(call) => {
                let is_shared = self.verdicts.keeps_next()?;
                call.communicator = call.communicator.filter(|_| is_shared).and_then(|old| numbering.communicator(old));
            }
            _ => {}
        }
        Ok(Some(what))
    }

    fn begin(&mut self, name: NameId, began: u64, begin: Event, out: &mut Vec<Event>) {
        let mut open = Open { name, began, is_whole: begin.what != What::Begin(name), held: Vec::new() };
        if self.has_started && began < self.window.to {
            out.push(begin);
            self.shown += 1;
        } else {
            open.held = self.spare.pop().unwrap_or_default();
            open.held.push(begin);
        }
        self.open.push(open);
    }

    fn end(&mut self, mut end: Event, out: &mut Vec<Event>) {
        if self.shown < self.open.len() && self.open.last().is_some_and(|open| open.began >= self.window.from) {
            self.show_held(out);
        }
        let Some(mut open) = self.open.pop() else { return };
        if self.shown <= self.open.len() {
            open.held.clear();
            return self.spare.push(open.held);
        }
        self.shown -= 1;
        if !open.is_whole && end.what == What::End(open.name, Closing::Complete) {
            end.what = What::End(open.name, Closing::Recorded);
        }
        out.push(end);
    }

    fn add(&mut self, event: &Event, out: &mut Vec<Event>) -> Result<()> {
        let (window, time) = (self.window, event.time);
        if !self.has_started && time > window.from {
            self.has_started = true;
            self.show_held(out);
        }
        // Metadata names threads and processes, whenever it comes.
        let is_timeless = matches!(event.what, What::Point { phase: Phase::Metadata, .. });
        if time > window.to && !is_timeless {
            return Ok(());
        }
        let Some(what) = self.translate(event)? else { return Ok(()) };
        let cut = Event { time: window.shift(time), what, arguments: event.arguments.clone() };
        match event.what {
            What::Begin(name) | What::Complete { name, .. } => self.begin(name, time, cut, out),
            What::End(..) => self.end(cut, out),
            What::Overlap { duration, .. } => out.extend(window.place(time, time + duration).is_eq().then_some(cut)),
            _ if is_detail(what) => match self.open[self.shown..].last_mut() {
                Some(open) => open.held.push(cut),
                None => out.push(cut),
            },
            _ if is_timeless => out.push(cut),
            _ if time >= window.from => {
                self.show_held(out);
                out.push(cut);
            }
            _ => {}
        }
        Ok(())
    }
}

fn is_detail(what: What) -> bool {
    match what {
        What::Send(Transfer { paused, .. }) | What::Receive(Transfer { paused, .. }) => !paused,
        What::Peer(_) | What::Collective(_) | What::Repeated(_) | What::Moved(_) => true,
        _ => false,
    }
}

impl Editor for Clipper<'_> {
    fn batch(&mut self, events: &[Event], out: &mut Vec<Event>) -> Result<()> {
        out.append(&mut self.prelude);
        events.iter().try_for_each(|event| self.add(event, out))
    }

    fn finish(&mut self, out: &mut Vec<Event>) {
        out.append(&mut self.prelude);
        for open in self.open[..self.shown].iter().rev() {
            let closing = if open.is_whole { Closing::Complete } else { Closing::Recorded };
            out.push(Event { time: self.window.length(), what: What::End(open.name, closing), arguments: None });
        }
    }
}
