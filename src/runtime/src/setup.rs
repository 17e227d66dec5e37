//! Starts a session: works out where the process belongs, and creates its files.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use kymo_format::owner::{self, Owner};
use kymo_format::paths::NODE_LOCAL_DIRECTORY;
use kymo_format::record::Record;
use kymo_measurement::job::Placement;
use kymo_measurement::{Environment, OFF_AFTER_FAILURE, OFF_VARIABLE, ROSTER_VARIABLE};
use once_cell::race::OnceBox;
use rustix::fs::{Mode, OFlags, open};
use rustix::io::Errno;

use crate::boundary::clock::Clock;
use crate::boundary::guest::{self, Guest};
use crate::boundary::thread_local::writer;
use crate::budget::Budget;
use crate::chosen::{self, Chosen};
use crate::database::{Database, write_all};
use crate::drain::Drain;
use crate::inside::{Inside, metrics};
use crate::process::Origin;
use crate::rings::Rings;
use crate::session::Session;
use crate::{names, stale_rings};

/// What a name's definition and location take beside its text, generously.
const BYTES_PER_NAME: usize = 256;

/// What is decided once, so that forked children follow their parent whatever it has done to its environment since.
struct Plan {
    placement: Placement,
    directory: PathBuf,
    /// `None` if the process is not to record.
    chosen: Option<Box<Chosen>>,
    /// Whether that is because `kymo run` could not make room for it.
    launch_has_failed: bool,
    roster: Option<PathBuf>,
}

static PLAN: OnceBox<Plan> = OnceBox::new();

/// Whether it is too late to change the measurement.
pub fn is_planned() -> bool {
    PLAN.get().is_some()
}

pub fn launch_has_failed() -> bool {
    PLAN.get().is_some_and(|plan| plan.launch_has_failed)
}

impl Plan {
    #[inline(never)]
    fn make(guest: &Guest, origin: &Origin, ancestors: &[(u32, u64)], program: &Path) -> Self {
        // A sample may have interrupted `setenv`, or come long after the program has cleared its environment.
        let early = writer().inside.starts_for_samples.get().then(|| chosen::early_environment(guest).clone());
        let environment = early.unwrap_or_else(Environment::current);
        let ancestors: Vec<u32> = ancestors.iter().map(|(pid, _)| *pid).collect();
        let placement = Placement::find(&environment, &ancestors, &format!("{} {:?}", origin.pid, origin.pair));
        let directory = origin.working_directory.join(placement.directory(&environment, program));
        let roster = environment.get(ROSTER_VARIABLE).map(PathBuf::from);
        let is_off = environment.get(OFF_VARIABLE).is_some();
        let chosen =
            if is_off { None } else { Chosen::make(guest, &environment, &origin.working_directory, &placement) };
        let launch_has_failed = environment.get(OFF_VARIABLE).is_some_and(|why| why == OFF_AFTER_FAILURE);
        Self { placement, directory, chosen, launch_has_failed, roster }
    }
}

/// Whether a mapped file here is safe to write and visible to readers. On a network file system it is neither, and
/// a copy-on-write one needs new blocks for every page that is written again.
fn can_hold_rings(directory: &Path) -> bool {
    const LOCAL: [libc::c_long; 5] = [
        libc::EXT4_SUPER_MAGIC,
        libc::XFS_SUPER_MAGIC,
        libc::TMPFS_MAGIC,
        libc::OVERLAYFS_SUPER_MAGIC,
        libc::F2FS_SUPER_MAGIC,
    ];
    rustix::fs::statfs(directory).is_ok_and(|file_system| LOCAL.contains(&file_system.f_type))
}

/// Tells `kymo run` of the database. It removes the roster when it ends, so the file is never created here.
fn enter_in_roster(roster: &Path, database: &Path) {
    if roster.parent() == database.parent()
        && let Some(name) = database.file_name()
        && let Ok(file) = open(roster, OFlags::WRONLY | OFlags::APPEND | OFlags::CLOEXEC, Mode::empty())
    {
        let _ = write_all(file, &mut &[name.as_bytes(), b"\n"].concat()[..]);
    }
}

