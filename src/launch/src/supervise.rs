//! Stands between the program and whoever started kymo, so that neither notices.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitCode, ExitStatus};

use rustix::process::{DumpableBehavior, Pid, WaitOptions, getpid, set_dumpable_behavior, waitpid};

use crate::signals::{self, Received, Witness};

/// Forwards signals until the program has ended.
pub fn wait(child: &Child) -> io::Result<ExitStatus> {
    let program = Pid::from_child(child);
    let mut witness = Witness::start();
    let (mut program_is_stopped, mut stop_request) = (false, None);
    loop {
        let changes = WaitOptions::NOHANG | WaitOptions::UNTRACED | WaitOptions::CONTINUED;
        if let Some((_, status)) = waitpid(Some(program), changes)? {
            if status.exited() || status.signaled() {
                return Ok(ExitStatus::from_raw(status.as_raw()));
            }
            program_is_stopped = status.stopped();
        }
        // A shell watches kymo to learn that Ctrl-Z has worked. Whoever stops only the program will wake only that.
        if let Some(signal) = stop_request.take_if(|_| program_is_stopped) {
            signals::suffer(signal);
        }
        let Some(received) = signals::next().filter(|received| received.signal != libc::SIGCHLD) else { continue };
        match received.signal {
            libc::SIGTSTP | libc::SIGTTIN | libc::SIGTTOU => stop_request = Some(received.signal),
            libc::SIGCONT => stop_request = None,
            _ => {}
        }
        if needs_forwarding(received, program, &mut witness) {
            signals::send(program, received.signal);
        }
    }
}

fn needs_forwarding(received: Received, program: Pid, witness: &mut Option<Witness>) -> bool {
    let seen = witness.as_mut().map(|witness| witness.has_seen(received));
    if let Some(Err(_)) = seen {
        *witness = None;
    }
    let has_it_already = matches!(seen, Some(Ok(true))) && signals::is_in_our_group(program);
    // What the program sends to its parent is not meant for itself.
    !has_it_already && ![program, getpid()].map(Pid::as_raw_pid).contains(&received.sender)
}

/// Ends as the program did.
pub fn imitate(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        // kymo's core would overwrite the program's.
        let _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
        signals::suffer(signal);
    }
    // The first process of a container can't be killed by itself.
    ExitCode::from(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8)
}
