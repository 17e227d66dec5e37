//! The kinds of line that `perf script` writes.

use memchr::{memchr_iter, memrchr_iter, memrchr2_iter};

use crate::LAST_TIME;

/// The kernel keeps 15 bytes, and a text may have been through other tools.
const MAX_COMMAND_BYTES: usize = 64;
/// An address is padded to 16 places, and follows a space.
const ADDRESS_WIDTH: usize = 17;
/// What the `misc` column is made of.
const MISC_LETTERS: &[u8] = b"KUHGgMESp";
const INLINED: &[u8] = b"inlined";

/// The process and the thread, where their columns are shown.
pub type Ids = (Option<i64>, Option<i64>);

/// `COMM [[PID/]TID] [[CPU]] SECONDS: `, which starts a sample or a side-band record.
pub struct Head<'a> {
    pub command: &'a [u8],
    pub ids: Ids,
    pub time: u64,
    pub record: Record<'a>,
}

pub enum Record<'a> {
    Sample {
        weight: u64,
        event: &'a [u8],
        /// A tracepoint's fields, or the only frame.
        rest: &'a [u8],
    },
    Lost(u64),
    SideBand,
}

/// A [`crate::samples::Frame`] that is still in its text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FrameText<'a> {
    pub function: &'a [u8],
    pub module: &'a [u8],
    pub location: Option<(&'a [u8], u32)>,
    pub is_inlined: bool,
    pub is_kernel: bool,
}

pub struct FrameLine<'a> {
    pub address: &'a [u8],
    pub frame: FrameText<'a>,
    /// Whether it ends in brackets, as only a whole line does.
    pub is_closed: bool,
}

fn number(digits: &[u8]) -> Option<u64> {
    let next = |sum: u64, digit: &u8| {
        sum.checked_mul(10)?.checked_add(digit.is_ascii_digit().then(|| u64::from(digit - b'0'))?)
    };
    digits.first()?;
    digits.iter().try_fold(0, next)
}

/// perf writes -1 for a thread that has ended.
fn id(word: &[u8]) -> Option<i64> {
    if word == b"-1" { Some(-1) } else { number(word)?.try_into().ok() }
}

fn is_hexadecimal(word: &[u8]) -> bool {
    !word.is_empty() && word.iter().all(u8::is_ascii_hexdigit)
}

/// The first word, and all after it.
fn first_word(text: &[u8]) -> (&[u8], &[u8]) {
    let text = text.trim_ascii_start();
    text.split_at(text.iter().position(u8::is_ascii_whitespace).unwrap_or(text.len()))
}

/// All before the last word, and that word.
fn last_word(text: &[u8]) -> (&[u8], &[u8]) {
    let text = text.trim_ascii_end();
    text.split_at(text.iter().rposition(u8::is_ascii_whitespace).map_or(0, |space| space + 1))
}

fn split_at_last(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    text.iter().rposition(|&byte| byte == separator).map(|at| (&text[..at], &text[at + 1..]))
}

fn nanoseconds(seconds: &[u8]) -> Option<u64> {
    let (whole, fraction) = split_at_last(seconds, b'.').filter(|(_, fraction)| (6..=9).contains(&fraction.len()))?;
    let fraction = number(fraction)? * 10u64.pow(9 - fraction.len() as u32);
    number(whole)?.checked_mul(1_000_000_000)?.checked_add(fraction).filter(|&time| time < LAST_TIME)
}

fn ids(word: &[u8]) -> Option<Ids> {
    match split_at_last(word, b'/') {
        Some((process, thread)) => Some((Some(id(process)?), Some(id(thread)?))),
        None => Some((None, Some(id(word)?))),
    }
}

fn is_cpu(word: &[u8]) -> bool {
    matches!(word, [b'[', inside @ .., b']'] if number(inside).is_some() || inside == b"-01")
}

impl<'a> Head<'a> {
    /// A command may hold anything, so this finds the time and works leftwards.
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        // Only so many colons can precede the time, which bounds the work on a line full of them.
        let (mut before, time, after) = memchr_iter(b':', line).take(MAX_COMMAND_BYTES).find_map(|colon| {
            let (before, seconds) = last_word(&line[..colon]);
            Some((before, nanoseconds(seconds)?, &line[colon + 1..]))
        })?;
        let (rest, misc) = last_word(before);
        let previous = || last_word(rest).1;
        if misc.iter().all(|letter| MISC_LETTERS.contains(letter)) && (is_cpu(previous()) || ids(previous()).is_some())
        {
            before = rest;
        }
        if let (rest, cpu) = last_word(before)
            && is_cpu(cpu)
        {
            before = rest;
        }
        let (rest, word) = last_word(before);
        let (command, ids) = ids(word).map_or((before, (None, None)), |ids| (rest, ids));
        let command = Some(command.trim_ascii()).filter(|command| command.len() <= MAX_COMMAND_BYTES)?;
        Some(Self { command, ids, time, record: Record::parse(after)? })
    }
}

