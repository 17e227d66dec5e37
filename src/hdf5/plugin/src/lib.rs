//! `libkymo-hdf5.so`: the only part of kymo that links HDF5.

#[allow(unsafe_code)]
mod boundary;
mod reading;
mod server;
mod writing;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
