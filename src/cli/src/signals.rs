//! How the commands that read a trace take signals.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGXFSZ};
use signal_hook::flag::register_conditional_default;
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// As every other program does before `head`. Rust starts with the signal ignored.
pub fn end_quietly_on_closed_pipe() -> io::Result<()> {
    register_conditional_default(SIGPIPE, Arc::new(AtomicBool::new(true))).map(drop)
}

pub fn remove_drafts_on_interruption() -> io::Result<()> {
    // Under `nohup`, or in a script's background, some are ignored and must stay so.
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    let is_heeded = |signal: &i32| ignored.unwrap_or(0) >> (signal - 1) & 1 == 0;
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM, SIGXFSZ].into_iter().filter(is_heeded))?;
    std::thread::Builder::new().spawn(move || {
        // A write past `ulimit -f` fails by itself, with a message that names the file.
        if let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) {
            kymo_export::draft::abandon_all(|| _ = emulate_default_handler(signal));
        }
    })?;
    Ok(())
}
