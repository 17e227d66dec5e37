//! Where the recorder meets C, the kernel and raw memory. Each module offers the rest a safe interface.

mod allocator;
mod c_api;
pub mod clock;
pub mod fork;
pub mod guest;
pub mod hooks;
pub mod interface;
pub mod lease;
pub mod mapping;
#[cfg(feature = "shared")]
mod probe_api;
pub mod thread_local;
pub mod threads;
