//! A writer for each output format. All of them stream, and a file appears only once it is whole.

pub mod chrome;
pub mod classify;
pub mod compare;
pub mod cubex;
pub mod dasf;
pub mod database;
pub mod draft;
pub mod dump;
pub mod folded;
pub mod histogram;
pub mod html;
pub mod info;
mod json;
mod labels;
pub mod openmp;
pub mod otf2;
mod output;
pub mod paraver;
pub mod perfetto;
pub mod pop;
pub mod report;
mod roles;
mod sorting;
pub mod tables;
pub mod tau;
mod text;
