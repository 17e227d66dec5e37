//! The database of a program that recorded nothing, so that its trace can still say what happened.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use kymo_format::owner::{self, Owner};
use kymo_format::paths::database_name;
use kymo_format::record::{ClockPair, Header, Record};
use kymo_measurement::job::Placement;
use kymo_measurement::{Measurement, encode_records};
use rustix::time::{ClockId, clock_gettime};

use crate::program::Obstacle;

pub fn now() -> ClockPair {
    let [monotonic_ns, wall_ns] = [ClockId::Monotonic, ClockId::Realtime]
        .map(clock_gettime)
        .map(|time| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64);
    ClockPair { ticks: monotonic_ns, monotonic_ns, wall_ns }
}

/// The header that the recorder would have written in a child of this process.
pub fn header(placement: &Placement, command: &[OsString], owner: Owner, started: ClockPair) -> Header {
    let command = command.join("\0".as_ref());
    let this = Owner::of(std::process::id());
    let ancestors = [(this.pid, this.start_time)].into_iter().chain(owner::ancestors()).collect();
    let header = placement.header(rustix::system::uname().nodename(), command.as_encoded_bytes(), owner, ancestors);
    // Apart from the recorder's, whose ticks may be cycles.
    let clock_domain = format!("{} monotonic", header.clock_domain);
    Header { clock: "monotonic".into(), clock_domain, origin: started, started, ..header }
}

/// Why nothing was recorded, unless that was the intention.
pub fn reason(measurement: &Measurement, obstacle: Option<Obstacle>, program: &OsStr) -> Option<String> {
    let name = program.display();
    let reason = match obstacle.map(Obstacle::description) {
        _ if measurement.is_on("baseline") => return None,
        Some(kind) => format!("{name} is {kind}, so kymo can't be preloaded into it"),
        None if measurement.is_given("ranks") => {
            format!("no MPI or kymo call was seen in the selected ranks of {name}")
        }
        None if measurement.has_hooks() => {
            format!("no function with hooks ran in {name}; build it with `kymo cc` or -finstrument-functions")
        }
        None if measurement.is_on("mpi") => format!("no MPI or kymo call was seen in {name}"),
        None => format!("`mpi` is off, and no kymo call was seen in {name}"),
    };
    Some(format!("nothing was recorded: {reason}"))
}

/// What the recorder would have written after the header, and the reason.
pub fn records(measurement: &Measurement, placement: &Placement, reason: Option<&str>) -> Vec<u8> {
    let stored = measurement.stored(placement.rank.map(|(_, size)| size));
    let mut records = Vec::new();
    encode_records(&stored, &[], &placement.ids, &mut records);
    reason.inspect(|&text| Record::note(text).encode(&mut records));
    records
}

/// `more` is encoded records.
pub fn write(directory: &Path, header: Header, more: &[u8], ended_cleanly: bool) -> io::Result<()> {
    let path = |attempt| directory.join(database_name(&header.run, &header.host, header.owner.pid, attempt));
    let taken =
        |file: &io::Result<File>| file.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists);
    let file = (0..=u32::MAX).map(|attempt| File::create_new(path(attempt))).find(|file| !taken(file));
    let mut records = Record::Header(Box::new(header)).to_bytes().repeat(2);
    records.extend(more);
    (if ended_cleanly { Record::End(now()) } else { Record::Clock(now()) }).encode(&mut records);
    file.ok_or(io::ErrorKind::AlreadyExists)??.write_all(&records)
}
