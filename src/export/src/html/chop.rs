//! What the script needs to give the `kymo chop` command for any part of a trace.

use std::os::unix::ffi::OsStrExt;

use kymo_trace::{Format, Trace};
use serde::Serialize;

#[derive(Serialize)]
pub struct Chop {
    /// The words that name the trace, quoted for a shell.
    input: String,
    /// That of the cut's name.
    extension: &'static str,
}

impl Chop {
    pub fn of(trace: &Trace) -> Self {
        let path = trace.path.as_os_str().as_bytes();
        let mut input = shell_word(&[if path.starts_with(b"-") { b"./" } else { &b""[..] }, path].concat());
        // A later run into the same directory would otherwise take this one's place.
        if trace.format == Format::Kymo && trace.path.is_dir() {
            input += &format!(" --run={}", shell_word(trace.run.id.as_bytes()));
        }
        let extension = match trace.format {
            Format::Paraver => ".prv",
            Format::Chrome => ".json",
            Format::Dasf => ".msgpack",
            Format::Kymo | Format::PerfScript => "",
        };
        Self { input, extension }
    }
}

/// One word for a POSIX shell. Bytes that are not text would not survive the page, so `printf` makes them.
fn shell_word(bytes: &[u8]) -> String {
    if !bytes.is_empty() && bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-./+,".contains(byte)) {
        return String::from_utf8_lossy(bytes).into();
    }
    let parts = bytes.utf8_chunks().flat_map(|chunk| {
        let made = chunk.invalid().iter().map(|byte| format!("\"$(printf '\\{byte:03o}')\""));
        [format!("'{}'", chunk.valid().replace('\'', r"'\''"))].into_iter().chain(made)
    });
    parts.collect()
}
