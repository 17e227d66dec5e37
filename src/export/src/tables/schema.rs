//! The tables and their columns.

use kymo_trace::Result;

pub use super::hdf5::protocol::Kind;

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Int32(i32),
    Int64(i64),
    Float(f64),
    Text(&'a str),
}

#[derive(Clone, Copy)]
pub enum Table {
    State,
    Event,
    Comm,
    Region,
    Instant,
    Counter,
    Names,
    StateLabels,
    EventTypes,
    EventValues,
}

type Columns = &'static [(&'static str, Kind)];

/// In the order of [`Table`].
#[rustfmt::skip]
pub const TABLES: [(&str, Columns); 10] = {
    use Kind::*;
    [
        ("state", &[
            ("task", Int32), ("thread", Int32), ("cpu", Int32), ("time", Int64), ("endtime", Int64), ("state", Int32),
            ("appl", Int32),
        ]),
        ("event", &[
            ("task", Int32), ("thread", Int32), ("cpu", Int32), ("time", Int64), ("event", Int32), ("value", Int64),
            ("appl", Int32),
        ]),
        ("comm", &[
            ("send_task", Int32), ("send_thread", Int32), ("send_cpu", Int32),
            ("recv_task", Int32), ("recv_thread", Int32), ("recv_cpu", Int32),
            ("logical_send", Int64), ("physical_send", Int64), ("logical_recv", Int64), ("physical_recv", Int64),
            ("size", Int64), ("tag", Int32), ("appl", Int32),
        ]),
        ("region", &[
            ("task", Int32), ("thread", Int32), ("name", Int32), ("depth", Int32), ("time", Int64), ("endtime", Int64),
        ]),
        ("instant", &[("task", Int32), ("thread", Int32), ("name", Int32), ("time", Int64)]),
        ("counter", &[("task", Int32), ("thread", Int32), ("name", Int32), ("time", Int64), ("value", Float)]),
        ("names", &[("name", Text), ("category", Text)]),
        ("state_labels", &[("state", Int32), ("label", Text)]),
        ("event_types", &[("event", Int32), ("label", Text)]),
        ("event_values", &[("event", Int32), ("value", Int64), ("label", Text)]),
    ]
};

/// Stores rows, whose cells follow their table's columns.
pub trait Store {
    fn row<const N: usize>(&mut self, table: Table, cells: [Cell<'_>; N]) -> Result<()>;
}
