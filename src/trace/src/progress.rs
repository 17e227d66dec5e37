/// Hears how far long work has come.
pub trait Progress: Send + Sync {
    /// Starts a stage of `total` steps, and ends the one before.
    fn begin(&self, stage: &'static str, total: u64);
    fn advance(&self, steps: u64);
}

pub struct Silent;

impl Progress for Silent {
    fn begin(&self, _: &'static str, _: u64) {}
    fn advance(&self, _: u64) {}
}
