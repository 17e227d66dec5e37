//! Gives meaning to the machine words that a wrapper was called with. A handler's parameter types say which.

use std::cell::Cell;
use std::ffi::c_int;
use std::marker::PhantomData;

use kymo_format::event::{ANY, NO_PEER};

use super::abi::{Abi, StatusLayout, StatusRoom};
use super::fortran::Binding;
use super::handles::Handle;
use super::library::{Library, SUCCESS};
use crate::table::Spelling;

/// How a symbol passes its arguments.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub mpi: &'static Library,
    /// The library's. Where it is a constant, reading an argument needs no table.
    pub abi: &'static Abi,
    /// `None` for C.
    pub fortran: Option<&'static Binding>,
    /// Counts have 64 bits.
    pub is_large: bool,
}

#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    pub words: &'a [Cell<usize>],
    pub dialect: Dialect,
}

impl<'a> Arguments<'a> {
    /// # Safety
    /// The argument at `place` of the MPI call in progress has the type that `T` stands for.
    #[inline(always)]
    pub unsafe fn read<T: Argument<'a>>(self, place: usize) -> T {
        // SAFETY: as the caller promises.
        unsafe { T::from_word(&self.words[place], self.dialect) }
    }
}

pub trait Argument<'a> {
    /// Follows no pointer but that by which Fortran passes a value: what the standard ignores may hold anything.
    ///
    /// # Safety
    /// `word` is an argument of the MPI call in progress, and of the type that `Self` stands for.
    unsafe fn from_word(word: &'a Cell<usize>, dialect: Dialect) -> Self;
}

/// What C passes by value and Fortran by reference, and what arrays are made of.
pub trait Element {
    /// # Safety
    /// `array` has an element at `index`.
    unsafe fn read(array: *const c_int, index: usize, dialect: Dialect) -> Self;
}

impl<T: Element> Argument<'_> for T {
    #[inline(always)]
    unsafe fn from_word(word: &Cell<usize>, dialect: Dialect) -> Self {
        let value = word.get();
        let address = if dialect.fortran.is_some() && value != 0 { value as *const _ } else { &raw const value };
        // SAFETY: Fortran's binding reads it too. A value that is narrower than its word is in the first bytes.
        unsafe { T::read(address.cast(), 0, dialect) }
    }
}

/// A rank, [`Peer::ANY`] or [`Peer::NONE`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Peer(pub i32);

impl Peer {
    pub const ANY: Self = Self(ANY as i32);
    pub const NONE: Self = Self(NO_PEER as i32);
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Tag(pub i32);

impl Tag {
    pub const ANY: Self = Self(ANY as i32);
}

/// A place in an array of requests, counted from 0. It is negative for none.
#[derive(Clone, Copy)]
pub struct Index(pub c_int);

/// An `int`, or an `MPI_Count` in a large-count form.
pub type Count = i64;

/// An `MPI_Count` in every form but that of `mpif.h`, where libraries differ and its low half is read.
#[derive(Clone, Copy)]
pub struct WideCount(pub i64);

/// Each row reads one type. `number` gives the element as an `int`, or as 64 bits if it is told that it is wide.
macro_rules! elements {
    ($($(<const $kind:ident>)? $name:ident $(<$same:ident>)?: |$number:ident, $dialect:pat_param| $value:expr;)*) => {$(
        impl $(<const $kind: usize>)? Element for $name $(<$same>)? {
            #[inline(always)]
            unsafe fn read(array: *const c_int, index: usize, $dialect: Dialect) -> Self {
                // SAFETY: as the caller promises, and the row knows the type's width.
                let $number = |is_wide: bool| unsafe {
                    match is_wide {
                        true => array.cast::<i64>().add(index).read_unaligned(),
                        false => array.add(index).read_unaligned().into(),
                    }
                };
                $value
            }
        }
    )*};
}

elements! {
    c_int: |number, _| number(false) as c_int;
    Count: |number, dialect| number(dialect.is_large);
    WideCount: |number, Dialect { fortran, .. }|
        WideCount(number(fortran.is_none_or(|binding| binding.spelling != Spelling::Fortran)));
    Index: |number, Dialect { fortran, mpi, .. }|
        Index((number(false) as c_int).saturating_sub(fortran.map_or(0, |binding| binding.first_index(mpi))));
    Tag: |number, Dialect { abi, .. }| match number(false) as c_int {
        tag if tag == abi.any_tag => Tag::ANY,
        tag => Tag(tag),
    };
    Peer: |number, Dialect { abi, .. }| match number(false) as c_int {
        rank if rank == abi.any_source => Peer::ANY,
        rank if rank == abi.proc_null => Peer::NONE,
        rank => Peer(rank),
    };
    <const KIND> Handle<KIND>: |number, Dialect { fortran, mpi, abi, .. }| match fortran {
        Some(_) => mpi.converters.convert(number(false) as c_int),
        None if abi.handle_bytes == 4 => Handle(number(false) as u32 as usize),
        None => Handle(number(true) as usize),
    };
}

#[derive(Clone, Copy)]
pub struct Buffer {
    pub in_place: bool,
}

impl Argument<'_> for Buffer {
    #[inline(always)]
    unsafe fn from_word(word: &Cell<usize>, dialect: Dialect) -> Self {
        let in_place = match dialect.fortran {
            None => word.get() == dialect.abi.in_place,
            // SAFETY: a descriptor starts with its array's address.
            Some(binding) if binding.spelling == Spelling::Described => unsafe {
                (word.get() as *const usize).as_ref().is_some_and(|&array| binding.is_in_place(array))
            },
            Some(binding) => binding.is_in_place(word.get()),
        };
        Self { in_place }
    }
}

