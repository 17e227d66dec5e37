//! What the kernel counts for every thread and process, whoever runs them.

pub struct Usage {
    pub user_ns: u64,
    pub kernel_ns: u64,
    pub minor_faults: u64,
    pub major_faults: u64,
    pub context_switches: u64,
}

impl Usage {
    pub fn of_thread() -> Self {
        Self::of(libc::RUSAGE_THREAD)
    }

    pub fn of_process() -> Self {
        Self::of(libc::RUSAGE_SELF)
    }

    fn of(whom: std::ffi::c_int) -> Self {
        // SAFETY: zeros are a valid `rusage`. The call can't fail, so `errno` stays as it is.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(whom, &mut usage);
            usage
        };
        let ns = |time: libc::timeval| time.tv_sec as u64 * 1_000_000_000 + time.tv_usec as u64 * 1000;
        Self {
            user_ns: ns(usage.ru_utime),
            kernel_ns: ns(usage.ru_stime),
            minor_faults: usage.ru_minflt as u64,
            major_faults: usage.ru_majflt as u64,
            context_switches: (usage.ru_nvcsw + usage.ru_nivcsw) as u64,
        }
    }
}
