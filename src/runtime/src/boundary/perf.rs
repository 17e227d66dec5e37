//! The calling thread's perf events: counters, and a clock that leaves samples in a buffer.

#![cfg_attr(not(feature = "shared"), allow(dead_code, reason = "only a probe samples"))]

use std::ffi::c_int;
use std::mem::{ManuallyDrop, offset_of};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::ptr::null_mut;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use kymo_measurement::metrics::SOFTWARE;
use perf_event_open_sys::bindings::{self as sys, perf_event_attr, perf_event_mmap_page};
use rustix::io::{Errno, Result};
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};

use super::alarm::SIGNAL;
use super::guest::Guest;
use super::mapping::page_bytes;

const F_SETSIG: c_int = 10;
const F_SETOWN_EX: c_int = 15;
const F_OWNER_TID: c_int = 0;

fn attributes(kind: u32, config: u64) -> perf_event_attr {
    let mut attributes = perf_event_attr::default();
    (attributes.size, attributes.type_, attributes.config) = (size_of::<perf_event_attr>() as u32, kind, config);
    attributes
}

fn open(_: &Guest, attributes: &mut perf_event_attr) -> Result<OwnedFd> {
    // SAFETY: the attributes are valid, and a descriptor that the call gives is new.
    unsafe {
        match perf_event_open_sys::perf_event_open(attributes, 0, -1, -1, sys::PERF_FLAG_FD_CLOEXEC.into()) {
            ..0 => Err(Errno::from_raw_os_error(*libc::__errno_location())),
            descriptor => Ok(OwnedFd::from_raw_fd(descriptor)),
        }
    }
}

/// A filter may end the program for a call that it does not allow, instead of refusing it.
pub fn system_calls_are_filtered() -> bool {
    // SAFETY: it only reads a setting.
    unsafe { libc::prctl(libc::PR_GET_SECCOMP) != 0 }
}

pub struct Counter {
    /// The number may have become the program's.
    file: ManuallyDrop<OwnedFd>,
    id: Option<u64>,
}

impl Counter {
    pub fn open(guest: &Guest, kind: u32, config: u64) -> Result<Self> {
        let mut attributes = attributes(kind, config);
        // It either counts all the time or fails, so no count is an estimate.
        attributes.set_pinned(1);
        // A software event happens in the kernel, and would stay 0.
        attributes.set_exclude_kernel((kind != SOFTWARE).into());
        attributes.set_exclude_hv(1);
        let file = crate::database::out_of_the_way(open(guest, &mut attributes)?)?;
        let mut counter = Self { file: ManuallyDrop::new(file), id: None };
        counter.id = counter.present_id();
        Ok(counter)
    }

    fn present_id(&self) -> Option<u64> {
        let mut id = 0;
        // SAFETY: only a perf event knows the request, and writes one word for it. `errno` is put back.
        unsafe {
            let errno = *libc::__errno_location();
            let failure = perf_event_open_sys::ioctls::ID(self.file.as_raw_fd(), &mut id);
            *libc::__errno_location() = errno;
            (failure == 0).then_some(id)
        }
    }

    fn is_ours(&self) -> bool {
        self.id.is_some() && self.present_id() == self.id
    }

    /// `None` once the program has closed it, or the processor has no room for it.
    pub fn read(&self) -> Option<u64> {
        let mut count = [0; 8];
        (self.is_ours() && rustix::io::read(&*self.file, &mut count) == Ok(8)).then(|| u64::from_ne_bytes(count))
    }
}

impl Drop for Counter {
    fn drop(&mut self) {
        if self.is_ours() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.file) };
        }
    }
}

pub enum Entry {
    Sample { address: u64, time: u64 },
    Lost(u64),
}

/// The mapping alone keeps the event alive, so the program has no descriptor to trip over.
pub struct SampleBuffer {
    control: &'static [AtomicU64],
    data: &'static [AtomicU64],
}

impl SampleBuffer {
    const SAMPLE_BYTES: usize = 24;
    const MOST_PAGES: usize = 64;

    /// With room for `wanted` samples if the kernel grants that. Each also interrupts the thread `signalled`.
    pub fn open(guest: &Guest, period_ns: u64, wanted: usize, signalled: Option<u32>) -> Result<Self> {
        let mut attributes = attributes(SOFTWARE, sys::PERF_COUNT_SW_TASK_CLOCK.into());
        (attributes.__bindgen_anon_1.sample_period, attributes.clockid) = (period_ns, libc::CLOCK_MONOTONIC);
        attributes.sample_type = u64::from(sys::PERF_SAMPLE_IP) | u64::from(sys::PERF_SAMPLE_TIME);
        attributes.set_exclude_kernel(1);
        attributes.set_exclude_hv(1);
        attributes.set_use_clockid(1);
        let file = open(guest, &mut attributes)?;
        let page = page_bytes();
        let mut pages = (wanted * Self::SAMPLE_BYTES).div_ceil(page).next_power_of_two().min(Self::MOST_PAGES);
        // SAFETY: a new mapping touches no existing memory, and lasts until `drop`. As atomics its words may be changed
        // by the kernel. The descriptor is ours, and each `fcntl` gets the argument that it expects.
        unsafe {
            let access = ProtFlags::READ | ProtFlags::WRITE;
            let memory = loop {
                match mmap(null_mut(), (1 + pages) * page, access, MapFlags::SHARED, &file, 0) {
                    Err(Errno::PERM) if pages > 1 => pages /= 2,
                    mapped => break mapped?,
                }
            };
            if let Some(tid) = signalled {
                libc::fcntl(file.as_raw_fd(), F_SETSIG, SIGNAL);
                libc::fcntl(file.as_raw_fd(), F_SETOWN_EX, &[F_OWNER_TID, tid as c_int]);
                libc::fcntl(file.as_raw_fd(), libc::F_SETFL, libc::O_ASYNC);
            }
            let (control, data) = std::slice::from_raw_parts(memory.cast(), (1 + pages) * page / 8).split_at(page / 8);
            Ok(Self { control, data })
        }
    }

    pub fn capacity(&self) -> usize {
        size_of_val(self.data) / Self::SAMPLE_BYTES
    }

    /// Tells whether it was full, unless it was empty.
    pub fn empty(&mut self, mut take: impl FnMut(Entry)) -> Option<bool> {
        let head = self.control[offset_of!(perf_event_mmap_page, data_head) / 8].load(Acquire);
        let tail = &self.control[offset_of!(perf_event_mmap_page, data_tail) / 8];
        let mut position = tail.load(Relaxed);
        let used = head.checked_sub(position).filter(|&used| used > 0)? as usize;
        while position < head {
            let word = |index: usize| self.data[(position as usize / 8 + index) % self.data.len()].load(Relaxed);
            let [a, b, c, d, _, _, e, f] = word(0).to_ne_bytes();
            match u32::from_ne_bytes([a, b, c, d]) {
                sys::PERF_RECORD_SAMPLE => take(Entry::Sample { address: word(1), time: word(2) }),
                sys::PERF_RECORD_LOST => take(Entry::Lost(word(2))),
                _ => {}
            }
            position += u64::from(u16::from_ne_bytes([e, f])).max(8);
        }
        tail.store(head, Release);
        Some(used + 2 * Self::SAMPLE_BYTES > size_of_val(self.data))
    }
}

impl Drop for SampleBuffer {
    fn drop(&mut self) {
        let bytes = size_of_val(self.control) + size_of_val(self.data);
        // SAFETY: `open` mapped exactly this, and the references go with `self`.
        let _ = unsafe { munmap(self.control.as_ptr().cast_mut().cast(), bytes) };
    }
}
