//! A writer for each output format. All of them stream, and a file appears only once it is whole.

pub mod chrome;
pub mod classify;
pub mod compare;
pub mod dasf;
pub mod database;
pub mod draft;
pub mod dump;
pub mod folded;
pub mod histogram;
pub mod info;
mod json;
pub mod openmp;
mod output;
pub mod paraver;
pub mod pop;
pub mod report;
pub mod tables;
pub mod tau;
mod text;
