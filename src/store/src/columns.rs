//! Turns a profile's rows into a dataset's columns, and back.

use kymo_hdf5::protocol::{Cells, Column};

use crate::profile::{Function, Kind, Rows, Zone};

/// What a column of integers holds for a figure that is not known. One of floats holds NaN.
const UNKNOWN: i64 = -1;
/// The one column that TheBundle lacks.
const EXCLUSIVE: &str = "exclusive_ns";

trait Cell: Sized {
    fn store<'a>(cells: impl Iterator<Item = &'a Self>) -> Cells
    where
        Self: 'a;
    fn load(cells: Cells) -> Option<Vec<Self>>;
}

impl Cell for String {
    fn store<'a>(cells: impl Iterator<Item = &'a Self>) -> Cells {
        Cells::Texts(cells.map(|text| text.replace('\0', "\\x00")).collect())
    }

    fn load(cells: Cells) -> Option<Vec<Self>> {
        if let Cells::Texts(texts) = cells { Some(texts) } else { None }
    }
}

impl Cell for i64 {
    fn store<'a>(cells: impl Iterator<Item = &'a Self>) -> Cells {
        Cells::Integers(cells.copied().collect())
    }

    fn load(cells: Cells) -> Option<Vec<Self>> {
        match cells {
            Cells::Integers(numbers) => Some(numbers),
            Cells::Floats(numbers) => Some(numbers.into_iter().map(|number| number as i64).collect()),
            Cells::Texts(_) => None,
        }
    }
}

impl Cell for f64 {
    fn store<'a>(cells: impl Iterator<Item = &'a Self>) -> Cells {
        Cells::Floats(cells.copied().collect())
    }

    fn load(cells: Cells) -> Option<Vec<Self>> {
        match cells {
            Cells::Integers(numbers) => Some(numbers.into_iter().map(|number| number as f64).collect()),
            Cells::Floats(numbers) => Some(numbers),
            Cells::Texts(_) => None,
        }
    }
}

impl Cell for Option<i64> {
    fn store<'a>(cells: impl Iterator<Item = &'a Self>) -> Cells {
        Cells::Integers(cells.map(|cell| cell.unwrap_or(UNKNOWN)).collect())
    }

    fn load(cells: Cells) -> Option<Vec<Self>> {
        Some(i64::load(cells)?.into_iter().map(|number| (number != UNKNOWN).then_some(number)).collect())
    }
}

impl Cell for Option<f64> {
    fn store<'a>(cells: impl Iterator<Item = &'a Self>) -> Cells {
        Cells::Floats(cells.map(|cell| cell.unwrap_or(f64::NAN)).collect())
    }

    fn load(cells: Cells) -> Option<Vec<Self>> {
        Some(f64::load(cells)?.into_iter().map(|number| number.is_finite().then_some(number)).collect())
    }
}

/// Gives a row's type its columns, each with its usual width in bytes.
macro_rules! layout {
    ($row:ident: $($field:ident $width:literal),+) => {
        impl $row {
            const COLUMNS: &[&str] = &[$(stringify!($field)),+];

            fn store(rows: &[Self]) -> Vec<Column> {
                vec![$(Column {
                    name: stringify!($field).into(),
                    width: $width,
                    cells: Cell::store(rows.iter().map(|row| &row.$field)),
                }),+]
            }

            fn load(count: usize, columns: Vec<Column>) -> Result<Vec<Self>, String> {
                let mut rows: Vec<_> = std::iter::repeat_with(Self::default).take(count).collect();
                for Column { name, cells, .. } in columns {
                    let filled = match name.as_str() {
                        $(stringify!($field) => Cell::load(cells).map(|cells| {
                            rows.iter_mut().zip(cells).for_each(|(row, cell)| row.$field = cell)
                        }),)+
                        _ => Some(()),
                    };
                    filled.ok_or_else(|| format!("its column {name} has the wrong type"))?;
                }
                Ok(rows)
            }
        }
    };
}

layout!(Function: file 256, line_number 4, function 128, call_count 4, total_time 8, cumulative_time 8);
layout!(
    Zone: name 128, src_file 256, src_line 4, total_ns 8, total_perc 8, counts 4, mean_ns 8, min_ns 8, max_ns 8,
    std_ns 8, exclusive_ns 8
);

impl Kind {
    pub(crate) fn columns(self) -> &'static [&'static str] {
        match self {
            Self::CProfile => Function::COLUMNS,
            Self::Tracy => Zone::COLUMNS,
        }
    }

    /// Nothing else marks a dataset's kind.
    pub(crate) fn with_columns(names: &[String]) -> Option<Self> {
        let is_there = |column: &&str| *column == EXCLUSIVE || names.iter().any(|name| name == column);
        [Self::CProfile, Self::Tracy].into_iter().find(|kind| kind.columns().iter().all(is_there))
    }
}

impl Rows {
    pub(crate) fn to_columns(&self) -> Vec<Column> {
        match self {
            Self::CProfile(rows) => Function::store(rows),
            Self::Tracy(rows) => {
                let has_exclusive = rows.iter().any(|row| row.exclusive_ns.is_some());
                Zone::store(rows).into_iter().filter(|column| has_exclusive || column.name != EXCLUSIVE).collect()
            }
        }
    }

    pub(crate) fn from_columns(kind: Kind, count: usize, columns: Vec<Column>) -> Result<Self, String> {
        match kind {
            Kind::CProfile => Function::load(count, columns).map(Self::CProfile),
            Kind::Tracy => Zone::load(count, columns).map(Self::Tracy),
        }
    }
}