#[derive(Clone, Copy)]
pub struct Status {
    /// Negative if the status is not that of a message.
    pub source: c_int,
    pub tag: c_int,
    /// Only set by a call that fails with `MPI_ERR_IN_STATUS`.
    pub error: c_int,
    pub cancelled: bool,
    pub bytes: u64,
}

impl Status {
    /// # Safety
    /// `array` has a status at `index`. Fortran's are laid out like C's.
    #[inline(always)]
    pub unsafe fn at(array: *const c_int, index: usize, layout: &StatusLayout) -> Self {
        // SAFETY: as the caller promises; the layout's places lie within a status.
        let field = |place| unsafe { array.add(index * layout.length + place).read_unaligned() };
        let high = field(layout.bytes_high) as u32 >> layout.bytes_high_shift;
        Status {
            source: field(layout.source),
            tag: field(layout.tag),
            error: field(layout.error),
            cancelled: field(layout.cancelled) & 1 != 0,
            bytes: u64::from(high) << 32 | u64::from(field(layout.bytes_low) as u32),
        }
    }
}

impl Element for Status {
    #[inline(always)]
    unsafe fn read(array: *const c_int, index: usize, dialect: Dialect) -> Self {
        // SAFETY: as the caller promises.
        unsafe { Self::at(array, index, &dialect.abi.status) }
    }
}

/// A pointer argument. Every access reads anew, as the real call writes through it. A null pointer has no elements.
#[derive(Clone, Copy)]
pub struct Pointer<'a, T> {
    address: *const c_int,
    length: usize,
    dialect: Dialect,
    element: PhantomData<&'a T>,
}

impl<'a, T> Argument<'a> for Pointer<'a, T> {
    #[inline(always)]
    unsafe fn from_word(word: &'a Cell<usize>, dialect: Dialect) -> Self {
        Self { address: word.get() as *const c_int, length: 1, dialect, element: PhantomData }
    }
}

impl<'a, T: Element> Pointer<'a, T> {
    /// Takes it for an array, whose `length` is what the standard gives for this argument.
    #[inline(always)]
    pub fn array(self, length: c_int) -> Self {
        Self { length: length.max(0) as usize, ..self }
    }

    pub fn len(&self) -> usize {
        if self.address.is_null() { 0 } else { self.length }
    }

    #[inline(always)]
    pub fn at(&self, index: usize) -> Option<T> {
        // SAFETY: MPI itself reads or writes this many elements there, during the call that `'a` lies within.
        (index < self.len()).then(|| unsafe { T::read(self.address, index, self.dialect) })
    }

    #[inline(always)]
    pub fn get(&self) -> Option<T> {
        self.at(0)
    }

    pub fn iter(self) -> impl Iterator<Item = T> {
        (0..).map_while(move |index| self.at(index))
    }
}

impl Pointer<'_, Status> {
    /// Those that a call with this result has set.
    #[inline(always)]
    pub fn after(self, code: c_int) -> Self {
        let are_set = code == SUCCESS || self.dialect.fortran.is_none() || self.dialect.abi.fortran_reports_failures;
        if are_set { self } else { self.array(0) }
    }
}

/// A status argument, or an array of them, which the program may have told MPI to ignore.
#[derive(Clone, Copy)]
pub struct Statuses<'a> {
    word: &'a Cell<usize>,
    dialect: Dialect,
}

impl<'a> Argument<'a> for Statuses<'a> {
    #[inline(always)]
    unsafe fn from_word(word: &'a Cell<usize>, dialect: Dialect) -> Self {
        Self { word, dialect }
    }
}

impl<'a> Statuses<'a> {
    /// Where the real call will write as many statuses as `room` has places: there, unless the program wants them.
    #[inline(always)]
    pub fn or_in<'b>(self, room: &'b mut [StatusRoom]) -> Pointer<'b, Status>
    where
        'a: 'b,
    {
        let is_ignored = match self.dialect.fortran {
            None => self.word.get() == self.dialect.abi.status_ignore,
            Some(binding) => binding.is_ignored(self.word.get()),
        };
        if is_ignored && !room.is_empty() {
            self.word.set(room.as_mut_ptr() as usize);
        }
        Pointer {
            address: self.word.get() as *const c_int,
            length: room.len(),
            dialect: self.dialect,
            element: PhantomData,
        }
    }
}
