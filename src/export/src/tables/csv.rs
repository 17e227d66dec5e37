//! A directory with a CSV file for each table.

use std::path::Path;

use kymo_trace::crew::Crew;
use kymo_trace::paraver::Layout;
use kymo_trace::{Result, Trace};

use super::rows;
use super::schema::{Cell, Store, TABLES, Table};
use crate::draft::Drafts;
use crate::output::Output;
use crate::text::{put, spreadsheet_safe};

pub fn write(trace: &Trace, directory: &Path) -> Result<()> {
    let mut drafts = Drafts::in_directory(trace, directory)?;
    let mut files = Files(Vec::new());
    for (table, columns) in TABLES.iter().copied() {
        let path = directory.join(table).with_extension("csv");
        let mut output = Output::to_shared_file(trace, &mut drafts, &path)?;
        let header: Vec<&str> = columns.iter().map(|(column, _)| *column).collect();
        if !trace.crew.is_helper() {
            put!(&mut output.block, header.join(",").as_str(), "\n");
        }
        files.0.push(output);
    }
    rows::fill(trace, &Layout::of(trace), &mut files)?;
    files.0.into_iter().try_for_each(Output::finish)?;
    drafts.commit()
}

struct Files(Vec<Output>);

impl Store for Files {
    fn join_crew(&mut self, crew: &Crew) -> Result<()> {
        self.0.iter_mut().try_for_each(|output| output.join_crew(crew))
    }

    #[inline(always)]
    fn row<const N: usize>(&mut self, table: Table, cells: [Cell<'_>; N]) -> Result<()> {
        let output = &mut self.0[table as usize];
        if cells.iter().any(|cell| matches!(cell, Cell::Text(_))) {
            put_with_text(&mut output.block, &cells);
        } else {
            for (column, cell) in cells.into_iter().enumerate() {
                put_cell(&mut output.block, cell);
                output.block.push(if column + 1 == N { b'\n' } else { b',' });
            }
        }
        output.pass_on()
    }
}

#[inline(always)]
fn put_cell(block: &mut Vec<u8>, cell: Cell<'_>) {
    match cell {
        Cell::Int32(number) => put!(block, number),
        Cell::Int64(number) => put!(block, number),
        Cell::Float(number) => put!(block, number),
        Cell::Letter(letter) => put!(block, letter),
        Cell::Word(word) => put!(block, word),
        Cell::Text(text) => put!(block, &*spreadsheet_safe(text)),
    }
}

/// Only text needs quoting, and the largest tables have none.
fn put_with_text(block: &mut Vec<u8>, cells: &[Cell<'_>]) {
    let fields = cells.iter().map(|cell| {
        let mut field = Vec::new();
        put_cell(&mut field, *cell);
        field
    });
    csv::WriterBuilder::new()
        .buffer_capacity(256)
        .from_writer(block)
        .write_record(fields)
        .expect("memory takes any row");
}
