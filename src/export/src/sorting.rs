//! Conveniences around the external sort, whose rows are a few numbers.

use kymo_trace::sort::{Sorted, Sorter};
pub use kymo_trace::sort::{halves, join};
use kymo_trace::{Result, Trace};

/// In their order.
pub fn for_each_row<const N: usize, const KEY: usize>(
    sorter: Sorter<N, KEY>,
    mut each: impl FnMut([u64; N]) -> Result<()>,
) -> Result<()> {
    let sorted = Sorted::from_iter([sorter]);
    let mut walk = sorted.walk();
    while let Some(row) = walk.take()? {
        each(row)?;
    }
    Ok(())
}

/// Splits rows whose first column is the index of a thread.
pub fn by_thread<const N: usize, const KEY: usize>(trace: &Trace, rows: Sorter<N, KEY>) -> Result<Vec<Sorted<N, KEY>>> {
    let rows = Sorted::from_iter([rows]);
    let mut walk = rows.walk();
    let of_thread = |thread| {
        let mut own = Sorter::new(trace);
        while let Some(row) = walk.take_if(|row| row[0] == thread)? {
            own.push(row)?;
        }
        own.shelve()
    };
    (0..trace.threads.len() as u64).map(of_thread).collect()
}
