//! Signals and forks, which Rust's library has no safe words for. All of this crate's `unsafe` code is here.

use std::ffi::c_int;
use std::io::{self, Read, Write};
use std::mem::zeroed;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions, kill_process, set_parent_process_death_signal, waitpid};

/// The signals whose dispositions kymo or Rust's start-up code changes.
const CHANGED: [c_int; 3] = [libc::SIGPIPE, libc::SIGCHLD, libc::SIGXFSZ];

/// What kymo was started with, and the program is to be started with.
struct Inheritance {
    dispositions: [libc::sighandler_t; CHANGED.len()],
    /// Rust's start-up code opens `/dev/null` for each of the descriptors 0, 1 and 2 that is closed.
    closed: [bool; 3],
}

static INHERITANCE: OnceLock<Inheritance> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = note_inheritance;

extern "C" fn note_inheritance() {
    // SAFETY: zeros are a valid `sigaction`, and both calls only ask.
    INHERITANCE.get_or_init(|| unsafe {
        let disposition = |signal| {
            let mut action: libc::sigaction = zeroed();
            libc::sigaction(signal, null(), &mut action);
            action.sa_sigaction
        };
        Inheritance {
            dispositions: CHANGED.map(disposition),
            closed: [0, 1, 2].map(|descriptor| libc::fcntl(descriptor, libc::F_GETFD) < 0),
        }
    });
}

/// Makes a write past `ulimit -f` fail, rather than kill.
pub fn survive_file_size_limit() {
    // SAFETY: it installs no handler.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}

fn set_of(signal: Option<c_int>) -> libc::sigset_t {
    // SAFETY: zeros are an empty set, and the calls write only to it.
    unsafe {
        let mut set = zeroed();
        match signal {
            Some(signal) => libc::sigaddset(&mut set, signal),
            None => libc::sigfillset(&mut set),
        };
        set
    }
}

/// Starts the program as kymo itself was started. From now on kymo takes signals only through [`next`].
pub fn spawn(command: &mut Command) -> io::Result<Child> {
    let inheritance = INHERITANCE.get().expect("it is noted before main");
    let kymo = rustix::process::getpid();
    // SAFETY: no handler is installed, and each call writes only to what it is given. Between fork and exec there
    // are only system calls, and the descriptors that they close are the child's copies of `/dev/null`.
    unsafe {
        let mut mask = zeroed();
        libc::sigprocmask(libc::SIG_BLOCK, &set_of(None), &mut mask);
        // Were it ignored, the program's status would be thrown away.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        command.pre_exec(move || {
            // SIGKILL can't be forwarded, but whoever sends it to kymo means the program.
            let _ = set_parent_process_death_signal(Some(Signal::KILL));
            if libc::getppid() != kymo.as_raw_pid() {
                libc::raise(libc::SIGKILL);
            }
            for (signal, disposition) in CHANGED.into_iter().zip(inheritance.dispositions) {
                libc::signal(signal, disposition);
            }
            for (descriptor, _) in (0..).zip(inheritance.closed).filter(|(_, closed)| *closed) {
                libc::close(descriptor);
            }
            libc::sigprocmask(libc::SIG_SETMASK, &mask, null_mut());
            Ok(())
        });
    }
    command.spawn()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Received {
    pub signal: c_int,
    /// 0 for the kernel.
    pub sender: i32,
}

fn take(set: libc::sigset_t, timeout: Option<&libc::timespec>) -> Option<Received> {
    // SAFETY: zeros are a valid `siginfo_t`, so any of its fields can be read; the timeout may be null.
    unsafe {
        let mut details: libc::siginfo_t = zeroed();
        let signal = libc::sigtimedwait(&set, &mut details, timeout.map_or(null(), std::ptr::from_ref));
        (signal > 0).then(|| Received { signal, sender: details.si_pid() })
    }
}

/// Waits for a signal. It may return without one after kymo was stopped.
pub fn next() -> Option<Received> {
    take(set_of(None), None)
}

pub fn send(process: Pid, signal: c_int) {
    // SAFETY: it touches no memory.
    unsafe { libc::kill(process.as_raw_pid(), signal) };
}

pub fn is_in_our_group(process: Pid) -> bool {
    // SAFETY: it touches no memory. Unlike rustix's, these calls allow for a group in an outer pid namespace.
    unsafe { libc::getpgid(process.as_raw_pid()) == libc::getpgrp() }
}

/// Lets a signal do to kymo what it does by default.
pub fn suffer(signal: c_int) {
    // SAFETY: no handler is installed, and the set is only read.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
        libc::sigprocmask(libc::SIG_UNBLOCK, &set_of(Some(signal)), null_mut());
        libc::sigprocmask(libc::SIG_BLOCK, &set_of(Some(signal)), null_mut());
    }
}

/// An idle process beside the program. A signal does not say whether it was sent to kymo alone or, as terminals,
/// launchers and batch systems do, to all of a group. If the witness has it too, then so has the program.
pub struct Witness {
    pid: Pid,
    line: UnixStream,
}

impl Witness {
    /// A batch system signals a job's processes one after another.
    const GRACE: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 20_000_000 };
    /// Only a witness that was stopped takes this long to answer.
    const PATIENCE: Duration = Duration::from_secs(5);

    /// Signals must be blocked.
    pub fn start() -> Option<Self> {
        let (line, far_end) = UnixStream::pair().ok()?;
        line.set_read_timeout(Some(Self::PATIENCE)).ok()?;
        // SAFETY: the child makes only system calls, and ends without returning or dropping anything.
        unsafe {
            match libc::fork() {
                0 => {
                    libc::close(line.as_raw_fd());
                    // Under kymo's name, `killall kymo` would look like a signal to the group.
                    libc::prctl(libc::PR_SET_NAME, c"signal-witness".as_ptr());
                    while Self::answer(&far_end).is_ok() {}
                    libc::_exit(0)
                }
                pid => Some(Self { pid: Pid::from_raw(pid.max(0))?, line }),
            }
        }
    }

    fn answer(mut line: &UnixStream) -> io::Result<()> {
        let mut signal = [0];
        line.read_exact(&mut signal)?;
        let sender = take(set_of(Some(signal[0].into())), Some(&Self::GRACE)).map_or(-1, |received| received.sender);
        line.write_all(&sender.to_ne_bytes())
    }

    pub fn has_seen(&mut self, received: Received) -> io::Result<bool> {
        let mut sender = [0; 4];
        self.line.write_all(&[received.signal as u8])?;
        self.line.read_exact(&mut sender)?;
        Ok(i32::from_ne_bytes(sender) == received.sender)
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        let _ = kill_process(self.pid, Signal::KILL);
        let _ = waitpid(Some(self.pid), WaitOptions::empty());
    }
}
