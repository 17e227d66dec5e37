//! MPI's tool interface, MPI_T: the variables in which a library describes itself.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;

use super::handles::{Comm, Datatype};
use super::library::{Library, SUCCESS, answer, queries};
use super::loader::Object;

/// Sessions and the handles of variables are pointers in every ABI.
type Opaque = usize;
type Int = *mut c_int;

queries! {
    pub Tool:
    init = c"PMPI_T_init_thread"(c_int, Int);
    finalize = c"PMPI_T_finalize"();
    controls = c"PMPI_T_cvar_get_num"(Int);
    control = c"PMPI_T_cvar_get_info"(c_int, *mut u8, Int, Int, *mut Datatype, *mut Opaque, *mut c_char, Int, Int, Int);
    open_control = c"PMPI_T_cvar_handle_alloc"(c_int, *const Comm, *mut Opaque, Int);
    read_control = c"PMPI_T_cvar_read"(Opaque, *mut c_void);
    close_control = c"PMPI_T_cvar_handle_free"(*mut Opaque);
    count = c"PMPI_T_pvar_get_num"(Int);
    describe = c"PMPI_T_pvar_get_info"(
        c_int, *mut u8, Int, Int, Int, *mut Datatype, *mut Opaque, *mut c_char, Int, Int, Int, Int, Int
    );
    open_session = c"PMPI_T_pvar_session_create"(*mut Opaque);
    close_session = c"PMPI_T_pvar_session_free"(*mut Opaque);
    open = c"PMPI_T_pvar_handle_alloc"(Opaque, c_int, *const Comm, *mut Opaque, Int);
    start = c"PMPI_T_pvar_start"(Opaque, Opaque);
    read = c"PMPI_T_pvar_read"(Opaque, Opaque, *mut c_void);
}

const NAME_BYTES: usize = 512;
/// Open MPI copies a text whole, whatever length it has promised. Linux allows no longer value in the environment.
const TEXT_WORDS: usize = 1 << 14;

/// The type of a variable's elements.
#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    Boolean,
    Character,
    Int,
    Unsigned,
    Long,
    UnsignedLong,
    Double,
}

impl Element {
    fn of(mpi: &Library, datatype: Datatype) -> Option<Self> {
        mpi.elements.iter().find(|(known, _)| *known == datatype).map(|(_, element)| *element)
    }

    /// Those of a buffer that MPI has filled.
    fn all(self, words: &[u64], count: usize) -> impl Iterator<Item = f64> {
        (0..count).map(move |index| {
            let part = |per_word: usize| words[index / per_word] >> (index % per_word * 64 / per_word);
            match self {
                Self::Boolean | Self::Character => f64::from(part(8) as u8),
                Self::Int => f64::from(part(2) as i32),
                Self::Unsigned => f64::from(part(2) as u32),
                Self::Long => part(1) as i64 as f64,
                Self::UnsignedLong => part(1) as f64,
                Self::Double => f64::from_bits(part(1)),
            }
        })
    }

    fn text(self, words: &[u64], count: usize) -> String {
        let texts: Vec<_> = match self {
            Self::Character => {
                let bytes = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
                return String::from_utf8_lossy(&Vec::from_iter(bytes)).into();
            }
            // A limit is often the largest number, which a double would round.
            Self::Long => words[..count].iter().map(|&word| (word as i64).to_string()).collect(),
            Self::UnsignedLong => words[..count].iter().map(u64::to_string).collect(),
            Self::Boolean => self.all(words, count).map(|value| (value != 0.0).to_string()).collect(),
            _ => self.all(words, count).map(|value| value.to_string()).collect(),
        };
        texts.join(",")
    }
}

fn text_in(buffer: &[u8]) -> String {
    CStr::from_bytes_until_nul(buffer).unwrap_or_default().to_string_lossy().into()
}

/// A performance variable that is being read.
pub struct Variable {
    pub name: String,
    handle: Opaque,
    element: Element,
    /// It has a word for each element.
    buffer: Vec<u64>,
}

pub struct Session {
    tool: &'static Tool,
    handle: Opaque,
}

impl Tool {
    /// It must come after `MPI_Init`, or Open MPI would miss the settings that it makes there for itself.
    pub fn initialise(&self, mpi: &Library) -> bool {
        // SAFETY: it only writes the level. Open MPI takes the one that is asked for as the program's, so it is that.
        unsafe { (self.init)(mpi.thread_level(), &mut 0) == SUCCESS }
    }

