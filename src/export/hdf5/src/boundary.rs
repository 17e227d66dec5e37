//! Where the plug-in meets `kymo`, and where it hands HDF5 raw rows.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::mem::ManuallyDrop;
use std::panic::catch_unwind;
use std::slice::from_raw_parts;

use hdf5_metno::{Dataset, Dataspace, Datatype, Error, Result};
use hdf5_metno_sys::h5d::H5Dwrite;
use hdf5_metno_sys::h5p::H5P_DEFAULT;

use crate::protocol::{Entry, Kind};
use crate::writer::{Writer, row_type};

const _: Entry = kymo_hdf5_ask;

thread_local! {
    /// After a failure the file is left open: HDF5 can crash while closing one that it could not write.
    static WRITER: ManuallyDrop<RefCell<Writer>> = ManuallyDrop::default();
}

/// # Safety
/// Each pointer and length are those of a slice.
#[unsafe(no_mangle)]
unsafe extern "C" fn kymo_hdf5_ask(request: *const u8, length: usize, rows: *const u8, bytes: usize) -> *const c_char {
    // SAFETY: as the caller promises.
    let (request, rows) = unsafe { (from_raw_parts(request, length), from_raw_parts(rows, bytes)) };
    let outcome = catch_unwind(|| WRITER.with(|writer| writer.borrow_mut().serve(request, rows)));
    match outcome.unwrap_or_else(|_| Err("the HDF5 writer failed".into())) {
        Ok(()) => std::ptr::null(),
        Err(cause) => CString::new(cause).unwrap_or_default().into_raw(),
    }
}

/// Writes packed rows into `place`, which is a selection of `dataset`.
pub fn write_rows(
    dataset: &Dataset,
    place: &Dataspace,
    columns: &[(String, Kind)],
    rows: &[u8],
    texts: Vec<String>,
) -> Result<()> {
    let layout = row_type(columns);
    let texts = texts.into_iter().map(CString::new).collect::<Result<Vec<_>, _>>().map_err(|_| "a name holds a NUL")?;
    let text_fields = layout.fields.iter().zip(columns).filter(|(_, (_, kind))| *kind == Kind::Text);
    let offsets: Vec<usize> = text_fields.map(|(field, _)| field.offset).collect();
    let count = rows.len() / layout.size;
    if texts.len() != count * offsets.len() {
        return Err("rows and their texts differ in number".into());
    }
    let mut rows = std::borrow::Cow::from(rows);
    let places = (0..count).flat_map(|row| offsets.iter().map(move |offset| row * layout.size + offset));
    for (text, at) in texts.iter().zip(places) {
        rows.to_mut()[at..at + size_of::<usize>()].copy_from_slice(&text.as_ptr().expose_provenance().to_ne_bytes());
    }
    let row_type = Datatype::from_descriptor(&hdf5_metno::types::TypeDescriptor::Compound(layout))?;
    let memory = Dataspace::try_new(count)?;
    // SAFETY: `rows` holds `count` rows of `row_type`, and each text cell in them points to a string in `texts`.
    let status = hdf5_metno::sync::sync(|| unsafe {
        H5Dwrite(dataset.id(), row_type.id(), memory.id(), place.id(), H5P_DEFAULT, rows.as_ptr().cast())
    });
    if status < 0 { Err(Error::query()?) } else { Ok(()) }
}
