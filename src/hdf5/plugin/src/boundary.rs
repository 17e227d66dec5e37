//! Where the plug-in meets `kymo`, and where it and HDF5 exchange raw rows.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::mem::ManuallyDrop;
use std::panic::catch_unwind;
use std::slice::from_raw_parts;

use hdf5_metno::types::{CompoundType, TypeDescriptor};
use hdf5_metno::{Dataset, Dataspace, Datatype, Error, Result};
use hdf5_metno_sys::h5::H5free_memory;
use hdf5_metno_sys::h5d::{H5Dread, H5Dwrite};
use hdf5_metno_sys::h5p::H5P_DEFAULT;
use hdf5_metno_sys::h5s::H5S_ALL;
use kymo_hdf5::protocol::Entry;

use crate::server::Server;
use crate::writing::packed;

const _: Entry = kymo_hdf5_ask;

thread_local! {
    /// After a failure the file is left open: HDF5 can crash while closing one that it could not write.
    static SERVER: ManuallyDrop<RefCell<Server>> = ManuallyDrop::default();
    static REPLY: RefCell<Vec<u8>> = RefCell::default();
}

/// # Safety
/// Each pointer and length are those of a slice.
#[unsafe(no_mangle)]
unsafe extern "C" fn kymo_hdf5_ask(
    request: *const u8,
    length: usize,
    rows: *const u8,
    bytes: usize,
    reply_length: &mut usize,
) -> *const u8 {
    // SAFETY: as the caller promises.
    let (request, rows) = unsafe { (from_raw_parts(request, length), from_raw_parts(rows, bytes)) };
    let outcome = catch_unwind(|| SERVER.with(|server| server.borrow_mut().serve(request, rows)));
    let outcome = outcome.unwrap_or_else(|_| Err("the HDF5 plug-in failed".into()));
    REPLY.with_borrow_mut(|reply| {
        *reply = rmp_serde::to_vec(&outcome).unwrap_or_default();
        *reply_length = reply.len();
        reply.as_ptr()
    })
}

/// The cells of one column, converted to `cell`.
pub fn read_column(table: &Dataset, name: &str, cell: TypeDescriptor) -> Result<Vec<u8>> {
    let mut cells = vec![0u8; cell.size().checked_mul(table.size()).ok_or("a table is too large")?];
    let row_type = Datatype::from_descriptor(&TypeDescriptor::Compound(packed([(name, cell)])))?;
    // SAFETY: `cells` has room for all of the table's rows, as `row_type`.
    let status = hdf5_metno::sync::sync(|| unsafe {
        H5Dread(table.id(), row_type.id(), H5S_ALL, H5S_ALL, H5P_DEFAULT, cells.as_mut_ptr().cast())
    });
    if status < 0 { Err(Error::query()?) } else { Ok(cells) }
}

/// The cells of a column of texts of variable length.
pub fn read_long_texts(table: &Dataset, name: &str, is_unicode: bool) -> Result<Vec<String>> {
    let cell = if is_unicode { TypeDescriptor::VarLenUnicode } else { TypeDescriptor::VarLenAscii };
    let take = |address: &[u8; size_of::<usize>()]| match usize::from_ne_bytes(*address) {
        0 => String::new(),
        // SAFETY: HDF5 has made a C string for each cell that is not null, and leaves it to be freed.
        address => unsafe {
            let text = std::ptr::with_exposed_provenance_mut::<c_char>(address);
            let copy = CStr::from_ptr(text).to_string_lossy().into();
            H5free_memory(text.cast());
            copy
        },
    };
    Ok(read_column(table, name, cell)?.as_chunks().0.iter().map(take).collect())
}

/// Writes packed rows into `place`, which is a selection of `dataset`.
pub fn write_rows(
    dataset: &Dataset,
    place: &Dataspace,
    layout: CompoundType,
    rows: &[u8],
    texts: Vec<String>,
) -> Result<()> {
    let texts = texts.into_iter().map(CString::new).collect::<Result<Vec<_>, _>>().map_err(|_| "a name holds a NUL")?;
    let text_fields = layout.fields.iter().filter(|field| field.ty == TypeDescriptor::VarLenUnicode);
    let offsets: Vec<usize> = text_fields.map(|field| field.offset).collect();
    let count = rows.len() / layout.size;
    if texts.len() != count * offsets.len() {
        return Err("rows and their texts differ in number".into());
    }
    let mut rows = std::borrow::Cow::from(rows);
    let places = (0..count).flat_map(|row| offsets.iter().map(move |offset| row * layout.size + offset));
    for (text, at) in texts.iter().zip(places) {
        rows.to_mut()[at..at + size_of::<usize>()].copy_from_slice(&text.as_ptr().expose_provenance().to_ne_bytes());
    }
    let row_type = Datatype::from_descriptor(&TypeDescriptor::Compound(layout))?;
    let memory = Dataspace::try_new(count)?;
    // SAFETY: `rows` holds `count` rows of `row_type`, and each text cell in them points to a string in `texts`.
    let status = hdf5_metno::sync::sync(|| unsafe {
        H5Dwrite(dataset.id(), row_type.id(), memory.id(), place.id(), H5P_DEFAULT, rows.as_ptr().cast())
    });
    if status < 0 { Err(Error::query()?) } else { Ok(()) }
}
