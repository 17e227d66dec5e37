//! One unnamed temporary file for all that does not fit in memory. It is created when first needed.

use std::env::temp_dir;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use kymo_format::scan::Bytes;

use crate::{Error, Result};

#[derive(Default)]
pub struct Scratch {
    file: OnceLock<File>,
    appending: Mutex<()>,
}

impl Scratch {
    pub fn failure(cause: io::Error) -> Error {
        Error::new(temp_dir(), format_args!("can't keep a temporary file: {cause}; TMPDIR can name another place"))
    }

    /// Returns where the bytes are that `write` wrote.
    pub fn append_with(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Range<u64>> {
        let _appending = self.appending.lock();
        let append = || {
            let mut file = match self.file.get() {
                Some(file) => file,
                None => tempfile::tempfile().map(|file| self.file.get_or_init(|| file))?,
            };
            let start = file.stream_position()?;
            write(&mut file)?;
            Ok(start..file.stream_position()?)
        };
        append().map_err(Self::failure)
    }

    pub fn append(&self, bytes: &[u8]) -> Result<Range<u64>> {
        self.append_with(|file| file.write_all(bytes))
    }
}

impl Bytes for Scratch {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.file.get().ok_or(io::ErrorKind::UnexpectedEof)?.fill(buffer, offset)
    }
}
