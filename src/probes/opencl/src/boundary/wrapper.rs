//! What is done around each of the program's calls.

use std::cell::Cell;
use std::ffi::c_int;

use kymo_format::category::OPENCL;
use kymo_format::event::kind;
use kymo_probe_support::keeping_errno;
use kymo_probe_support::names::CallName;
use kymo_probe_support::recorder::{self, NO_NAME};

use super::driver::{self, Event, SUCCESS, call};
use super::functions::{COUNT, Enqueue, FUNCTIONS, Function, Size, Work};
use super::profiling;
use crate::commands::{self, Command};
use crate::queues;

/// Every parameter of OpenCL's is an integer or a pointer, and `clEnqueueReadBufferRect` has the most. Words past a
/// function's last argument are in the caller's frame, and are only passed on.
macro_rules! wrapper {
    ($($word:ident)*) => {
        pub type Wrapper = unsafe extern "C-unwind" fn($($word: usize),*) -> usize;

        pub unsafe extern "C-unwind" fn wrapper<const INDEX: usize>($($word: usize),*) -> usize {
            // SAFETY: the loader passes the program's arguments on.
            unsafe { wrap(INDEX, &[$(Cell::new($word)),*]) }
        }
    };
}

wrapper!(a b c d e f g h i j k l m n);

/// # Safety
/// The words are the program's arguments for the function.
#[inline(never)]
unsafe fn wrap(index: usize, words: &[Cell<usize>; 14]) -> usize {
    static NAMES: [CallName; COUNT] = [const { CallName::new() }; COUNT];
    static TABLE: [(Function, &str); COUNT] = FUNCTIONS;
    let function = TABLE[index].0;
    let name = recorder::begin_region(NAMES[index].get(OPENCL, || TABLE[index].1, || 0));
    // SAFETY: as the caller promises.
    let result = unsafe {
        match function {
            Function::CreateCommandQueue | Function::CreateCommandQueueWithProperties => {
                profiling::create_queue(function, words)
            }
            Function::GetCommandQueueInfo => profiling::describe_queue(words) as usize,
            Function::GetEventProfilingInfo => profiling::tell_times(words) as usize,
            _ => match function.enqueues().filter(|_| name != NO_NAME || !recorder::is_paused()) {
                Some(form) => enqueue(function, form, words, name != NO_NAME),
                None => call(function, words),
            },
        }
    };
    if let Function::Finish | Function::WaitForEvents | Function::ReleaseCommandQueue = function {
        keeping_errno(commands::collect_all);
    }
    recorder::end_region(name);
    result
}

/// # Safety
/// The driver has just accepted these arguments.
unsafe fn bytes(size: Size, words: &[Cell<usize>]) -> Option<u64> {
    // SAFETY: as the caller promises.
    unsafe {
        let volume = |at: usize| (*(words[at].get() as *const [u64; 3])).into_iter().fold(1, u64::saturating_mul);
        match size {
            Size::Unknown => None,
            Size::Bytes(at) => Some(words[at].get() as u64),
            Size::Block(at) => Some(volume(at)),
            Size::Pixels(image, at) => Some(volume(at).saturating_mul(driver::element_size(words[image].get()))),
        }
    }
}

/// # Safety
/// As for [`wrap`].
#[inline(never)]
unsafe fn enqueue(function: Function, form: Enqueue, words: &[Cell<usize>], has_region: bool) -> usize {
    let Enqueue { work, size, event, blocks } = form;
    let (own_event, is_shared) = (Cell::new(0usize), words[event].get() != 0);
    let queue = queues::find(words[0].get());
    if !is_shared && queue.is_some() {
        words[event].set(own_event.as_ptr() as usize);
    }
    let flow = has_region.then(commands::begin_flow).flatten();
    let called = recorder::now();
    // SAFETY: as the caller promises.
    let result = unsafe { call(function, words) };
    let call = called..recorder::now();
    let has_failed = match function {
        Function::EnqueueMapBuffer | Function::EnqueueMapImage => result == 0,
        _ => result as c_int != SUCCESS,
    };
    if has_failed {
        return result;
    }
    // SAFETY: the driver has accepted the arguments, and has stored an event if it had a place for it.
    keeping_errno(|| unsafe {
        let bytes = bytes(size, words);
        match (work, bytes.filter(|_| has_region)) {
            (Work::Write, Some(bytes)) => recorder::detail(kind::MOVED, &[bytes, 0]),
            (Work::Read, Some(bytes)) => recorder::detail(kind::MOVED, &[0, bytes]),
            _ => {}
        }
        let Some(queue) = queue else { return commands::count_untimed() };
        let event = Event::hold(*(words[event].get() as *const usize), is_shared);
        let name = match work {
            Work::Kernel => commands::name("kernel ", &driver::kernel_name(words[1].get())),
            Work::NativeKernel => commands::name("native kernel", &[]),
            Work::Read => commands::name("read", &[]),
            Work::Write => commands::name("write", &[]),
            Work::Copy => commands::name("copy", &[]),
            Work::Fill => commands::name("fill", &[]),
            Work::Map => commands::name("map", &[]),
            Work::Unmap => commands::name("unmap", &[]),
            Work::Migrate => commands::name("migrate", &[]),
        };
        let has_blocked = blocks.is_some_and(|at| words[at].get() as u32 != 0);
        commands::add(queue, Command { event, name, bytes, call, has_blocked, flow });
    });
    result
}
