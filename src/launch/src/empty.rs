//! The database of a program that recorded nothing, so that its trace can still say what happened.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use kymo_format::owner::{self, Owner};
use kymo_format::paths::database_name;
use kymo_format::record::{ClockPair, Header, Note, Rank, Record};
use kymo_measurement::job::Placement;
use rustix::time::{ClockId, clock_gettime};

/// As much of a command line as the recorder keeps.
const MAX_COMMAND_BYTES: usize = 2048;

pub fn now() -> ClockPair {
    let [monotonic_ns, wall_ns] = [ClockId::Monotonic, ClockId::Realtime]
        .map(clock_gettime)
        .map(|time| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64);
    ClockPair { ticks: monotonic_ns, monotonic_ns, wall_ns }
}

/// The header that the recorder would have written in a child of this process.
pub fn header(placement: &Placement, command: &[OsString], owner: Owner, started: ClockPair) -> Header {
    let command = command.join("\0".as_ref());
    let command = command.to_string_lossy();
    let this = Owner::of(std::process::id());
    Header {
        version: kymo_format::VERSION,
        recorder: env!("CARGO_PKG_VERSION").into(),
        run: placement.run.clone(),
        job: placement.job.clone(),
        launched_as: placement.rank.map(|(rank, size)| Rank { rank, size }),
        launched_pid: placement.launched_pid,
        host: host(),
        command: command[..command.floor_char_boundary(MAX_COMMAND_BYTES)].split('\0').map(String::from).collect(),
        ancestors: [(this.pid, this.start_time)].into_iter().chain(owner::ancestors()).collect(),
        clock: "monotonic".into(),
        // Apart from the recorder's, whose ticks may be cycles.
        clock_domain: format!("{} {} monotonic", owner.boot_id, owner::namespace("time")),
        owner,
        origin: started,
        started,
        ..Header::default()
    }
}

fn host() -> String {
    rustix::system::uname().nodename().to_string_lossy().into()
}

pub fn write(directory: &Path, header: Header, reason: &str, ended_cleanly: bool) -> io::Result<()> {
    let path = |attempt| directory.join(database_name(&header.run, &header.host, header.owner.pid, attempt));
    let taken =
        |file: &io::Result<File>| file.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists);
    let file = (0..=u32::MAX).map(|attempt| File::create_new(path(attempt))).find(|file| !taken(file));
    let mut records = Record::Header(Box::new(header)).to_bytes().repeat(2);
    Record::Note(Note { text: reason.into(), fatal: false }).encode(&mut records);
    (if ended_cleanly { Record::End(now()) } else { Record::Clock(now()) }).encode(&mut records);
    file.ok_or(io::ErrorKind::AlreadyExists)??.write_all(&records)
}
