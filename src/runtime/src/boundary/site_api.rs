//! Names for probes that stand for a place in the program's code.

use std::slice::from_raw_parts;

use kymo_format::record::Record;
use kymo_format::site::Symbol;

use super::guest;
use crate::inside::code::Code;
use crate::{names, process};

/// A name that is another for each address in the program's code. For a return address, pass it minus one. It takes
/// a lock, so callers keep the result.
///
/// # Safety
/// Each pointer and length are those of a `str`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_probe_intern_at(
    category: *const u8,
    category_length: usize,
    text: *const u8,
    length: usize,
    address: usize,
) -> u32 {
    // SAFETY: as the caller promises.
    let (category, text) =
        unsafe { (str::from_utf8_unchecked(from_raw_parts(category, category_length)), from_raw_parts(text, length)) };
    let site = guest::visit(|guest| Code::get(guest).site_of(guest, address as u64)).flatten();
    names::intern_at(category, text, site.as_ref())
}

/// Says what is at an address, for a probe that knows more of it than the program's debugging information does.
///
/// # Safety
/// Each pointer and length are those of a `str`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_probe_describe(
    function: *const u8,
    function_length: usize,
    file: *const u8,
    file_length: usize,
    line: u32,
    address: usize,
) {
    // SAFETY: as the caller promises.
    let [function, file] = [(function, function_length), (file, file_length)]
        .map(|(text, length)| unsafe { str::from_utf8_unchecked(from_raw_parts(text, length)) });
    guest::visit(|guest| {
        let site = Code::get(guest).site_of(guest, address as u64)?;
        let symbol = Symbol { site, function: function.into(), file: file.into(), line, inlined_into: Vec::new() };
        process::session(guest).map(|session| session.define(guest, &Record::Symbol(symbol).to_bytes()))
    });
}
