//! Gathers each table's rows into blocks, for a writer on another thread.
//!
//! Rows are packed, in native byte order. A text cell is a pointer's worth of zeros, and its text travels beside them.

use kymo_trace::Result;
use kymo_trace::crew::Crew;

use super::schema::{Cell, Store, TABLES, Table};
use crate::output::BLOCK_BYTES;

pub trait Destination {
    /// As in [`Store`].
    const SPLITS: bool = false;

    /// Takes some rows of `TABLES[table]`, and leaves an empty block in their place.
    fn append(&mut self, table: usize, task: u32, rows: &mut Vec<u8>, texts: Vec<String>) -> Result<()>;

    /// As in [`Store`].
    fn join_crew(&mut self, _crew: &Crew) -> Result<()> {
        Ok(())
    }
}

/// Rows that are not yet written.
#[derive(Default)]
struct Pending {
    rows: Vec<u8>,
    texts: Vec<String>,
    text_bytes: usize,
}

impl Pending {
    /// Gives how many bytes the cell takes.
    #[inline(always)]
    fn put(&mut self, out: &mut [u8], cell: Cell<'_>) -> usize {
        match cell {
            Cell::Int32(number) => put(out, number.to_ne_bytes()),
            Cell::Int64(number) => put(out, number.to_ne_bytes()),
            Cell::Float(number) => put(out, number.to_ne_bytes()),
            Cell::Letter(letter) => put(out, [letter as u8]),
            Cell::Word(word) => put::<8>(out, std::array::from_fn(|at| *word.as_bytes().get(at).unwrap_or(&0))),
            Cell::Text(text) => {
                self.texts.push(text.into());
                self.text_bytes += text.len();
                put(out, 0usize.to_ne_bytes())
            }
        }
    }
}

#[inline(always)]
fn put<const BYTES: usize>(out: &mut [u8], bytes: [u8; BYTES]) -> usize {
    out[..BYTES].copy_from_slice(&bytes);
    BYTES
}

pub struct Packer<D> {
    destination: D,
    task: u32,
    tables: [Pending; TABLES.len()],
}

impl<D: Destination> Packer<D> {
    pub fn new(destination: D) -> Self {
        Self { destination, task: 1, tables: Default::default() }
    }

    #[cold]
    fn append(&mut self, table: usize) -> Result<()> {
        let pending = &mut self.tables[table];
        pending.text_bytes = 0;
        self.destination.append(table, self.task, &mut pending.rows, std::mem::take(&mut pending.texts))
    }

    fn append_all(&mut self) -> Result<()> {
        (0..TABLES.len())
            .try_for_each(|table| if self.tables[table].rows.is_empty() { Ok(()) } else { self.append(table) })
    }

    pub fn finish(mut self) -> Result<D> {
        self.append_all().map(|()| self.destination)
    }
}

impl<D: Destination> Store for Packer<D> {
    const SPLITS: bool = D::SPLITS;

    #[inline]
    fn turn_to(&mut self, task: u32) -> Result<()> {
        if D::SPLITS && task != self.task {
            self.append_all()?;
            self.task = task;
        }
        Ok(())
    }

    fn join_crew(&mut self, crew: &Crew) -> Result<()> {
        self.append_all().and_then(|()| self.destination.join_crew(crew))
    }

    #[inline(always)]
    fn row<const N: usize>(&mut self, table: Table, cells: [Cell<'_>; N]) -> Result<()> {
        let pending = &mut self.tables[table as usize];
        let (mut row, mut used) = ([[0; 8]; N], 0);
        let row = row.as_flattened_mut();
        // Written out, since the compiler does not unroll a loop. Then each cell is one store at a known place.
        macro_rules! put_cells {
            ($($column:literal)*) => {$(
                if let Some(&cell) = cells.get($column) {
                    used += pending.put(&mut row[used..], cell);
                }
            )*};
        }
        const { assert!(N <= 13) };
        put_cells!(0 1 2 3 4 5 6 7 8 9 10 11 12);
        pending.rows.extend_from_slice(&row[..used]);
        if pending.rows.len() + pending.text_bytes < BLOCK_BYTES { Ok(()) } else { self.append(table as usize) }
    }
}
