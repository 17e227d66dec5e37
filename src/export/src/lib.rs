//! A writer for each output format. All of them stream, and a file appears only once it is whole.

pub mod chrome;
pub mod dasf;
pub mod draft;
pub mod dump;
pub mod info;
mod json;
mod output;
pub mod paraver;
pub mod report;
pub mod tables;
mod text;
