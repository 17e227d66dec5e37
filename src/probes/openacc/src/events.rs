//! The runtime's reports, as regions.

use std::ffi::CStr;

use kymo_format::category::OPENACC;
use kymo_format::event::kind;
use kymo_probe_support::names::CallName;
use kymo_probe_support::open;
use kymo_probe_support::recorder::{self, NO_NAME};
use kymo_probe_support::registry::Registry;

#[derive(Clone, Copy, PartialEq)]
pub enum Activity {
    Init,
    Shutdown,
    DataEnter,
    DataExit,
    Update,
    Compute,
    Launch,
    Upload,
    Download,
    Wait,
}

/// In that order, each with the interface's number for its start, which that of its end follows.
pub const ACTIVITIES: [(Activity, u32, &str); 10] = [
    (Activity::Init, 1, "acc init"),
    (Activity::Shutdown, 3, "acc shutdown"),
    (Activity::DataEnter, 10, "acc data-enter"),
    (Activity::DataExit, 12, "acc data-exit"),
    (Activity::Update, 14, "acc update"),
    (Activity::Compute, 16, "acc compute"),
    (Activity::Launch, 18, "acc launch"),
    (Activity::Upload, 20, "acc upload"),
    (Activity::Download, 22, "acc download"),
    (Activity::Wait, 24, "acc wait"),
];

/// What a runtime may tell of a start. GCC's knows no source.
pub struct Details<'a> {
    pub source: Option<(&'a CStr, u32)>,
    pub kernel: Option<&'a CStr>,
    pub bytes: u64,
}

#[cold]
fn name_with(text: &str, Details { source, kernel, .. }: &Details<'_>) -> u32 {
    if recorder::name(OPENACC, text.as_bytes()) == NO_NAME {
        return NO_NAME;
    }
    let text = kernel.map_or(text.into(), |kernel| format!("{text} {}", kernel.to_string_lossy()));
    match source {
        Some((file, line)) => recorder::name_in_source(OPENACC, &text, &file.to_string_lossy(), *line),
        None => recorder::name(OPENACC, text.as_bytes()),
    }
}

#[inline(always)]
pub fn begin(activity: Activity, details: Details<'_>, caller: impl FnOnce() -> usize) {
    static PLAIN: [CallName; ACTIVITIES.len()] = [const { CallName::new() }; _];
    /// By the address of a text, which is one of the program's constants.
    static DETAILED: Registry<[usize; 2], u32> = Registry::new();
    let (index, (file, line)) = (activity as usize, details.source.unzip());
    let name = match details.kernel.or(file) {
        Some(text) => {
            let key = [text.as_ptr().addr(), (line.unwrap_or(0) as usize) << 8 | index];
            *DETAILED.get_or_make(key, || name_with(ACTIVITIES[index].2, &details))
        }
        None => PLAIN[index].get(OPENACC, || ACTIVITIES[index].2, caller),
    };
    let name = recorder::begin_region(name);
    match activity {
        Activity::Upload if name != NO_NAME => recorder::detail(kind::MOVED, &[details.bytes, 0]),
        Activity::Download if name != NO_NAME => recorder::detail(kind::MOVED, &[0, details.bytes]),
        _ => {}
    }
    open::push(index, name);
}

#[inline(always)]
pub fn end(activity: Activity) {
    open::end(activity as usize);
}
