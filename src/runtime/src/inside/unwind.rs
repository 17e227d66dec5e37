//! Finds a frame's caller from `.eh_frame`, so that no frame pointer is needed.
//!
//! What the tables say of an address is boiled down to a [`Rule`] of one word, which threads can share without a lock.

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, EndianSlice, NativeEndian, Operation, Register, RegisterRule,
    UnwindContext, UnwindExpression, UnwindSection,
};

use super::modules::Module;
use crate::boundary::stack::{Registers, read_word};

/// DWARF's numbers for the stack pointer and the frame pointer.
const NUMBERS: [u16; 2] = if cfg!(target_arch = "x86_64") { [7, 6] } else { [31, 29] };

/// What an address in a rule counts from. `FRAME_ADDRESS` is DWARF's canonical one: the caller's stack pointer.
const UNCHANGED: u64 = 0;
const STACK: u64 = 1;
const FRAME: u64 = 2;
const FRAME_ADDRESS: u64 = 3;

/// From its lowest bits: where the return address is (14 bits) and where the frame pointer is (14), each as a base and
/// a signed number of words; the base of the frame address (2), whether that has to be loaded (1), whether the frame is
/// a signal's (1), and the frame address's signed offset (32).
#[derive(Clone, Copy)]
pub struct Rule(pub u64);

const IS_LOADED: u64 = 1 << 30;
const IS_SIGNAL: u64 = 1 << 31;

type Tables<'a> = EhFrame<EndianSlice<'a, NativeEndian>>;

fn base_of(register: Register) -> Option<u64> {
    NUMBERS.iter().zip([STACK, FRAME]).find_map(|(&number, base)| (number == register.0).then_some(base))
}

/// The expressions that compilers, linkers and the C library write, as a base, an offset and whether to load from there.
fn simplify(expression: UnwindExpression<usize>, tables: &Tables<'_>, address: u64) -> Option<(u64, i64, bool)> {
    let encoding = gimli::Encoding { address_size: 8, format: gimli::Format::Dwarf32, version: 4 };
    let mut operations = expression.get(tables).ok()?.operations(encoding);
    let Operation::RegisterOffset { register, offset, .. } = operations.next().ok()?? else { return None };
    let base = base_of(register)?;
    match operations.next().ok()? {
        None => Some((base, offset, false)),
        Some(Operation::Deref { .. }) => {
            let mut rest = std::iter::from_fn(|| operations.next().ok()?);
            rest.next().is_none().then_some((base, offset, true))
        }
        // An entry of the PLT, which pushes one word after 11 of its 16 bytes.
        Some(Operation::RegisterOffset { register: Register(16), .. }) => {
            Some((base, offset + if address % 16 >= 11 { 8 } else { 0 }, false))
        }
        _ => None,
    }
}

impl Rule {
    /// The stack ends here, or can't be followed.
    pub const END: Self = Self(0);

    pub fn at(module: &Module, address: u64, context: &mut UnwindContext<usize>) -> Option<Self> {
        let (unwinding, address) = (module.unwinding.as_ref()?, address.wrapping_sub(module.bias));
        let bases = BaseAddresses::default().set_eh_frame_hdr(unwinding.index_address);
        let index =
            EhFrameHdr::new(unwinding.bytes_from(unwinding.index_address)?, NativeEndian).parse(&bases, 8).ok()?;
        let start = index.eh_frame_ptr().direct().ok()?;
        let (tables, bases) = (EhFrame::new(unwinding.bytes_from(start)?, NativeEndian), bases.set_eh_frame(start));
        let entry = index.table()?.fde_for_address(&tables, &bases, address, EhFrame::cie_from_offset).ok()?;
        let row = entry.unwind_info_for_address(&tables, &bases, context, address).ok()?;
        let (base, offset, is_loaded) = match *row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => (base_of(register)?, offset, false),
            CfaRule::Expression(expression) => simplify(expression, &tables, address)?,
        };
        let place = |register| {
            let (base, offset, false) = (match row.register(register) {
                None | Some(RegisterRule::SameValue) => (UNCHANGED, 0, false),
                Some(RegisterRule::Offset(offset)) => (FRAME_ADDRESS, offset, false),
                Some(RegisterRule::Expression(expression)) => simplify(expression, &tables, address)?,
                _ => return None,
            }) else {
                return None;
            };
            (offset % 8 == 0 && offset.abs() < 8 << 11).then_some((((offset / 8) as u64) << 2 | base) & 0x3fff)
        };
        let returns = place(entry.cie().return_address_register())?;
        let frame = place(Register(NUMBERS[1])).unwrap_or(UNCHANGED);
        let flags = (u64::from(is_loaded) * IS_LOADED) | (u64::from(entry.is_signal_trampoline()) * IS_SIGNAL);
        Some(Self(returns | frame << 14 | base << 28 | flags | (i32::try_from(offset).ok()? as u64) << 32))
    }

    /// The registers of the caller. Its `instruction` is within the call, or the one that a signal interrupted.
    #[inline(always)]
    pub fn step(self, own: Registers) -> Option<Registers> {
        let base = match self.0 >> 28 & 3 {
            STACK => own.stack,
            FRAME => own.frame,
            _ => return None,
        };
        let mut stack = base.wrapping_add_signed(self.0 as i64 >> 32);
        if self.0 & IS_LOADED != 0 {
            stack = read_word(stack)?;
        }
        let saved = |place: u64, unchanged: u64| match place & 3 {
            UNCHANGED => Some(unchanged),
            base => {
                let words = ((place << 50) as i64) >> 52;
                read_word([0, own.stack, own.frame, stack][base as usize].wrapping_add_signed(8 * words))
            }
        };
        let is_signal = self.0 & IS_SIGNAL != 0;
        // Only a signal's frame may lead to another stack.
        if stack < own.stack && !is_signal {
            return None;
        }
        let link = if cfg!(target_arch = "x86_64") { 0 } else { own.link };
        let instruction = saved(self.0, link)?.checked_sub(1)? + u64::from(is_signal);
        Some(Registers { instruction, stack, frame: saved(self.0 >> 14, own.frame)?, link: 0 })
    }
}