/// Appends the definitions of the names so far, and returns whether there was memory for them.
fn define_names(records: &mut Vec<u8>) -> bool {
    let bytes = (1..=names::count()).filter_map(names::text).map(|text| text.len() + BYTES_PER_NAME).sum();
    records.try_reserve_exact(bytes).map(|()| names::define_all(records)).is_ok()
}

/// Gives `None` if recording is turned off. Fails with a sentence for the user.
pub fn start(guest: &Guest, origin: &Origin) -> Result<Option<&'static Session>, String> {
    if guest::is_privileged() {
        return Err("a setuid or setgid program must not write where its environment says".into());
    }
    let command_line = fs::read("/proc/self/cmdline").unwrap_or_default();
    let command_line = command_line.strip_suffix(&[0]).unwrap_or(&command_line);
    let program = Path::new(OsStr::from_bytes(command_line.split(|&byte| byte == 0).next().unwrap_or_default()));
    let ancestors = owner::ancestors();
    let plan = PLAN.get_or_init(|| Box::new(Plan::make(guest, origin, &ancestors, program)));
    plan.chosen.as_deref().map(|chosen| open_session(origin, plan, chosen, command_line, ancestors)).transpose()
}

/// Its large frame is kept apart from the plan's, as the two together would not fit the smallest stack.
#[inline(never)]
fn open_session(
    origin: &Origin,
    plan: &Plan,
    chosen: &'static Chosen,
    command_line: &[u8],
    ancestors: Vec<(u32, u64)>,
) -> Result<&'static Session, String> {
    let directory = &plan.directory;
    let refusal = |cause: std::io::Error| format!("can't write to {}: {cause}", directory.display());
    fs::create_dir_all(directory).map_err(refusal)?;

    let node_local = || (!can_hold_rings(directory)).then(|| PathBuf::from(NODE_LOCAL_DIRECTORY));
    let ring_directory = chosen.settings.ring_directory.clone().or_else(node_local);
    if let Some(ring_directory) = &ring_directory {
        stale_rings::send_home(ring_directory);
    }
    let clock = Clock::choose();
    let owner = Owner::of(std::process::id());
    let mut header = plan.placement.header(rustix::system::uname().nodename(), command_line, owner, ancestors);
    header.clock = clock.name().into();
    header.forked = header.owner.pid != origin.pid;
    (header.origin, header.started) = (clock.adopt(origin.pair), clock.pair());
    header.ring_directory = ring_directory.map(|directory| directory.to_string_lossy().into());

    let mut first = Record::Header(Box::new(header.clone())).to_bytes().repeat(2);
    first.extend(&chosen.records);
    let has_names = define_names(&mut first);
    let (database, mut descriptor) = Database::create(directory, &header).map_err(|cause| refusal(cause.into()))?;
    if let Some(roster) = &plan.roster {
        enter_in_roster(roster, &database.path);
    }
    database.append(&mut descriptor, &first).map_err(|cause| refusal(cause.into()))?;
    drop(first);
    let inline = Drain::new(descriptor);
    let has_memory = has_names && inline.has_buffers();
    let job_size = plan.placement.rank.map_or(1, |(_, size)| u64::from(size));
    let ranks = chosen.stored.ranks.as_ref().map_or(job_size, |ranks| ranks.len().min(job_size)).max(1);
    let session = Session {
        clock,
        origin: header.origin,
        chosen,
        on_full: chosen.settings.on_full,
        rings: Rings::create(&database.path, &header, chosen.settings.ring_bytes),
        database,
        budget: Budget::new(chosen.settings.max_size.map(|bytes| bytes / ranks), &chosen.stored, &header),
        flusher: Default::default(),
        affinities: Default::default(),
        inline: Mutex::new(inline),
        progress: Default::default(),
        inside: Inside::new(&chosen.settings),
        is_metered: metrics::are_wanted(&chosen.settings),
    };
    if !has_memory {
        // A failed session still counts what it loses.
        session.fail(Errno::NOMEM);
    }
    session.budget.iter().for_each(|budget| budget.start(&session));
    Ok(Box::leak(Box::new(session)))
}
