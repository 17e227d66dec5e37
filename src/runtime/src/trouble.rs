//! The one line that the recorder may write to stderr.

use std::fmt;
use std::os::fd::AsFd;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustix::fs::{Stat, fstat};
use rustix::stdio::stderr;

use crate::boundary::guest::{Guest, swallow_signal};
use crate::process;

static SAID: AtomicBool = AtomicBool::new(false);

/// Tells whether a descriptor's number still stands for the same file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FileIdentity(u64, u64);

impl FileIdentity {
    pub fn of(file: impl AsFd) -> Option<Self> {
        fstat(file).ok().as_ref().map(Self::from)
    }
}

impl From<&Stat> for FileIdentity {
    fn from(status: &Stat) -> Self {
        Self(status.st_dev, status.st_ino)
    }
}

pub fn was_said() -> bool {
    SAID.load(Relaxed)
}

pub fn say_once(guest: &Guest, message: fmt::Arguments<'_>) {
    if !SAID.swap(true, Relaxed) {
        say(guest, message);
    }
}

pub fn say(guest: &Guest, message: fmt::Arguments<'_>) {
    // A program that closed stderr may have opened its results under the same number.
    if FileIdentity::of(stderr()) == process::origin(guest).stderr {
        let _ = rustix::io::write(stderr(), format!("kymo: {message}\n").as_bytes()).map_err(swallow_signal);
    }
}