    /// The names and values of the control variables that hold for the whole process.
    pub fn control_variables(&self, mpi: &Library) -> impl Iterator<Item = (String, String)> {
        let mut words = vec![0; TEXT_WORDS + 1];
        // SAFETY: the interface is initialised. Each result has room, and the handle that is made here is freed.
        unsafe {
            (0..answer(|count| (self.controls)(count))).filter_map(move |index| {
                let (mut name, mut datatype, mut binding) = ([0; NAME_BYTES], Datatype::default(), 0);
                let (text, length) = (name.as_mut_ptr(), &mut (NAME_BYTES as c_int));
                let code = (self.control)(
                    index,
                    text,
                    length,
                    &mut 0,
                    &mut datatype,
                    &mut 0,
                    null_mut(),
                    &mut 0,
                    &mut binding,
                    &mut 0,
                );
                let element =
                    (code == SUCCESS && binding == mpi.abi.bound_to_nothing).then(|| Element::of(mpi, datatype))??;
                let (mut handle, mut count) = (0, 0);
                ((self.open_control)(index, null_mut(), &mut handle, &mut count) == SUCCESS).then_some(())?;
                words[0] = 0;
                let has_room = (0..=TEXT_WORDS as c_int).contains(&count);
                let is_read = has_room && (self.read_control)(handle, words.as_mut_ptr().cast()) == SUCCESS;
                (self.close_control)(&mut handle);
                is_read.then(|| (text_in(&name), element.text(&words, count as usize)))
            })
        }
    }

    pub fn session(&'static self) -> Option<Session> {
        let mut handle = 0;
        // SAFETY: the interface is initialised.
        (unsafe { (self.open_session)(&mut handle) } == SUCCESS).then_some(Session { tool: self, handle })
    }
}

impl Session {
    /// Starts the numbers of the whole process and of its world, as far as they are `wanted` by their names.
    pub fn variables(&self, mpi: &Library, wanted: impl Fn(&str) -> bool) -> Vec<Variable> {
        let tool = self.tool;
        // SAFETY: the session is open, and each result has room. A narrow handle is the low half of a `Comm`.
        let open = |index| unsafe {
            let (mut name, mut datatype, mut binding, mut runs) = ([0; NAME_BYTES], Datatype::default(), 0, 0);
            let (text, length) = (name.as_mut_ptr(), &mut (NAME_BYTES as c_int));
            let code = (tool.describe)(
                index,
                text,
                length,
                &mut 0,
                &mut 0,
                &mut datatype,
                &mut 0,
                null_mut(),
                &mut 0,
                &mut binding,
                &mut 0,
                &mut runs,
                &mut 0,
            );
            let (name, is_ours) = (text_in(&name), matches!(binding - mpi.abi.bound_to_nothing, 0 | 1));
            let element = (code == SUCCESS && is_ours && wanted(&name)).then(|| Element::of(mpi, datatype))??;
            let (mut handle, mut count) = (0, 0);
            let is_started = element != Element::Character
                && (tool.open)(self.handle, index, &mpi.comm_world, &mut handle, &mut count) == SUCCESS
                && (runs != 0 || (tool.start)(self.handle, handle) == SUCCESS);
            (is_started && count > 0).then(|| Variable { name, handle, element, buffer: vec![0; count as usize] })
        };
        // SAFETY: it only writes the count.
        (0..answer(|count| unsafe { (tool.count)(count) })).filter_map(open).collect()
    }

    /// The sum of its elements.
    pub fn read(&self, Variable { handle, element, buffer, .. }: &mut Variable) -> Option<f64> {
        // SAFETY: the variable is of this session, and no element is larger than a word.
        let code = unsafe { (self.tool.read)(self.handle, *handle, buffer.as_mut_ptr().cast()) };
        (code == SUCCESS).then(|| element.all(buffer, buffer.len()).sum())
    }

    /// Also ends the use of the interface.
    pub fn close(&mut self) {
        // SAFETY: the session is open, and takes its handles with it.
        unsafe {
            (self.tool.close_session)(&mut self.handle);
            (self.tool.finalize)();
        }
    }
}
