//! Gives meaning to the machine words that a wrapper was called with. A handler's parameter types say which.

use std::cell::Cell;
use std::ffi::c_int;
use std::marker::PhantomData;

use kymo_format::event::{ANY, NO_PEER};

use super::abi::{Abi, StatusRoom};

pub trait Argument<'a> {
    /// Follows no pointer, since an argument that the standard ignores may hold anything.
    ///
    /// # Safety
    /// `word` is an argument of the MPI call in progress, and of the C type that `Self` stands for.
    unsafe fn from_word(word: &'a Cell<usize>, abi: &'static Abi) -> Self;
}

macro_rules! plain_arguments {
    ($($type:ty: |$word:ident, $abi:pat_param| $value:expr;)*) => {$(
        impl Argument<'_> for $type {
            #[inline(always)]
            unsafe fn from_word(word: &Cell<usize>, $abi: &'static Abi) -> Self {
                let $word = word.get();
                $value
            }
        }
    )*};
}

/// Any MPI object. The half of a register that a narrow handle does not fill is cleared.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Handle(pub usize);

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

#[derive(Clone, Copy)]
pub struct Buffer {
    pub in_place: bool,
}

plain_arguments! {
    c_int: |word, _| word as c_int;
    Handle: |word, abi| Handle(word & usize::MAX >> (64 - 8 * abi.handle_bytes));
    Buffer: |word, abi| Buffer { in_place: word == abi.in_place };
    Tag: |word, abi| if word as c_int == abi.any_tag { Tag::ANY } else { Tag(word as c_int) };
    Peer: |word, abi| match word as c_int {
        rank if rank == abi.any_source => Peer::ANY,
        rank if rank == abi.proc_null => Peer::NONE,
        rank => Peer(rank),
    };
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

pub trait Element {
    /// # Safety
    /// `array` has an element at `index`.
    unsafe fn read(array: *const c_int, index: usize, abi: &Abi) -> Self;
}

impl Element for c_int {
    #[inline(always)]
    unsafe fn read(array: *const c_int, index: usize, _: &Abi) -> Self {
        // SAFETY: as the caller promises.
        unsafe { array.add(index).read_unaligned() }
    }
}

impl Element for Handle {
    #[inline(always)]
    unsafe fn read(array: *const c_int, index: usize, abi: &Abi) -> Self {
        // SAFETY: as the caller promises.
        Handle(unsafe {
            match abi.handle_bytes {
                4 => array.cast::<u32>().add(index).read_unaligned() as usize,
                _ => array.cast::<usize>().add(index).read_unaligned(),
            }
        })
    }
}

impl Element for Status {
    #[inline(always)]
    unsafe fn read(array: *const c_int, index: usize, abi: &Abi) -> Self {
        let layout = &abi.status;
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

/// A pointer argument. Every access reads anew, as the real call writes through it. A null pointer has no elements.
#[derive(Clone, Copy)]
pub struct Pointer<'a, T> {
    address: *const c_int,
    length: usize,
    abi: &'static Abi,
    element: PhantomData<&'a T>,
}

impl<'a, T> Argument<'a> for Pointer<'a, T> {
    #[inline(always)]
    unsafe fn from_word(word: &'a Cell<usize>, abi: &'static Abi) -> Self {
        Self { address: word.get() as *const c_int, length: 1, abi, element: PhantomData }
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
        (index < self.len()).then(|| unsafe { T::read(self.address, index, self.abi) })
    }

    #[inline(always)]
    pub fn get(&self) -> Option<T> {
        self.at(0)
    }

    pub fn iter(self) -> impl Iterator<Item = T> {
        (0..).map_while(move |index| self.at(index))
    }
}

/// A status argument, or an array of them, which the program may have told MPI to ignore.
#[derive(Clone, Copy)]
pub struct Statuses<'a> {
    word: &'a Cell<usize>,
    abi: &'static Abi,
}

impl<'a> Argument<'a> for Statuses<'a> {
    #[inline(always)]
    unsafe fn from_word(word: &'a Cell<usize>, abi: &'static Abi) -> Self {
        Self { word, abi }
    }
}

impl<'a> Statuses<'a> {
    /// Where the real call will write as many statuses as `room` has places: there, unless the program wants them.
    #[inline(always)]
    pub fn or_in<'b>(self, room: &'b mut [StatusRoom]) -> Pointer<'b, Status>
    where
        'a: 'b,
    {
        if self.word.get() == self.abi.status_ignore && !room.is_empty() {
            self.word.set(room.as_mut_ptr() as usize);
        }
        Pointer { address: self.word.get() as *const c_int, length: room.len(), abi: self.abi, element: PhantomData }
    }
}
