//! Writes on a thread of its own, so that the next block is being made while the last goes to the disk.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};
use flate2::Compression;
use flate2::write::GzEncoder;
use kymo_trace::crew::{Crew, Spool};
use kymo_trace::{At, Error, Result, Trace, is_compressed};

use crate::draft::Drafts;

/// Blocks are handed over at this size. They stay in the processor's cache while they are filled.
pub const BLOCK_BYTES: usize = 512 << 10;
const BLOCKS_UNDER_WAY: usize = 4;

/// Passes blocks, each with a `T` that says what it is, to a worker.
pub struct Stage<T> {
    path: PathBuf,
    to_worker: Option<Sender<(T, Vec<u8>)>>,
    emptied: Receiver<Vec<u8>>,
    worker: Option<JoinHandle<Result<()>>>,
}

/// The worker's end of a [`Stage`].
pub struct Blocks<T>(Receiver<(T, Vec<u8>)>, Sender<Vec<u8>>);

impl<T> Blocks<T> {
    pub fn for_each(self, mut each: impl FnMut(T, &[u8]) -> Result<()>) -> Result<()> {
        for (label, mut block) in self.0 {
            each(label, &block)?;
            block.clear();
            let _ = self.1.send(block);
        }
        Ok(())
    }
}

impl<T: Send + 'static> Stage<T> {
    pub fn start(path: &Path, work: impl FnOnce(Blocks<T>) -> Result<()> + Send + 'static) -> Result<Self> {
        let ((to_worker, blocks), (give_back, emptied)) = (bounded(BLOCKS_UNDER_WAY), unbounded());
        let worker = thread::Builder::new().spawn(|| work(Blocks(blocks, give_back))).at(path)?;
        Ok(Self { path: path.into(), to_worker: Some(to_worker), emptied, worker: Some(worker) })
    }

    /// Takes `block`, and leaves an empty one in its place.
    pub fn send(&mut self, label: T, block: &mut Vec<u8>) -> Result<()> {
        let full = std::mem::replace(block, self.emptied.try_recv().unwrap_or_default());
        let sent = self.to_worker.as_ref().is_some_and(|worker| worker.send((label, full)).is_ok());
        if sent { Ok(()) } else { self.finish().and(Err(Error::new(&self.path, "it is closed"))) }
    }
}

impl<T> Stage<T> {
    /// Waits for the worker, and gives its failure if it had one.
    pub fn finish(&mut self) -> Result<()> {
        self.to_worker = None;
        let outcome = self.worker.take().map_or(Ok(Ok(())), JoinHandle::join);
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl<T> Drop for Stage<T> {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}

/// A stream of text. Append to `block`, and call [`Self::pass_on`] after each record.
pub struct Output {
    pub block: Vec<u8>,
    stage: Stage<()>,
    /// Where a helper's stream goes.
    spool: Option<Arc<Mutex<Spool>>>,
}

fn lock(spool: &Mutex<Spool>) -> MutexGuard<'_, Spool> {
    spool.lock().unwrap_or_else(PoisonError::into_inner)
}

fn copy<W: Write>(blocks: Blocks<()>, mut out: W, path: &Path) -> Result<W> {
    blocks.for_each(|(), block| out.write_all(block).at(path))?;
    out.flush().at(path).map(|()| out)
}

impl Output {
    /// `path` is what failures name.
    pub fn to_stream(stream: impl Write + Send + 'static, path: &Path) -> Result<Self> {
        let owned = path.to_owned();
        Self::start(path, move |blocks| copy(blocks, stream, &owned).map(drop))
    }

    fn start(path: &Path, work: impl FnOnce(Blocks<()>) -> Result<()> + Send + 'static) -> Result<Self> {
        Ok(Self { block: Vec::new(), stage: Stage::start(path, work)?, spool: None })
    }

    /// For a file to which each member of the trace's crew adds its share, until they [join](Self::join_crew).
    pub fn to_shared_file(trace: &Trace, drafts: &mut Drafts<'_>, path: &Path) -> Result<Self> {
        if !trace.crew.is_helper() {
            return Self::to_file(drafts.add(path)?.0, path);
        }
        let spool = Arc::new(Mutex::new(Spool::new(trace)));
        let filled = spool.clone();
        let work = move |blocks: Blocks<()>| blocks.for_each(|(), block| lock(&filled).push_bytes(block));
        Ok(Self { spool: Some(spool), ..Self::start(path, work)? })
    }

    /// The lead appends what its helpers have written. Theirs take nothing more.
    pub fn join_crew(&mut self, crew: &Crew) -> Result<()> {
        self.stage.send((), &mut self.block)?;
        if let Some(spool) = &self.spool {
            self.stage.finish()?;
            lock(spool).send(crew)?;
        }
        crew.helpers().try_for_each(|helper| helper.for_each_block(|mut block| self.stage.send((), &mut block)))
    }

    /// Compresses if `path` ends in `.gz`.
    pub fn to_file(file: File, path: &Path) -> Result<Self> {
        let owned = path.to_owned();
        let work = move |blocks| match is_compressed(&owned) {
            true => copy(blocks, GzEncoder::new(file, Compression::fast()), &owned)?.try_finish().at(&owned),
            false => copy(blocks, file, &owned).map(drop),
        };
        Self::start(path, work)
    }

    #[inline(always)]
    pub fn pass_on(&mut self) -> Result<()> {
        if self.block.len() < BLOCK_BYTES { Ok(()) } else { self.stage.send((), &mut self.block) }
    }

    pub fn finish(mut self) -> Result<()> {
        if self.spool.is_none() {
            self.stage.send((), &mut self.block)?;
        }
        self.stage.finish()
    }
}
