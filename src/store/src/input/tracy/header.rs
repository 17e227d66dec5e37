//! Recognises the header of a Tracy CSV, and with it the separator.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    Name,
    File,
    Line,
    Total,
    Share,
    Counts,
    Mean,
    Least,
    Most,
    Deviation,
    /// These three are of exports with a row for each call.
    Start,
    Duration,
    Text,
}

const TITLES: [(&str, Column); 15] = [
    ("name", Column::Name),
    ("src_file", Column::File),
    ("src_line", Column::Line),
    ("total_ns", Column::Total),
    ("total_perc", Column::Share),
    ("counts", Column::Counts),
    ("mean_ns", Column::Mean),
    ("min_ns", Column::Least),
    ("max_ns", Column::Most),
    ("std_ns", Column::Deviation),
    ("ns_since_start", Column::Start),
    ("exec_time_ns", Column::Duration),
    ("value", Column::Text),
    ("time from start of program", Column::Start),
    ("gpu execution time", Column::Duration),
];

pub struct Header {
    pub separator: String,
    /// `None` for one that is not needed.
    pub columns: Vec<Option<Column>>,
}

impl Column {
    pub fn title(self) -> &'static str {
        TITLES.iter().find(|(_, column)| *column == self).map_or("", |(title, _)| title)
    }
}

/// The shortest gap between two titles. Longer ones have other columns in them.
fn separator(line: &str) -> Option<&str> {
    let lower = line.to_ascii_lowercase();
    let mut titles: Vec<_> = TITLES.iter().filter_map(|(title, _)| Some((lower.find(title)?, title.len()))).collect();
    titles.sort_unstable();
    let gaps = titles.array_windows().filter_map(|[(start, length), (next, _)]| line.get(start + length..*next));
    let bare = gaps.map(|gap| gap.trim_matches('"')).map(|gap| match gap.trim_matches(' ') {
        "" => gap,
        without_padding => without_padding,
    });
    bare.filter(|gap| !gap.is_empty()).min_by_key(|gap| gap.len())
}

impl Header {
    /// `None` if the line is no header.
    pub fn of(line: &str) -> Option<Result<Self, String>> {
        let separator = separator(line)?;
        let column = |title: &str| {
            let title = title.trim().trim_matches('"').trim();
            TITLES.iter().find(|(known, _)| known.eq_ignore_ascii_case(title)).map(|(_, column)| *column)
        };
        let columns = line.trim_end().trim_end_matches(separator).split(separator).map(column).collect();
        let header = Self { separator: separator.into(), columns };
        let known = || header.columns.iter().flatten();
        // A title above the header may well have two of these words.
        if known().count() < 3 {
            return None;
        }
        if let Some(twice) = known().find(|&column| known().filter(|&other| other == column).count() > 1) {
            return Some(Err(format!("it has two columns {}", twice.title())));
        }
        let needed =
            if header.has_calls() { &[Column::Name][..] } else { &[Column::Name, Column::Total, Column::Counts] };
        Some(match needed.iter().find(|&&column| header.place(column).is_none()) {
            Some(missing) => Err(format!("it has no column {}", missing.title())),
            None => Ok(header),
        })
    }

    pub fn place(&self, column: Column) -> Option<usize> {
        self.columns.iter().position(|&own| own == Some(column))
    }

    /// Whether there is a row for each call.
    pub fn has_calls(&self) -> bool {
        self.place(Column::Duration).is_some()
    }
}
