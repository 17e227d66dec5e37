//! What one rank does: its first thread's MPI calls, each with the ends of messages that it performs.

use std::collections::VecDeque;

use kymo_trace::Result;
use kymo_trace::paraver::numbers::{MPI_INIT, event};
use kymo_trace::paraver::{End, Ends, Entries, Records, Role};

#[derive(Clone, Copy, Debug, Default)]
pub struct Call {
    pub entry: u64,
    pub exit: u64,
    /// Its event type and value. Both are 0 for the ends of messages that lie in no call.
    pub kind: u32,
    pub value: i64,
    pub communicator: Option<u32>,
    /// Sent and received.
    pub bytes: [u64; 2],
    pub is_root: bool,
}

/// What the rules of a replay tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    BlockingSend,
    /// It counts as a blocking send, although no program waits in it.
    Start,
    ImmediateSend,
    Receive,
    Wait,
    Init,
    Reduce,
    Collective,
    NonBlockingCollective,
    Other,
}

impl Call {
    pub fn class(&self) -> Class {
        match (self.kind, self.value) {
            // Send, Ssend, Rsend, Sendrecv and Sendrecv_replace.
            (event::POINT_TO_POINT, 1 | 34 | 35 | 41 | 42) => Class::BlockingSend,
            (event::POINT_TO_POINT, 3 | 33 | 36..=38) => Class::ImmediateSend,
            (event::POINT_TO_POINT, 2) => Class::Receive,
            (event::POINT_TO_POINT, 5) => Class::Wait,
            (event::OTHER_MPI, 123 | 124) => Class::Start,
            (event::OTHER_MPI, MPI_INIT) => Class::Init,
            (event::COLLECTIVE, 9) => Class::Reduce,
            (event::COLLECTIVE, 7..=18 | 30 | 80 | 168 | 170 | 214) => Class::Collective,
            (event::COLLECTIVE, 154..=167 | 169 | 171 | 215) => Class::NonBlockingCollective,
            _ => Class::Other,
        }
    }
}

pub struct Calls<'a> {
    lines: Entries<'a>,
    /// Read but not yet given. Only the last can be open.
    calls: VecDeque<Call>,
    is_open: bool,
    end: u64,
}

impl<'a> Calls<'a> {
    pub fn of(records: &'a Records, thread: usize) -> Self {
        Self { lines: records.lines(thread), calls: VecDeque::new(), is_open: false, end: records.end_of(thread) }
    }

    pub fn peek(&mut self) -> Result<Option<&Call>> {
        while self.calls.len() <= usize::from(self.is_open)
            && let Some(line) = self.lines.take()?
        {
            let mut has_details = false;
            for &(kind, value) in line.pairs {
                if (event::POINT_TO_POINT..=event::ONE_SIDED).contains(&kind) {
                    if let (true, Some(open)) = (self.is_open, self.calls.back_mut()) {
                        open.exit = line.time;
                    }
                    self.is_open = value != 0;
                    self.calls.extend(self.is_open.then(|| Call {
                        entry: line.time,
                        exit: self.end,
                        kind,
                        value,
                        ..Call::default()
                    }));
                }
                has_details |= (event::BYTES_SENT..=event::COMMUNICATOR).contains(&kind);
            }
            let Some(call) = self.calls.back_mut().filter(|_| has_details) else { continue };
            for &(kind, value) in line.pairs {
                match kind {
                    event::BYTES_SENT => call.bytes[0] = value.max(0) as u64,
                    event::BYTES_RECEIVED => call.bytes[1] = value.max(0) as u64,
                    event::ROOT => call.is_root = value != 0,
                    event::COMMUNICATOR => call.communicator = value.try_into().ok(),
                    _ => {}
                }
            }
        }
        Ok(self.calls.front())
    }

    pub fn take(&mut self) -> Result<Option<Call>> {
        self.peek()?;
        let call = self.calls.pop_front();
        self.is_open &= !self.calls.is_empty();
        Ok(call)
    }
}

pub struct Script<'a> {
    calls: Calls<'a>,
    ends: Ends<'a>,
    /// Those of the present call, the next one last.
    pub due: Vec<End>,
    /// Those that lie both at the exit of the present call and at the entry of the next, and are the next one's.
    deferred: Vec<End>,
}

impl<'a> Script<'a> {
    pub fn of(records: &'a Records, thread: usize) -> Result<Self> {
        Ok(Self {
            calls: Calls::of(records, thread),
            ends: records.ends(thread)?,
            due: Vec::new(),
            deferred: Vec::new(),
        })
    }

    /// Moves on to the next call, and makes its ends due.
    pub fn take(&mut self) -> Result<Option<Call>> {
        let next_entry = self.calls.peek()?.map_or(u64::MAX, |call| call.entry);
        let call = match self.ends.peek()? {
            Some(time) if time < next_entry => Call { entry: time, exit: time, ..Call::default() },
            _ if let Some(call) = self.calls.take()? => call,
            _ => return Ok(None),
        };
        self.due.append(&mut self.deferred);
        while self.ends.peek()?.is_some_and(|time| time <= call.exit) {
            self.due.extend(self.ends.take()?);
        }
        if !self.due.is_empty()
            && let Some(next) = self.calls.peek()?.filter(|next| next.entry == call.exit)
        {
            let sends = |call: &Call| matches!(call.class(), Class::BlockingSend | Class::Start | Class::ImmediateSend);
            let is_of_next = |end: &mut End| match end.role {
                _ if end.time < call.exit => false,
                Role::Send => sends(next) && (call.entry < call.exit || !sends(&call)),
                Role::Post => next.class() == Class::Receive && call.entry < call.exit,
                Role::Wait => false,
            };
            self.deferred.extend(self.due.extract_if(.., is_of_next));
        }
        self.due.sort_by_key(|end| (end.time, end.role));
        self.due.reverse();
        Ok(Some(call))
    }
}
