//! Reads a piece of a `.prv`'s body. Pieces are independent, so all cores can take some.

use std::collections::HashMap;

use foldhash::fast::FixedState;

use super::fields::{Fault, Fields, PADDING};
use super::header::Group;
use super::recent::{Named, Recent};
use super::records::{Communication, lines_of, states_of};
use super::segment::Segment;
use super::{Header, Labels};
use crate::LAST_TIME;
use crate::messages::Message;

pub const MOST_COMMENTS: usize = 16;

/// What the header and the labels say about the body.
pub struct Context {
    /// By application and task: its first thread, and how many it has.
    teams: Vec<Vec<(usize, u64)>>,
    unit: u64,
    labels: Labels,
}

impl Context {
    pub fn new(header: &Header, unit: u64, labels: Labels) -> Self {
        let mut next = 0;
        let teams = header.applications.iter().map(|tasks| {
            let team = |task: &super::Task| {
                next += task.threads as usize;
                (next - task.threads as usize, task.threads.into())
            };
            tasks.iter().map(team).collect()
        });
        Self { teams: teams.collect(), unit, labels }
    }

    /// The CPU and the thread.
    #[inline(always)]
    fn object(&self, fields: &mut Fields<'_>) -> Result<(u32, usize), Fault> {
        const UNDECLARED: Fault = "it names an application, a task or a thread that the header does not declare";
        let cpu = fields.small()?;
        let tasks = self.teams.get((fields.up_to(u32::MAX.into(), UNDECLARED)? as usize).wrapping_sub(1));
        let task = (fields.up_to(u32::MAX.into(), UNDECLARED)? as usize).wrapping_sub(1);
        let &(first, threads) = tasks.and_then(|tasks| tasks.get(task)).ok_or(UNDECLARED)?;
        Ok((cpu, first + fields.up_to(threads, UNDECLARED)?.checked_sub(1).ok_or(UNDECLARED)? as usize))
    }

    #[inline(always)]
    fn time(&self, fields: &mut Fields<'_>) -> Result<u64, Fault> {
        const OUT_OF_RANGE: Fault = "a time is negative, or past the limit of 146 years";
        fields
            .up_to(LAST_TIME, OUT_OF_RANGE)?
            .checked_mul(self.unit)
            .filter(|&time| time <= LAST_TIME)
            .ok_or(OUT_OF_RANGE)
    }
}

#[derive(Default)]
pub struct Piece {
    /// By stream.
    pub segments: HashMap<usize, Segment, FixedState>,
    pub messages: Vec<Communication>,
    pub communicators: Vec<Group>,
    pub intercommunicators: Vec<[u32; 6]>,
    pub comments: Vec<String>,
    pub named: Named,
    /// Up to the fault, if there is one.
    pub lines: u64,
    pub fault: Option<Fault>,
}

impl Piece {
    /// `text` is whole lines, and then the padding.
    pub fn read(context: &Context, text: &[u8]) -> Self {
        let (mut piece, mut recent) = (Self::default(), Recent::new());
        let mut fields = Fields { rest: text, has_more: true };
        while fields.rest.len() > PADDING.len() {
            if let Err(fault) = piece.line(context, &mut fields, &mut recent) {
                piece.fault = Some(fault);
                break;
            }
            piece.lines += 1;
        }
        piece
    }

    #[inline(always)]
    fn line(&mut self, context: &Context, fields: &mut Fields<'_>, recent: &mut Recent) -> Result<(), Fault> {
        let (kind, rest) = match fields.rest {
            [kind @ b'1'..=b'3', b':', rest @ ..] => (Some(*kind), rest),
            text => self.other_line(text)?,
        };
        fields.rest = rest;
        let Some(kind) = kind else { return Ok(()) };
        fields.has_more = true;
        let ((cpu, thread), time) = (context.object(fields)?, context.time(fields)?);
        match kind {
            b'1' => {
                let (end, state) = (context.time(fields)?, fields.small()?);
                let length = end.checked_sub(time).ok_or("a state ends before it begins")?;
                let segment = self.segments.entry(states_of(thread)).or_default();
                segment.begin(time, end, cpu);
                segment.pair(state, length as i64, false);
            }
            b'2' => {
                let segment = self.segments.entry(lines_of(thread)).or_default();
                segment.begin(time, time, cpu);
                segment.pairs(
                    #[inline(always)]
                    || recent.pair(fields, &context.labels, &mut self.named).map(|pair| (pair, fields.has_more)),
                )?;
            }
            _ => {
                let (physical_send, (receiving_cpu, receiver)) = (context.time(fields)?, context.object(fields)?);
                let (logical_receive, physical_receive) = (context.time(fields)?, context.time(fields)?);
                let (bytes, tag) = (fields.value()? as u64, fields.value()?);
                let tag = i32::try_from(tag).map_err(|_| "a tag is past the limit of 32 bits")?;
                let (sender, logical_send) = (thread, time);
                let message = Message {
                    sender,
                    receiver,
                    logical_send,
                    physical_send,
                    logical_receive,
                    physical_receive,
                    bytes,
                    tag,
                };
                self.messages.push((message, [cpu, receiving_cpu]));
            }
        }
        if fields.has_more { Err("it has too many fields") } else { Ok(()) }
    }

    /// Reads a line that is no record, and gives what follows. Of an indented record it reads and gives only the kind.
    #[cold]
    fn other_line<'a>(&mut self, text: &'a [u8]) -> Result<(Option<u8>, &'a [u8]), Fault> {
        let line = &text[..memchr::memchr(b'\n', text).expect("text is padded")];
        let colon = memchr::memchr(b':', line).unwrap_or(line.len());
        let mut fields = Fields { rest: &text[colon + 1..], has_more: colon < line.len() };
        let mut numbers =
            || std::iter::from_fn(|| fields.has_more.then(|| fields.small())).collect::<Result<Vec<_>, _>>();
        match (line.trim_ascii(), line[..colon].trim_ascii()) {
            ([b'#', comment @ ..], _) if self.comments.len() < MOST_COMMENTS => {
                self.comments.push(String::from_utf8_lossy(comment).into());
            }
            // The fourth kind is an old form of collective, which has events too.
            ([] | [b'#', ..], _) | (_, b"4") => {}
            (_, &[kind @ b'1'..=b'3']) if colon < line.len() => return Ok((Some(kind), &text[colon + 1..])),
            (_, b"c" | b"C") => match numbers()?[..] {
                [application, id, size, ref tasks @ ..] if tasks.len() == size as usize => {
                    self.communicators.push(Group { application, id, tasks: tasks.into() });
                }
                _ => return Err("a communicator does not list as many tasks as it says"),
            },
            (_, b"i" | b"I") => {
                self.intercommunicators
                    .push(numbers()?.try_into().map_err(|_| "an inter-communicator has six fields")?);
            }
            _ => return Err("it is no state, event, message, communicator or comment, with its fields between colons"),
        }
        Ok((None, &text[line.len() + 1..]))
    }
}
