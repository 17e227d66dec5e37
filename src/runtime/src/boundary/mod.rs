//! Where the recorder meets C, the kernel and raw memory. Each module offers the rest a safe interface.

pub mod alarm;
#[cfg(feature = "allocator")]
mod allocator;
pub mod c_api;
pub mod c_types;
pub mod clock;
mod event_api;
pub mod fork;
pub mod from_c;
pub mod guest;
pub mod hooks;
pub mod image;
#[cfg(feature = "shared")]
mod inside_api;
pub mod interface;
pub mod last_error;
pub mod lease;
pub mod mapping;
mod measurement_api;
mod name_api;
pub mod perf;
#[cfg(feature = "shared")]
mod probe_api;
pub mod profiler_api;
#[cfg(feature = "shared")]
mod setting_api;
#[cfg(feature = "shared")]
mod site_api;
pub mod stack;
pub mod thread_local;
pub mod threads;
pub mod usage;
