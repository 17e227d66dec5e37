//! Reads the clocks. Ticks are stored raw: only a reader turns them into time.

use kymo_format::record::ClockPair;

/// Where ticks come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    CycleCounter,
    Monotonic,
}

impl Clock {
    /// Trusts the cycle counter only if the kernel does: it has checked that it is steady and the same on all cores.
    pub fn choose() -> Self {
        let source = std::fs::read("/sys/devices/system/clocksource/clocksource0/current_clocksource");
        match source.as_deref() {
            Ok(b"tsc\n") if cfg!(target_arch = "x86_64") => Self::CycleCounter,
            _ => Self::Monotonic,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::CycleCounter => "tsc",
            Self::Monotonic => "monotonic",
        }
    }

    #[inline(always)]
    pub fn ticks(self) -> u64 {
        match self {
            // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
            #[cfg(target_arch = "x86_64")]
            Self::CycleCounter => unsafe { std::arch::x86_64::_rdtsc() },
            _ => monotonic_ns(),
        }
    }

    /// Takes the tightest of a few readings, since any one may be interrupted.
    pub fn pair(self) -> ClockPair {
        let read = || {
            let (before, monotonic_ns, after) = (self.ticks(), monotonic_ns(), self.ticks());
            let width = after.wrapping_sub(before);
            (width, ClockPair { ticks: before + width / 2, monotonic_ns, wall_ns: nanoseconds(libc::CLOCK_REALTIME) })
        };
        let (_, best) = (0..3).fold(read(), |best, _| std::cmp::min_by_key(best, read(), |(width, _)| *width));
        self.adopt(best)
    }

    /// This clock's version of a reading that was taken before the clock was chosen.
    pub fn adopt(self, pair: ClockPair) -> ClockPair {
        if self == Self::Monotonic { ClockPair { ticks: pair.monotonic_ns, ..pair } } else { pair }
    }
}

#[inline]
pub fn monotonic_ns() -> u64 {
    nanoseconds(libc::CLOCK_MONOTONIC)
}

pub fn thread_cpu_ns() -> u64 {
    nanoseconds(libc::CLOCK_THREAD_CPUTIME_ID)
}

#[inline]
fn nanoseconds(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writing. These clocks always exist, so `errno` stays as it is.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
