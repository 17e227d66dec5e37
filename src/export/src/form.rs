//! What the tables of histograms and of parallel regions share.

use kymo_analysis::words::one_line;

#[derive(Clone, Copy)]
pub enum Form {
    Table,
    Json,
    Csv,
}

impl Form {
    /// By a command's flags.
    pub fn chosen(json: bool, csv: bool) -> Self {
        match (json, csv) {
            (true, _) => Self::Json,
            (_, true) => Self::Csv,
            _ => Self::Table,
        }
    }
}

pub(crate) fn percent(share: Option<f64>) -> String {
    share.filter(|share| share.is_finite()).map_or("-".into(), |share| format!("{:.1}%", 100.0 * share))
}

pub(crate) fn line<const N: usize>(cells: [impl AsRef<str>; N], name: &str) -> String {
    let cells: String = cells.iter().map(|cell| format!("{:>11}", cell.as_ref())).collect();
    format!("{cells}  {}\n", one_line(name))
}
