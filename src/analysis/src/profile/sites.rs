//! Calls and time by the place in the code that a name is kept apart for.

use std::cmp::Reverse;

use indexmap::IndexMap;
use kymo_format::site::Symbol;
use kymo_format::totals::chains::Figures;
use kymo_trace::Name;
use serde::Serialize;

use super::Costs;

#[derive(Serialize)]
pub struct Site<'a> {
    pub name: &'a str,
    /// What is not known is empty, or 0.
    pub function: &'a str,
    pub file: &'a str,
    pub line: u32,
    pub module: &'a str,
    /// Of a line with several, the first that was met.
    pub address: u64,
    #[serde(skip)]
    pub place: String,
    #[serde(flatten)]
    pub costs: Costs,
}

/// By falling exclusive time. A compiler may turn one line into several calls, and those make one site.
pub(super) fn sites<'a>(called: impl Iterator<Item = (&'a Name, Figures)>) -> Vec<Site<'a>> {
    let mut by_place = IndexMap::<_, (&Symbol, Figures)>::new();
    for (name, figures) in called {
        let Some(symbol @ Symbol { site, function, file, line, .. }) = name.site() else { continue };
        let place = (&name.text, function, file, line, (*line == 0).then_some(site));
        by_place.entry(place).or_insert((symbol, Figures::default())).1.add(&figures);
    }
    let site = |((name, ..), (symbol, figures)): ((&'a String, _, _, _, _), (&'a Symbol, Figures))| Site {
        name,
        function: &symbol.function,
        file: &symbol.file,
        line: symbol.line,
        module: &symbol.site.module,
        address: symbol.site.address,
        place: place(symbol),
        costs: figures.into(),
    };
    let mut sites: Vec<_> = by_place.into_iter().map(site).collect();
    sites.sort_by_key(|site| Reverse(site.costs.exclusive_ns));
    sites
}

/// Such as "solve, heat.c:40".
pub fn place(symbol: &Symbol) -> String {
    let spot = match symbol.line {
        0 => format!("{}+{:#x}", symbol.site.module, symbol.site.address),
        line => format!("{}:{line}", symbol.file),
    };
    if symbol.function.is_empty() { spot } else { format!("{}, {spot}", symbol.function) }
}
