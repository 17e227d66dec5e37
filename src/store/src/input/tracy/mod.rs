//! What `tracy-csvexport` writes: a row for each zone or, with `-u` or `-g`, for each call.

mod header;
mod row;

use std::io::{BufRead, BufReader, Read};

use indexmap::IndexMap;

use self::header::{Column, Header};
use self::row::Row;
use super::MOST_ROWS;
use super::spread::Spread;
use crate::profile::Zone;

const LONGEST_LINE_BYTES: u64 = 16 << 20;
/// Titles and empty rows may come first.
const MOST_LINES_BEFORE_HEADER: usize = 100;
const NO_HEADER: &str = "it is not Tracy's CSV of zones, whose header has name, total_ns and counts";

pub fn starts(bytes: &[u8]) -> bool {
    let mut text = Vec::new();
    let _ = kymo_trace::text(bytes).read_to_end(&mut text);
    String::from_utf8_lossy(&text).split(['\n', '\r']).any(|line| matches!(Header::of(line), Some(Ok(_))))
}

#[derive(Default)]
struct Zones {
    summed: Vec<Zone>,
    /// By name, file and line.
    calls: IndexMap<(String, String, i64), Spread>,
    /// When the last call ended, which stands in for the capture's length.
    end_ns: i64,
}

impl Zones {
    fn add_zone(&mut self, row: &Row<'_>) -> Result<(), String> {
        // The sums that a spreadsheet puts below. A zone has a file.
        if row.text(Column::Name).eq_ignore_ascii_case("total") && row.lacks(Column::File) {
            return Ok(());
        }
        let (total_ns, counts) = (row.needed(Column::Total)?, row.needed(Column::Counts)?);
        self.summed.push(Zone {
            name: row.text(Column::Name).into(),
            src_file: row.text(Column::File).into(),
            src_line: row.whole(Column::Line)?.unwrap_or(0),
            total_ns,
            total_perc: row.fraction(Column::Share)?,
            counts,
            mean_ns: row.whole(Column::Mean)?.or(total_ns.checked_div(counts)).unwrap_or(0),
            min_ns: row.whole(Column::Least)?,
            max_ns: row.whole(Column::Most)?,
            std_ns: row.fraction(Column::Deviation)?,
            exclusive_ns: None,
        });
        Ok(())
    }

    fn add_call(&mut self, row: &Row<'_>) -> Result<(), String> {
        // A point of a plot has no duration.
        let Some(duration) = row.whole(Column::Duration)? else { return Ok(()) };
        let (name, file, line) = (row.text(Column::Name), row.text(Column::File), row.whole(Column::Line)?);
        self.calls.entry((name.into(), file.into(), line.unwrap_or(0))).or_default().add(duration as u64);
        self.end_ns = self.end_ns.max(row.whole(Column::Start)?.map_or(0, |start| start.saturating_add(duration)));
        Ok(())
    }

    fn add(&mut self, line: &str, header: &Header) -> Result<(), String> {
        let Some(row) = Row::of(line, header)? else { return Ok(()) };
        if self.summed.len() + self.calls.len() >= MOST_ROWS {
            return Err(format!("there are more than {MOST_ROWS} zones"));
        }
        if header.has_calls() { self.add_call(&row) } else { self.add_zone(&row) }
    }

    fn finish(self) -> Vec<Zone> {
        let zone = |((name, src_file, src_line), spread): (_, Spread)| {
            let (total_ns, counts) = (spread.sum.try_into().unwrap_or(i64::MAX), spread.calls as i64);
            let total_perc = (self.end_ns > 0).then(|| 100.0 * total_ns as f64 / self.end_ns as f64);
            let mean_ns = total_ns / counts;
            let mut zone = Zone { name, src_file, src_line, total_ns, total_perc, counts, mean_ns, ..Zone::default() };
            spread.describe(&mut zone);
            zone
        };
        self.summed.into_iter().chain(self.calls.into_iter().map(zone)).collect()
    }
}

pub fn read(file: impl Read) -> Result<Vec<Zone>, String> {
    let mut file = BufReader::new(kymo_trace::text(file));
    let (mut zones, mut header, mut number, mut text) = (Zones::default(), None, 0, String::new());
    loop {
        text.clear();
        match file.by_ref().take(LONGEST_LINE_BYTES).read_line(&mut text) {
            Ok(0) => return header.map(|_| zones.finish()).ok_or_else(|| NO_HEADER.into()),
            Ok(length) if (length as u64) < LONGEST_LINE_BYTES => {}
            Ok(_) => return Err(format!("line {} is over {} MiB long", number + 1, LONGEST_LINE_BYTES >> 20)),
            Err(cause) => return Err(format!("line {}: {cause}", number + 1)),
        }
        for line in text.trim_end_matches(['\r', '\n']).split('\r') {
            number += 1;
            match &header {
                Some(header) => zones.add(line, header).map_err(|cause| format!("line {number}: {cause}"))?,
                None if line.to_ascii_lowercase().starts_with("messagename") => {
                    return Err("it has Tracy's messages, not its zones; export it without -m".into());
                }
                None if number > MOST_LINES_BEFORE_HEADER => return Err(NO_HEADER.into()),
                None => header = Header::of(line).transpose()?,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    const TITLES: [&str; 7] = ["name", "src_file", "src_line", "total_ns", "counts", "min_ns", "max_ns"];

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_name_is_read_whole_with_any_separator_and_order(
            name in "[a-zß<][a-z0-9ß<>,;:|\t\" ]{0,20}[a-z>]",
            separator in select(&[",", ";", "\t", " | ", "::"][..]),
            line_end in select(&["\n", "\r\n", "\r"][..]),
            order in Just((0..TITLES.len()).collect::<Vec<_>>()).prop_shuffle(),
            is_quoted: bool,
        ) {
            let is_quoted = is_quoted && separator.len() == 1;
            // Without quoting, such a name can't be told from a quoted one.
            prop_assume!(is_quoted || !name.replace(' ', "").contains(&format!("{}\"", separator.trim_matches(' '))));
            let written = if is_quoted { format!("\"{}\"", name.replace('"', "\"\"")) } else { name.clone() };
            let line = |cells: [&str; 7]| order.iter().map(|&at| cells[at]).collect::<Vec<_>>().join(separator) + line_end;
            let zones = read((line(TITLES) + &line([&written, "a.c", "7", "90", "3", "10", "50"])).as_bytes());
            let (src_file, min_ns, max_ns) = ("a.c".into(), Some(10), Some(50));
            let zone = Zone { name, src_file, src_line: 7, total_ns: 90, counts: 3, mean_ns: 30, min_ns, max_ns, ..Zone::default() };
            prop_assert_eq!(zones, Ok(vec![zone]));
        }
    }
}
