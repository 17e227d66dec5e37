//! How a probe learns what the measurement wants of it.

use kymo_format::measurement::Setting;

use crate::{process, window};

/// An attribute's number, or else whether it is on. It starts the recording, so it is not for a constructor.
///
/// # Safety
/// `name` and `length` are those of a `str`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_probe_setting(name: *const u8, length: usize) -> i64 {
    // SAFETY: as the caller promises.
    let name = unsafe { str::from_utf8_unchecked(std::slice::from_raw_parts(name, length)) };
    match process::session_for_event().and_then(|session| session.measurement().attributes.get(name)) {
        Some(Setting::Number(number)) => *number,
        other => other.is_some_and(kymo_measurement::is_on).into(),
    }
}

/// Whether the measurement leaves out a name, by a pattern or with its whole probe. It too starts the recording.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_is_excluded(name: u32) -> bool {
    process::session_for_event().is_some_and(|session| session.chosen.exclusions.cover(name))
}

/// Whether this process is the one that records what holds for all ranks.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_is_speaker() -> bool {
    process::session_for_event().is_some_and(|session| session.chosen.is_speaker)
}

/// It starts the recording, and with that the wait for a time window.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_is_paused() -> bool {
    process::session_for_event().map(window::stage);
    process::is_paused()
}
