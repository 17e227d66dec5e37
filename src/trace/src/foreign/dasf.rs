//! The reader of DASF's event databases. The files of a directory are read as one run.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::fast::FixedState;
use kymo_format::dasf::{self, Event, Item, Reader};
use kymo_format::general::Phase;

use super::{Fault, Importer};
use crate::given::Key;
use crate::loose::{LooseEvent, Pairing};
use crate::{At, Error, Format, Id, NameId, Progress, Result, Trace};

pub fn starts(start: &[u8]) -> bool {
    dasf::prefix_bytes(start).is_some()
}

pub fn open(files: Vec<PathBuf>, progress: Arc<dyn Progress>) -> Result<Trace> {
    let mut importer = Importer::new(Format::Dasf, files.clone(), progress)?;
    let mut repeats = Some(Repeats::default());
    for path in &files {
        read(&mut importer, &mut repeats, path)?;
    }
    let repeats = repeats.map_or(0, |repeats| repeats.count);
    if repeats > 0 {
        let remark = "there are begins but no end, as DASF writes an end with the phase B unless told otherwise";
        importer.trace.remarks.push(format!("{remark}: took {repeats} that repeat an open region's name for its end"));
    }
    if files.len() > 1 {
        importer
            .trace
            .remarks
            .push("DASF's times are each host's own, so those of different hosts are not aligned".into());
    }
    importer.finish(repeats > 0)
}

/// Finds the begins that would be ends if the run turns out to have no end at all.
#[derive(Default)]
struct Repeats {
    open: HashMap<(Key, Key), Vec<NameId>, FixedState>,
    count: u64,
}

impl Repeats {
    fn judge_begin(&mut self, place: (Key, Key), name: NameId) -> Pairing {
        let open = self.open.entry(place).or_default();
        if open.pop_if(|innermost| *innermost == name).is_none() {
            open.push(name);
            return Pairing::ByName;
        }
        self.count += 1;
        Pairing::PerhapsEnd
    }
}

fn read(importer: &mut Importer, repeats: &mut Option<Repeats>, path: &Path) -> Result<()> {
    let mut reader = Reader::new(importer.read(path)?).at(path)?;
    // The first fault, and how many there are.
    let mut faults = (None, 0);
    loop {
        let fault = match reader.next_item() {
            Ok(None) => break,
            Ok(Some(Item::Record { offset, body })) => match Event::decode(body) {
                Ok(event)
                    if let Err(fault) = Importer::time(i128::from(event.time_ns) + i128::from(event.duration_ns)) =>
                {
                    format!("left out the record at byte {offset}: {fault}")
                }
                Ok(event) => match import(importer, repeats, &event) {
                    Ok(()) => continue,
                    Err(fault) => return Err(Error::new(path, format_args!("{fault}, at byte {offset}"))),
                },
                Err(fault) => format!("left out the record at byte {offset}: {fault}"),
            },
            Ok(Some(Item::Damage { offset, length })) => format!("{length} bytes from byte {offset} are no record"),
            Ok(Some(Item::Cut { offset })) => format!("it is cut off in the record at byte {offset}"),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                faults = (faults.0.or(Some("it is cut off".into())), faults.1 + 1);
                break;
            }
            Err(error) => return Err(Error::new(path, error)),
        };
        faults = (faults.0.or(Some(fault)), faults.1 + 1);
    }
    if let (Some(first), count) = faults {
        let more = if count > 1 { format!(", the first of {count} faults") } else { String::new() };
        importer.trace.unreadable.push(format!("{}: {first}{more}", path.display()));
    }
    Ok(())
}

fn import(importer: &mut Importer, repeats: &mut Option<Repeats>, event: &Event<'_>) -> std::result::Result<(), Fault> {
    let [process, thread] = [&event.process, &event.thread].map(|id| match id {
        dasf::Id::Nil => Key::Nothing,
        dasf::Id::Number(number) => Key::Number(*number),
        dasf::Id::Text(text) => importer.tracks.text(text),
    });
    let name = importer.name(&event.name, "")?;
    repeats.take_if(|_| event.phase == Phase::End);
    let pairing = match repeats {
        Some(repeats) if event.phase == Phase::Begin => repeats.judge_begin((process, thread), name),
        _ => Pairing::ByName,
    };
    let Event { phase, scope, id, duration_ns: duration, value, .. } = *event;
    let time = Importer::time(event.time_ns.into())?;
    let loose = LooseEvent { time, name, phase, scope, pairing, id: id.map(Id::Number), duration, value };
    importer.add((process, thread), loose, &event.arguments)
}
