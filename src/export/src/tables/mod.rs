//! A trace as tables, for HDF5, CSV and Parquet. Tasks and threads count from 1, as in Paraver.

mod arguments;
mod catalogue;
pub mod csv;
mod events;
pub mod hdf5;
mod packed;
pub mod parquet;
mod rows;
mod samples;
mod schema;