fn starts_with_address(text: &[u8]) -> bool {
    let (word, rest) = first_word(text);
    is_hexadecimal(word) && text.len() - rest.len() >= ADDRESS_WIDTH
}

impl<'a> Record<'a> {
    /// `[PERIOD] [EVENT:] ...`
    fn parse(text: &'a [u8]) -> Option<Self> {
        let (first, after) = first_word(text);
        if first == b"PERF_RECORD_LOST" {
            return number(last_word(after).1).map(Self::Lost);
        }
        if first.starts_with(b"PERF_RECORD_") {
            return Some(Self::SideBand);
        }
        let sample = |weight, text: &'a [u8]| match first_word(text) {
            ([event @ .., b':'], rest) => Some(Self::Sample { weight, event, rest }),
            (word, _) if word.is_empty() || starts_with_address(text) => {
                Some(Self::Sample { weight, event: b"", rest: text })
            }
            _ => None,
        };
        number(first).and_then(|period| sample(period, after)).or_else(|| sample(1, text))
    }
}

/// Where the brackets that end the text begin. Symbols and paths may both hold more of them.
fn module_start(text: &[u8]) -> Option<usize> {
    text.ends_with(b")").then_some(())?;
    let stands_alone = |at: usize| at == 0 || text[at - 1].is_ascii_whitespace();
    let mut depth = 0;
    let balanced = memrchr2_iter(b'(', b')', text).find(|&at| {
        depth += if text[at] == b')' { 1 } else { -1 };
        depth == 0
    });
    let path = || memrchr_iter(b'(', text).find(|&at| stands_alone(at) && text[at + 1] == b'/');
    balanced.filter(|&at| stands_alone(at)).or_else(path)
}

fn without_offset(symbol: &[u8]) -> &[u8] {
    let digits = symbol.iter().rev().take_while(|byte| byte.is_ascii_hexdigit()).count();
    symbol[..symbol.len() - digits].strip_suffix(b"+0x").unwrap_or(symbol)
}

/// What is empty still points into the text: `memcmp` is many times slower on an address that is not mapped.
fn known(text: &[u8]) -> &[u8] {
    if matches!(text, b"[unknown]" | b"??") { &text[..0] } else { text }
}

impl<'a> FrameLine<'a> {
    /// `HEX [SYMBOL[+0xOFFSET]] [(MODULE)]`
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let (address, rest) = first_word(line);
        is_hexadecimal(address).then_some(())?;
        let rest = rest.trim_ascii();
        let start = module_start(rest);
        let (symbol, module) = start.map_or((rest, &rest[..0]), |at| (&rest[..at], &rest[at + 1..rest.len() - 1]));
        let is_inlined = module == INLINED;
        let frame = FrameText {
            function: known(without_offset(symbol.trim_ascii_end())),
            module: if is_inlined { &module[..0] } else { known(module) },
            is_inlined,
            // The upper half of the addresses has the kernel's modules too, under whatever name.
            is_kernel: module == b"[kernel.kallsyms]" || address.len() == 16 && address.starts_with(b"ff"),
            location: None,
        };
        Some(Self { address, frame, is_closed: start.is_some() })
    }

    /// The frame that ends a head. Other columns, with addresses of their own, may come before it.
    pub fn at_end(rest: &'a [u8]) -> Option<Self> {
        let is_address = |field: &[u8]| field[0] == b' ' && is_hexadecimal(field.trim_ascii_start());
        let ends = [rest.len()].into_iter().chain(memrchr_iter(b' ', rest));
        let mut starts = ends.map_while(|end| end.checked_sub(ADDRESS_WIDTH));
        match starts.find(|&start| is_address(&rest[start..start + ADDRESS_WIDTH])) {
            Some(start) => Self::parse(&rest[start..]),
            None => Self::parse(rest).filter(|line| line.is_closed),
        }
    }
}

/// What `-F +srcline` adds below a frame: `FILE:LINE` or `MODULE[ADDRESS]`, and perhaps `(inlined)`.
pub struct SourceLine<'a> {
    pub location: Option<(&'a [u8], u32)>,
    pub is_inlined: bool,
}

impl<'a> SourceLine<'a> {
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let (mut place, mut is_inlined) = (line.trim_ascii(), false);
        while let Some((before, [note @ .., b')'])) = split_at_last(place, b'(')
            && (note == INLINED || note.starts_with(b"discriminator "))
        {
            (place, is_inlined) = (before.trim_ascii_end(), is_inlined || note == INLINED);
        }
        let (file, line) = match (split_at_last(place, b'['), split_at_last(place, b':')) {
            (Some((_, [address @ .., b']'])), _) if is_hexadecimal(address) => (&[][..], 0),
            (_, Some((file, b"?"))) => (file, 0),
            (_, Some((file, line))) => (file, number(line)?.try_into().ok()?),
            _ if place.is_empty() => (place, 0),
            _ => return None,
        };
        Some(Self { location: (!known(file).is_empty()).then_some((file, line)), is_inlined })
    }
}
