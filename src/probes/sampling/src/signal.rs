//! Shares the sampler's signal with the program, which sees only its own action for it and only its own signals.

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::mem::{transmute, zeroed};
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicUsize};

use kymo_probe_support::next::unsupported;
use kymo_probe_support::{forward, keeping_errno};
use libc::{SIG_DFL, SIG_ERR, SIG_IGN, sighandler_t, siginfo_t, ucontext_t};

type Action = libc::sigaction;

unsafe extern "C" {
    safe fn kymo_probe_sample(signal: &siginfo_t, context: &ucontext_t) -> bool;
}

unsafe extern "C-unwind" {
    safe fn pthread_setcancelstate(state: c_int, previous: &mut c_int) -> c_int;
}

const PTHREAD_CANCEL_DISABLE: c_int = 1;

/// The signal, once it has been taken.
static NUMBER: AtomicI32 = AtomicI32::new(-1);
static PROGRAMS: Actions = Actions {
    // SAFETY: zeros are the default action.
    slots: UnsafeCell::new(unsafe { zeroed() }),
    claimed: AtomicUsize::new(0),
    current: AtomicUsize::new(0),
};

/// The program's actions take turns in these slots, so that a handler can read one while the next is written.
struct Actions {
    slots: UnsafeCell<[Action; 8]>,
    claimed: AtomicUsize,
    current: AtomicUsize,
}

// SAFETY: a slot is written by the one thread that has claimed it, and only after seven others have been.
unsafe impl Sync for Actions {}

impl Actions {
    fn slot(&self, turn: usize) -> *mut Action {
        self.slots.get().cast::<Action>().wrapping_add(turn % 8)
    }

    fn get(&self) -> Action {
        // SAFETY: see `Sync`.
        unsafe { self.slot(self.current.load(Acquire)).read_volatile() }
    }

    fn set(&self, action: Action) {
        let turn = self.claimed.fetch_add(1, Relaxed) + 1;
        // SAFETY: see `Sync`.
        unsafe { self.slot(turn).write_volatile(action) };
        self.current.store(turn, Release);
    }
}

fn has_handler(action: &Action) -> bool {
    ![SIG_DFL, SIG_IGN].contains(&action.sa_sigaction)
}

unsafe fn next_sigaction(number: c_int, new: *const Action, old: *mut Action) -> c_int {
    // SAFETY: the caller's promises are passed on.
    unsafe { forward!(sigaction(number: c_int, new: *const Action, old: *mut Action) -> c_int, unsupported(-1)) }
}

/// Keeps the program's action, and installs the handler that serves both.
fn install(number: c_int, programs: Action) {
    PROGRAMS.set(programs);
    let flags = if has_handler(&programs) { programs.sa_flags } else { libc::SA_RESTART };
    // SAFETY: zeros are a valid action, any bits a valid set, and `handle` has the type that `SA_SIGINFO` asks for.
    unsafe {
        let mut own: Action = zeroed();
        own.sa_sigaction = handle as *const () as usize;
        own.sa_flags = libc::SA_SIGINFO | flags & (libc::SA_ONSTACK | libc::SA_RESTART);
        // `sigfillset` would leave out the signal for cancellation.
        (&raw mut own.sa_mask).write_bytes(0xff, 1);
        next_sigaction(number, &own, null_mut());
    }
}

pub fn take(number: c_int) {
    // SAFETY: zeros are a valid action, and with no new one the call only reads the present one.
    let before = unsafe {
        let mut before = zeroed();
        next_sigaction(number, null(), &mut before);
        before
    };
    install(number, before);
    NUMBER.store(number, Release);
}

extern "C-unwind" fn handle(number: c_int, signal: &mut siginfo_t, context: &mut ucontext_t) {
    let mut action = PROGRAMS.get();
    // A cancellation that has come meanwhile unwinds from the second call, through no frame of the recorder's.
    let mut cancel = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut cancel);
    let is_ours = keeping_errno(|| kymo_probe_sample(signal, context));
    pthread_setcancelstate(cancel, &mut 0);
    if is_ours || !has_handler(&action) {
        return;
    }
    if action.sa_flags & libc::SA_RESETHAND != 0 {
        install(number, Action { sa_sigaction: SIG_DFL, ..action });
    }
    // SAFETY: the sets are valid. The handler is the program's, and one that takes a single argument ignores the others.
    unsafe {
        // The mask that the kernel would have given the program's handler.
        let is_blocked = |other| {
            libc::sigismember(&context.uc_sigmask, other) == 1
                || other == number && action.sa_flags & libc::SA_NODEFER == 0
        };
        (1..=libc::SIGRTMAX())
            .filter(|&other| is_blocked(other))
            .for_each(|other| _ = libc::sigaddset(&mut action.sa_mask, other));
        libc::pthread_sigmask(libc::SIG_SETMASK, &action.sa_mask, null_mut());
        type Handler = unsafe extern "C-unwind" fn(c_int, *mut siginfo_t, *mut c_void);
        transmute::<usize, Handler>(action.sa_sigaction)(number, signal, (&raw mut *context).cast());
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigaction(number: c_int, new: *const Action, old: *mut Action) -> c_int {
    // SAFETY: the caller's promises are passed on. Each pointer is null or that of an action, and may be the other.
    unsafe {
        if number != NUMBER.load(Acquire) || number < 0 {
            return next_sigaction(number, new, old);
        }
        let before = PROGRAMS.get();
        new.as_ref().inspect(|&&new| install(number, new));
        old.as_mut().into_iter().for_each(|old| *old = before);
    }
    0
}

/// The older ways to set a handler, each with the flags that it stands for.
macro_rules! setters {
    ($($name:ident: $flags:expr,)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(number: c_int, handler: sighandler_t) -> sighandler_t {
            if number != NUMBER.load(Acquire) || number < 0 || handler == SIG_ERR {
                // SAFETY: the caller's promises are passed on.
                return unsafe { forward!($name(number: c_int, handler: sighandler_t) -> sighandler_t, unsupported(SIG_ERR)) };
            }
            let before = PROGRAMS.get();
            // SAFETY: zeros are a valid action.
            install(number, Action { sa_sigaction: handler, sa_flags: $flags, ..unsafe { zeroed() } });
            before.sa_sigaction
        }
    )*};
}

setters! {
    signal: libc::SA_RESTART,
    bsd_signal: libc::SA_RESTART,
    sysv_signal: libc::SA_RESETHAND | libc::SA_NODEFER,
    __sysv_signal: libc::SA_RESETHAND | libc::SA_NODEFER,
}

/// The signal, unless it has not been taken or the program has a use for it.
pub fn ours_alone() -> Option<c_int> {
    Some(NUMBER.load(Acquire)).filter(|&number| number > 0 && !has_handler(&PROGRAMS.get()))
}
