//! The tables and their columns.

use kymo_trace::Result;
use kymo_trace::crew::Crew;

pub use kymo_hdf5::protocol::Kind;

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Int32(i32),
    Int64(i64),
    Float(f64),
    /// One ASCII letter.
    Letter(char),
    /// One of kymo's own words, of up to 8 letters.
    Word(&'static str),
    Text(&'a str),
}

#[inline(always)]
pub fn small(number: u32) -> Cell<'static> {
    Cell::Int32(number as i32)
}

#[inline(always)]
pub fn large(number: u64) -> Cell<'static> {
    Cell::Int64(number as i64)
}

macro_rules! tables {
    ($($table:ident $name:literal { $($kind:ident: $($column:literal)+,)+ })*) => {
        #[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
        pub enum Table {
            $($table,)*
        }

        /// Each table's name and columns, in the order of [`Table`].
        pub const TABLES: &[(&str, &[(&str, Kind)])] = &[$(($name, &[$($(($column, Kind::$kind),)+)+]),)*];
    };
}

tables! {
    State "state" { Int32: "task" "thread" "cpu", Int64: "time" "endtime", Int32: "state" "appl", }
    Event "event" { Int32: "task" "thread" "cpu", Int64: "time", Int32: "event", Int64: "value", Int32: "appl", }
    Comm "comm" {
        Int32: "send_task" "send_thread" "send_cpu" "recv_task" "recv_thread" "recv_cpu",
        Int64: "logical_send" "physical_send" "logical_recv" "physical_recv" "size",
        Int32: "tag" "appl",
    }
    Region "region" { Int32: "task" "thread" "name" "depth", Int64: "time" "endtime", }
    Instant "instant" { Int32: "task" "thread" "name", Int64: "time", Letter: "phase" "scope", Int64: "id", Int32: "id_name", }
    Counter "counter" { Int32: "task" "thread" "name", Int64: "time", Float: "value", }
    Argument "argument" { Word: "table", Int64: "row" "key", Word: "type", Int64: "integer", Float: "real", Int64: "text", }
    Texts "texts" { Text: "text", }
    Names "names" { Text: "name" "category" "file", Int32: "line", Text: "path", }
    Sample "sample" { Int32: "task" "thread" "pid" "tid", Int64: "time" "weight" "stack", Int32: "event" "region", }
    Stack "stack" { Int64: "stack", Int32: "depth" "frame", }
    Frames "frames" { Text: "function" "module" "file", Int32: "line" "inlined", }
    SampledEvents "sampled_events" { Text: "name", }
    Thread "thread" {
        Int32: "task" "thread" "cpu",
        Int64: "time" "endtime",
        Text: "host" "pid" "tid" "process_name" "thread_name",
    }
    StateLabels "state_labels" { Int32: "state", Text: "label", }
    EventTypes "event_types" { Int32: "event", Text: "label", }
    EventValues "event_values" { Int32: "event", Int64: "value", Text: "label", }
}

/// Stores rows, whose cells follow their table's columns.
pub trait Store {
    /// Whether each process's rows of a table must come together.
    const SPLITS: bool = false;

    /// If the store splits: the rows that follow are of this task, from 1, or with 0 of none.
    fn turn_to(&mut self, _task: u32) -> Result<()> {
        Ok(())
    }

    /// Each member of a crew has stored the rows of its share. From here on the lead's store has them all.
    fn join_crew(&mut self, _crew: &Crew) -> Result<()> {
        Ok(())
    }

    fn row<const N: usize>(&mut self, table: Table, cells: [Cell<'_>; N]) -> Result<()>;
}
