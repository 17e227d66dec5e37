//! The constructs that are open on a thread. A runtime does not name a construct's place again when it ends, and for
//! some it reports no end at all.

use std::cell::{Cell, RefCell};
use std::hint::black_box;
use std::mem::ManuallyDrop;

use kymo_format::site::openmp::Construct;
use smallvec::SmallVec;

use crate::places::Place;
use crate::recorder::{self, NO_NAME};
use crate::runtimes::{self, Runtime};

#[derive(Clone, Copy)]
pub struct Frame {
    pub place: &'static Place,
    /// The name of the begin that was recorded, if any was.
    pub name: u32,
    /// Whatever its opener needs to know it again.
    pub token: [usize; 2],
}

/// The constructs inside one of these are of another team or task than those outside.
const BOUNDARIES: [Construct; 3] = [Construct::ForkJoin, Construct::Parallel, Construct::Task];

/// A set that is tested with one instruction.
#[inline(always)]
fn bits(constructs: &[Construct]) -> u32 {
    constructs.iter().fold(0, |bits, &construct| bits | 1 << construct as u32)
}

pub struct Thread {
    /// It has no destructor, since constructs may still run after those of a thread. It holds memory only while deep.
    frames: RefCell<ManuallyDrop<SmallVec<[Frame; 16]>>>,
    /// Where the thread's last call went.
    pub runtime: Cell<Option<&'static Runtime>>,
    /// What a call that was forwarded to LLVM's runtime is about to start.
    pub announced: Cell<Option<&'static Place>>,
    /// Whether the probe is asking the loader, which calls the program's `malloc`, which may use OpenMP.
    pub is_looking_up: Cell<bool>,
}

/// Runs `work` with the calling thread's state.
#[inline(always)]
pub fn on_thread<T>(work: impl FnOnce(&Thread) -> T) -> T {
    thread_local! {
        static THREAD: Thread = const {
            let frames = RefCell::new(ManuallyDrop::new(SmallVec::new_const()));
            Thread { frames, runtime: Cell::new(None), announced: Cell::new(None), is_looking_up: Cell::new(false) }
        };
    }
    // Or the compiler asks the loader for the address anew in each branch.
    THREAD.with(|thread| work(black_box(thread)))
}

impl Thread {
    #[inline(always)]
    pub fn depth(&self) -> usize {
        self.frames.borrow().len()
    }

    /// Returns the depth outside it.
    #[inline(always)]
    pub fn push(&self, frame: Frame) -> usize {
        let mut frames = self.frames.borrow_mut();
        frames.push(frame);
        frames.len() - 1
    }

    /// Begins a construct, unless recording is paused. Returns the depth outside it.
    #[inline(always)]
    pub fn open(&self, place: &'static Place) -> usize {
        self.push(Frame { place, name: recorder::begin(place.name), token: [0; 2] })
    }

    /// Begins the whole of a parallel region. Returns the depth outside it, and whether its threads are to be recorded:
    /// a pause that starts or ends meanwhile must not leave some of the team out.
    #[inline(always)]
    pub fn fork(&self, region: &'static Place, caller: usize) -> (usize, bool) {
        let place = region.fork_join();
        let name = recorder::begin(place.name);
        (self.push(Frame { place, name, token: [caller, 0] }), name != NO_NAME)
    }

    /// Keeps a construct's place among the others, and records nothing.
    pub fn open_silently(&self, place: &'static Place) -> usize {
        self.push(Frame { place, name: NO_NAME, token: [0; 2] })
    }

    #[inline(always)]
    pub fn close_to(&self, depth: usize) {
        // Nothing is borrowed while the recorder runs: starting its thread calls the program's allocator.
        while let Some(frame) = self.pop_to(depth) {
            recorder::end(frame.name);
        }
    }

    /// Ends what the last [`fork`](Self::fork) began, and all that is open inside it.
    #[inline(always)]
    pub fn join(&self) {
        while let Some(frame) = self.pop_to(0) {
            recorder::end(frame.name);
            if frame.place.construct == Construct::ForkJoin {
                break;
            }
        }
    }

    /// Takes the innermost frame if it lies deeper than `depth`.
    #[inline(always)]
    fn pop_to(&self, depth: usize) -> Option<Frame> {
        let mut frames = self.frames.borrow_mut();
        let frame = if frames.len() > depth { frames.pop() } else { None }?;
        if frames.spilled() && frames.is_empty() {
            frames.shrink_to_fit();
        }
        Some(frame)
    }

    /// The innermost of `constructs` in the present parallel region or task, or that itself, and the depth outside it.
    #[inline(always)]
    pub fn find(&self, constructs: &[Construct]) -> Option<(usize, Frame)> {
        let is_in = |set: u32, frame: &Frame| set & bits(&[frame.place.construct]) != 0;
        let frames = self.frames.borrow();
        let mut inside_out = frames.iter().enumerate().rev();
        let (depth, frame) = inside_out.find(|(_, frame)| is_in(bits(constructs) | bits(&BOUNDARIES), frame))?;
        is_in(bits(constructs), frame).then_some((depth, *frame))
    }

    /// Ends what [`find`](Self::find) finds, and all that is open inside it.
    #[inline(always)]
    pub fn close(&self, constructs: &[Construct]) {
        if let Some((depth, _)) = self.find(constructs) {
            self.close_to(depth);
        }
    }

    /// Takes what was announced, and gives it if it is this construct.
    #[inline(always)]
    pub fn take_announced(&self, construct: Construct) -> Option<&'static Place> {
        self.announced.take().filter(|place| place.construct == construct)
    }

    /// Runs work that may call the loader. It leaves `errno` alone.
    pub fn look_up<T>(&self, work: impl FnOnce() -> T) -> T {
        kymo_probe_support::keeping_errno(|| {
            runtimes::global_locking();
            let was_looking_up = self.is_looking_up.replace(true);
            let result = work();
            self.is_looking_up.set(was_looking_up);
            result
        })
    }

    /// The parallel region or the task that the thread is running.
    pub fn outlined(&self) -> Option<&'static Place> {
        self.find(&[Construct::Parallel, Construct::Task]).map(|(_, frame)| frame.place)
    }
}
