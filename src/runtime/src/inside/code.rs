//! Turns addresses into sites, and a thread's registers into a stack that the database defines.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use gimli::UnwindContext;
use kymo_format::record::Record;
use kymo_format::samples::{NO_STACK, Stacks};
use kymo_format::site::Site;
use rustc_hash::FxHashMap;

use super::memo::{Memo, ODD, mix};
use super::modules::Modules;
use super::unwind::Rule;
use crate::boundary::fork::UNFORKED;
use crate::boundary::guest::{self, Guest};
use crate::boundary::mapping::memory_is_short;
use crate::boundary::stack::Registers;
use crate::session::{Session, lock};

/// Past so many, new stacks keep only their innermost frame. A recursion can have as many as it has samples.
const MOST_WHOLE_STACKS: usize = 1 << 20;
pub const MOST_STACKS: usize = 2 * MOST_WHOLE_STACKS;

static EPOCH: AtomicU64 = AtomicU64::new(1);

/// While it stays the same, so does the code at each address. `None` while a library may be being unloaded.
#[inline(always)]
pub fn epoch() -> Option<u64> {
    let epoch = EPOCH.load(SeqCst);
    (UNFORKED.unloading.load(SeqCst) == 0).then_some(epoch)
}

/// Before and after each `dlclose`.
pub fn note_unloading(begins: bool) {
    if begins {
        UNFORKED.unloading.fetch_add(1, SeqCst);
    }
    // Epochs that differed in a few bits would, mixed with nearby addresses, give the same key.
    EPOCH.fetch_add(ODD, SeqCst);
    if !begins {
        // A destructor may have forked.
        UNFORKED.unloading.update(SeqCst, SeqCst, |count| count.saturating_sub(1));
    }
}

/// A forked child makes its own.
pub struct Code {
    /// By epoch and address.
    rules: Memo,
    /// By epoch and all addresses.
    stacks: Memo,
    tables: Mutex<Tables>,
}

#[derive(Default)]
pub struct Tables {
    modules: Modules,
    context: Option<Box<UnwindContext<usize>>>,
    module_ids: FxHashMap<(String, String), u32>,
    /// By the stack of the callers, the module and the address.
    stack_ids: FxHashMap<(u32, u32, u64), u32>,
    /// What the database has yet to define.
    new: Stacks,
}

#[inline(always)]
fn walk(mut registers: Registers, depth: usize, mut rule_at: impl FnMut(u64) -> Option<Rule>) -> Option<()> {
    for _ in 0..depth {
        let Some(caller) = rule_at(registers.instruction)?.step(registers) else { break };
        registers = caller;
    }
    Some(())
}

impl Code {
    pub fn get(_: &Guest) -> &'static Self {
        let new = || &*Box::leak(Box::new(Self { rules: Memo::new(), stacks: Memo::new(), tables: Mutex::default() }));
        UNFORKED.code.get_or_init(new)
    }

    /// `None` if there is too little memory left to risk it.
    pub fn with_tables<T>(&self, _: &Guest, work: impl FnOnce(&mut Tables) -> T) -> Option<T> {
        let mut tables = lock(&self.tables);
        tables.modules.prepare(epoch());
        (!memory_is_short()).then(|| work(&mut tables))
    }

    pub fn site_of(&self, guest: &Guest, address: u64) -> Option<Site> {
        self.with_tables(guest, |tables| {
            let module = tables.modules.at(address, false)?;
            let address = address.wrapping_sub(module.bias);
            Some(Site { module: module.path.clone(), build_id: module.build_id.clone(), address })
        })?
    }

    /// Adds the address in each of this thread's frames, from the innermost.
    pub fn unwind(&self, _: &Guest, registers: Registers, depth: usize, addresses: &mut Vec<u64>) {
        let (epoch, mut is_prepared) = (epoch(), false);
        let mut look_up = |address| {
            let Tables { modules, context, .. } = &mut *lock(&self.tables);
            if !std::mem::replace(&mut is_prepared, true) {
                modules.prepare(epoch);
            }
            Rule::at(modules.at(address, true)?, address, context.get_or_insert_default())
        };
        walk(registers, depth, |address| {
            addresses.try_reserve(1).ok().filter(|()| !memory_is_short())?;
            addresses.push(address);
            let key = epoch.map(|epoch| mix(epoch, address));
            Some(key.and_then(|key| self.rules.get(key)).map(Rule).unwrap_or_else(|| {
                let rule = look_up(address).unwrap_or(Rule::END);
                key.inspect(|&key| self.rules.put(key, rule.0));
                rule
            }))
        });
    }
}

/// The id of the stack of this thread. One that has been met before takes no lock and no system call.
#[inline(always)]
pub fn stack_id(session: &Session, registers: Registers, depth: usize) -> u32 {
    let known = || {
        let (code, epoch) = (UNFORKED.code.get()?, epoch()?);
        let mut key = epoch;
        walk(registers, depth, |address| {
            key = mix(key, address);
            code.rules.get(mix(epoch, address)).map(Rule)
        })?;
        code.stacks.get(key)
    };
    known().map_or_else(|| new_stack_id(session, registers, depth).unwrap_or(NO_STACK), |id| id as u32)
}

#[cold]
fn new_stack_id(session: &Session, registers: Registers, depth: usize) -> Option<u32> {
    guest::visit(|guest| {
        let (code, epoch, mut addresses) = (Code::get(guest), epoch(), Vec::new());
        code.unwind(guest, registers, depth, &mut addresses);
        let id = code.with_tables(guest, |tables| {
            let id = tables.intern(&addresses);
            tables.define(guest, session);
            id
        })?;
        epoch.inspect(|&epoch| code.stacks.put(addresses.into_iter().fold(epoch, mix), id.into()));
        Some(id)
    })?
}

impl Tables {
    /// The module's id and the address within it.
    fn locate(&mut self, address: u64) -> (u32, u64) {
        let Some(module) = self.modules.at(address, false) else { return (0, 0) };
        if module.id == 0 {
            let next = self.module_ids.len() as u32 + 1;
            module.id = *self.module_ids.entry((module.path.clone(), module.build_id.clone())).or_insert_with(|| {
                self.new.modules.push((next, module.path.clone(), module.build_id.clone()));
                next
            });
        }
        (module.id, address.wrapping_sub(module.bias))
    }

    fn step(&mut self, callers: u32, address: u64, most: usize) -> Option<u32> {
        let (module, address) = self.locate(address);
        if let Some(&id) = self.stack_ids.get(&(callers, module, address)) {
            return Some(id);
        }
        let id = self.stack_ids.len() + 1;
        (id < most && self.stack_ids.try_reserve(1).is_ok() && self.new.stacks.try_reserve(1).is_ok()).then_some(())?;
        self.stack_ids.insert((callers, module, address), id as u32);
        self.new.stacks.push((id as u32, callers, module, address));
        Some(id as u32)
    }

    /// The innermost address comes first. The id must not be stored before [`Self::define`].
    pub fn intern(&mut self, addresses: &[u64]) -> u32 {
        let whole = addresses.iter().try_rfold(NO_STACK, |callers, &at| self.step(callers, at, MOST_WHOLE_STACKS));
        whole.or_else(|| self.step(NO_STACK, *addresses.first()?, MOST_STACKS)).unwrap_or(NO_STACK)
    }

    pub fn define(&mut self, guest: &Guest, session: &Session) {
        if self.new != Stacks::default() {
            session.define(guest, &Record::Stacks(std::mem::take(&mut self.new)).to_bytes());
        }
    }
}
