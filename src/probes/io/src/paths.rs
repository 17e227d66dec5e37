//! The path behind a name or a descriptor.

use std::ffi::{CStr, c_char, c_int};
use std::io::Write;
use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

/// The recorder's id for a path.
pub type Path = u32;

unsafe extern "C" {
    fn kymo_probe_intern_path(path: *const u8, length: usize) -> Path;
    safe fn kymo_probe_is_readable(address: *const c_char) -> bool;
}

const UNKNOWN: u32 = 0;
const NO_FILE: u32 = u32::MAX;
/// A directory and a name within it.
const LONGEST: usize = 2 * libc::PATH_MAX as usize;

/// By descriptor. Higher ones are looked up at every call.
static PATHS: [AtomicU32; 1 << 16] = [const { AtomicU32::new(UNKNOWN) }; 1 << 16];
static HIGHEST: AtomicUsize = AtomicUsize::new(0);

fn intern(path: &[u8]) -> Option<Path> {
    // SAFETY: the pointer comes with its length.
    Some(unsafe { kymo_probe_intern_path(path.as_ptr(), path.len()) }).filter(|&path| path != UNKNOWN)
}

/// `work` gives `None` if it has too little room. Most paths fit on the stack, which may be a signal handler's small one.
fn with_room(mut work: impl FnMut(&mut [u8]) -> Option<Option<Path>>) -> Option<Path> {
    work(&mut [0; 256]).or_else(|| {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new mapping touches no existing memory, and this one is used only until it is unmapped.
        unsafe {
            let room = Some(libc::mmap(std::ptr::null_mut(), LONGEST, access, flags, -1, 0))
                .filter(|&room| room != libc::MAP_FAILED)?;
            let path = work(std::slice::from_raw_parts_mut(room.cast(), LONGEST));
            libc::munmap(room, LONGEST);
            path
        }
    })?
}

/// Puts what the kernel calls a descriptor into `room`, and gives its length, which is 0 if it has none.
fn ask(descriptor: c_int, room: &mut [u8]) -> Option<usize> {
    let mut link = [0; 48];
    let _ = match descriptor {
        libc::AT_FDCWD => write!(&mut link[..], "/proc/thread-self/cwd"),
        _ => write!(&mut link[..], "/proc/thread-self/fd/{descriptor}"),
    };
    // SAFETY: the link ends with a NUL, and the room comes with its length.
    let length = unsafe { libc::readlink(link.as_ptr().cast(), room.as_mut_ptr().cast(), room.len()) };
    Some(length.max(0) as usize).filter(|&length| length < room.len())
}

#[inline(never)]
fn look_up(descriptor: c_int) -> Option<Path> {
    let path = with_room(|room| {
        let length = ask(descriptor, room)?;
        Some(match &room[..length] {
            [] => None,
            path @ [b'/', ..] => intern(path.strip_suffix(b" (deleted)").unwrap_or(path)),
            name if name.starts_with(b"pipe:") => intern(b"(pipes)"),
            name if name.starts_with(b"socket:") => intern(b"(sockets)"),
            // Event and timer descriptors, which progress loops poll without end.
            _ => Some(NO_FILE),
        })
    });
    assign(descriptor, path);
    path
}

pub fn assign(descriptor: c_int, path: Option<Path>) {
    if let Some(place) = PATHS.get(descriptor as usize) {
        HIGHEST.fetch_max(descriptor as usize, Relaxed);
        place.store(path.unwrap_or(UNKNOWN), Relaxed);
    }
}

pub fn forget(descriptors: RangeInclusive<usize>) {
    let known = PATHS.get(*descriptors.start()..=HIGHEST.load(Relaxed).min(*descriptors.end()));
    known.into_iter().flatten().for_each(|place| place.store(UNKNOWN, Relaxed));
}

#[inline(always)]
pub fn of(descriptor: c_int) -> Option<Path> {
    let known = PATHS.get(usize::try_from(descriptor).ok()?).map(|place| place.load(Relaxed));
    known.filter(|&path| path != UNKNOWN).or_else(|| look_up(descriptor)).filter(|&path| path != NO_FILE)
}

/// The same for one that is about to be closed.
pub fn closing(descriptor: c_int) -> Option<Path> {
    let path = of(descriptor);
    assign(descriptor, None);
    path
}

/// From the root. Links in it are not followed, as that would cost the file system more work, so a `..` after one stays.
///
/// # Safety
/// `name` is a C string, if it can be read at all.
#[inline(never)]
pub unsafe fn at(directory: c_int, name: *const c_char) -> Option<Path> {
    // SAFETY: as the caller promises.
    let name = kymo_probe_is_readable(name).then(|| unsafe { CStr::from_ptr(name) }.to_bytes())?;
    if name.is_empty() {
        return of(directory);
    }
    with_room(|room| {
        let start = if name[0] == b'/' { 0 } else { ask(directory, room)? };
        let (mut length, mut has_no_link) = (if start > 1 { start } else { 0 }, true);
        for part in name.split(|&byte| byte == b'/') {
            match part {
                b"" | b"." => {}
                b".." if has_no_link => length = room[..length].iter().rposition(|&byte| byte == b'/').unwrap_or(0),
                _ => {
                    let (slash, rest) = room.get_mut(length..=length + part.len())?.split_first_mut()?;
                    *slash = b'/';
                    rest.copy_from_slice(part);
                    (length, has_no_link) = (length + 1 + part.len(), false);
                }
            }
        }
        Some(intern(if length == 0 { b"/" } else { &room[..length] }))
    })
}

/// # Safety
/// As for [`at`].
pub unsafe fn named(name: *const c_char) -> Option<Path> {
    // SAFETY: as the caller promises.
    unsafe { at(libc::AT_FDCWD, name) }
}
