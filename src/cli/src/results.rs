//! What a command has found goes to the standard output.

use std::io::{self, Write};

use kymo_trace::At;

use crate::Failure;
use crate::crew::is_helper;
use crate::progress::Bar;

pub const STDOUT: &str = "standard output";

pub fn print(result: &[u8], bar: &Bar) -> Result<(), Failure> {
    bar.clear();
    Ok(io::stdout().write_all(if is_helper() { &[] } else { result }).at(STDOUT)?)
}

pub fn write_json(out: &mut Vec<u8>, value: &impl serde::Serialize) -> Result<(), Failure> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    Ok(writeln!(out)?)
}
