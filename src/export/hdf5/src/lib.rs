//! `libkymo-hdf5.so`: the only part of kymo that links HDF5.

#[allow(unsafe_code)]
mod boundary;
pub mod protocol;
mod writer;
