//! Bundles Tracy's client into a static library that the C and C++ loops link.

pub use tracy_client_sys::*;
