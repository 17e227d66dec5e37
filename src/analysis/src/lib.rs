//! What a trace holds, whether to trust it, and where its time went.

pub mod caveats;
pub mod open_regions;
pub mod profile;
pub mod summary;
pub mod words;
