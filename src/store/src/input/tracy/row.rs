//! One line of a Tracy CSV. Tracy quotes nothing, so names hold separators; a spreadsheet that saves the file does quote.

use std::borrow::Cow;

use super::header::{Column, Header};

pub struct Row<'a> {
    header: &'a Header,
    /// One for each of its columns.
    cells: Vec<Cow<'a, str>>,
}

/// The fields of a line that is quoted as a spreadsheet does it: each either whole, or not at all.
fn quoted_fields(line: &str, separator: &str) -> Option<Vec<Cow<'static, str>>> {
    let &[delimiter] = separator.as_bytes() else { return None };
    let any = |is_edge: fn(&str) -> bool| line.split(separator).any(is_edge);
    if !any(|field| field.starts_with('"')) || !any(|field| field.ends_with('"')) {
        return None;
    }
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(delimiter).has_headers(false).buffer_capacity(line.len());
    let record = reader.from_reader(line.as_bytes()).into_records().next()?.ok()?;
    Some(record.iter().map(|field| field.to_owned().into()).collect())
}

/// Makes one field of `surplus + 1`.
fn join(fields: &mut Vec<Cow<'_, str>>, at: usize, surplus: usize, separator: &str) {
    if surplus > 0 {
        let whole = fields.drain(at..=at + surplus).collect::<Vec<_>>().join(separator);
        fields.insert(at, whole.into());
    }
}

impl<'a> Row<'a> {
    /// `None` for an empty one.
    pub fn of(line: &'a str, header: &'a Header) -> Result<Option<Self>, String> {
        let (separator, width) = (header.separator.as_str(), header.columns.len());
        let quoted = line.contains('"').then(|| quoted_fields(line, separator)).flatten();
        // Quotes in a name that nobody quoted may swallow the other fields. A zone's text may be missing.
        let quoted = quoted.filter(|fields| fields.len() + 1 >= width || line.split(separator).count() < width);
        let mut cells = quoted.unwrap_or_else(|| line.split(separator).map(Cow::from).collect());
        let filled = cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1);
        if filled == 0 {
            return Ok(None);
        }
        let (name, text) = (header.place(Column::Name).unwrap_or(0), header.place(Column::Text));
        // A spreadsheet pads all rows to the widest, and an editor may drop an empty zone text.
        cells.truncate(filled.max(width));
        cells.extend((text == Some(width - 1)).then_some("".into()));
        let surplus = cells.len().checked_sub(width);
        let surplus = surplus.ok_or_else(|| format!("it has {} fields, and the header {width}", cells.len()))?;
        // A zone's text may hold separators too. Then the name ends where the numbers fall into their columns.
        let numbers = [Column::Line, Column::Start, Column::Duration].map(|column| header.place(column));
        let is_number = |place: &usize, shift: &usize| cells[place + shift].trim().parse::<i64>().is_ok();
        let is_call = |shift: &usize| numbers.iter().flatten().all(|place| is_number(place, shift));
        let is_plot = |shift: &usize| header.place(Column::Start).is_some_and(|place| is_number(&place, shift));
        let shift = || (0..=surplus).find(is_call).or_else(|| (0..=surplus).find(is_plot));
        let text = text.filter(|&text| text > name && surplus > 0);
        let in_name = text.and_then(|_| shift()).unwrap_or(surplus);
        join(&mut cells, name, in_name, separator);
        join(&mut cells, text.unwrap_or(name), surplus - in_name, separator);
        let row = Self { header, cells };
        if in_name > 0 && !row.is_consistent() {
            return Err(format!("it has more fields than the header, and not because of a {separator:?} in its name"));
        }
        Ok(Some(row))
    }

    /// As when decimal commas or thousands separators have shifted the fields, it is not.
    fn is_consistent(&self) -> bool {
        let rising = [Column::Least, Column::Mean, Column::Most, Column::Total].map(|column| self.whole(column));
        rising.into_iter().filter_map(|number| number.ok().flatten()).is_sorted()
    }

    pub fn text(&self, column: Column) -> &str {
        self.header.place(column).map_or("", |place| self.cells[place].trim())
    }

    /// Whether it has nothing in a column that the header has.
    pub fn lacks(&self, column: Column) -> bool {
        self.header.place(column).is_some() && self.text(column).is_empty()
    }

    fn fault(&self, column: Column, kind: &str) -> String {
        let shown: String = self.text(column).chars().take(40).collect();
        format!("its {} is {shown:?}, which is not {kind}", column.title())
    }

    /// It may have a decimal comma. Tracy writes `nan` for what it can't work out.
    pub fn fraction(&self, column: Column) -> Result<Option<f64>, String> {
        let text = self.text(column);
        let number = (!text.is_empty()).then(|| text.replace(',', ".").parse::<f64>()).transpose();
        Ok(number.map_err(|_| self.fault(column, "a number"))?.filter(|number| number.is_finite()))
    }

    /// A fraction is cut off. With three digits after it, a point or a comma may as well separate thousands.
    pub fn whole(&self, column: Column) -> Result<Option<i64>, String> {
        let text = self.text(column);
        let is_ambiguous =
            || text.rsplit_once(['.', ',']).is_some_and(|(start, end)| start.len() <= 3 && end.len() == 3);
        let number = match text.parse() {
            Ok(number) => Some(number),
            Err(_) if text.is_empty() => return Ok(None),
            Err(_) if is_ambiguous() => None,
            Err(_) => self.fraction(column).ok().flatten().filter(|number| *number < 9e18).map(|number| number as i64),
        };
        let fault = || self.fault(column, "a whole number from 0 up, without thousands separators");
        number.filter(|&number| number >= 0).map(Some).ok_or_else(fault)
    }

    pub fn needed(&self, column: Column) -> Result<i64, String> {
        self.whole(column)?.ok_or_else(|| format!("its {} is empty", column.title()))
    }
}
