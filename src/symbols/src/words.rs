//! How a place in the code is shown.

use std::path::Path;

use kymo_format::site::{Site, Symbol};

use crate::is_anonymous;

pub fn file_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path)
}

/// Such as `heat+0x1139`, which is what `addr2line` wants.
pub fn address(site: &Site) -> String {
    format!("{}+{:#x}", file_name(&site.module), site.address)
}

/// Such as `main (heat.c:12)`, or with less to go by `main (heat+0x1139)` and `(heat+0x1139)`.
pub fn place(Symbol { site, function, file, line, .. }: &Symbol) -> String {
    let at = if *line == 0 { address(site) } else { format!("{}:{line}", file_name(file)) };
    if function.is_empty() || is_anonymous(function) { format!("({at})") } else { format!("{function} ({at})") }
}
