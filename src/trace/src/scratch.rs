//! One unnamed temporary file for all that does not fit in memory. It is created when first needed.

use std::borrow::Cow;
use std::env::temp_dir;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, OnceLock};

use kymo_format::scan::Bytes;

use crate::{Error, Result};

#[derive(Default)]
pub struct Scratch {
    file: OnceLock<File>,
    /// Held by whoever moves the file's position, which is the end of what is taken.
    growing: Mutex<()>,
}

/// Some bytes, wherever they are.
#[derive(Clone)]
pub enum Block {
    Memory(Arc<Vec<u8>>),
    Stored(Range<u64>),
}

impl From<Vec<u8>> for Block {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Memory(bytes.into())
    }
}

impl Block {
    pub fn bytes(&self, scratch: &Scratch) -> Result<Cow<'_, [u8]>> {
        match self {
            Self::Memory(bytes) => Ok(bytes[..].into()),
            Self::Stored(place) => scratch.read(place).map(Into::into),
        }
    }
}

impl Scratch {
    pub fn failure(cause: io::Error) -> Error {
        Error::new(temp_dir(), format_args!("can't keep a temporary file: {cause}; TMPDIR can name another place"))
    }

    /// Returns the bytes that `grow` went over.
    fn grow(&self, grow: impl FnOnce(&File) -> io::Result<()>) -> Result<Range<u64>> {
        let _growing = self.growing.lock();
        let measured = || {
            let mut file = match self.file.get() {
                Some(file) => file,
                None => tempfile::tempfile().map(|file| self.file.get_or_init(|| file))?,
            };
            let start = file.stream_position()?;
            grow(file)?;
            Ok(start..file.stream_position()?)
        };
        measured().map_err(Self::failure)
    }

    pub fn append_all(&self, mut source: impl io::Read) -> Result<Range<u64>> {
        self.grow(|mut file| io::copy(&mut source, &mut file).map(drop))
    }

    pub fn append(&self, bytes: &[u8]) -> Result<Range<u64>> {
        self.grow(|mut file| file.write_all(bytes))
    }

    /// Takes room for [`Self::write_at`]. What is never written takes none on the disk.
    pub fn reserve(&self, bytes: usize) -> Result<Range<u64>> {
        self.grow(|mut file| file.seek(SeekFrom::Current(bytes as i64)).map(drop))
    }

    fn file(&self) -> io::Result<&File> {
        self.file.get().ok_or(io::ErrorKind::UnexpectedEof.into())
    }

    pub fn read(&self, place: &Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (place.end - place.start) as usize];
        self.fill(&mut bytes, place.start).map(|()| bytes).map_err(Self::failure)
    }

    pub fn write_at(&self, bytes: &[u8], offset: u64) -> Result<()> {
        self.file().and_then(|file| file.write_all_at(bytes, offset)).map_err(Self::failure)
    }
}

impl Bytes for Scratch {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.file()?.fill(buffer, offset)
    }
}
