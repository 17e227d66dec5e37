//! Names and groups of ranks, kept once however many processes define them.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use indexmap::IndexSet;
use kymo_format::members::Members;
use kymo_format::record;

use crate::{Name, NameId};

#[derive(Default)]
pub struct Definitions {
    /// Text, category, and whether the text was escaped.
    names: Mutex<IndexSet<(String, String, bool)>>,
    groups: Mutex<HashSet<Arc<Members>>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Definitions {
    /// A number for the name, which depends on the order in which threads get here.
    pub fn name(&self, name: record::Name<'_>) -> u32 {
        lock(&self.names).insert_full((name.text.into(), name.category.into(), name.escaped)).0 as u32
    }

    pub fn group(&self, members: Members) -> Arc<Members> {
        let mut groups = lock(&self.groups);
        groups.get(&members).cloned().unwrap_or_else(|| {
            let group = Arc::new(members);
            groups.insert(group.clone());
            group
        })
    }

    pub fn into_naming(self) -> Naming {
        let names = self.names.into_inner().unwrap_or_else(PoisonError::into_inner);
        let name = |(text, category, escaped)| Name { text, category, escaped, ..Name::default() };
        Naming { ids: vec![None; names.len()], waiting: names.into_iter().map(name).collect(), names: Vec::new() }
    }
}

/// Gives names their ids in the order in which they are asked for, so that every reading gives the same ones.
pub struct Naming {
    waiting: Vec<Name>,
    ids: Vec<Option<NameId>>,
    names: Vec<Name>,
}

impl Naming {
    pub fn id(&mut self, number: u32) -> NameId {
        *self.ids[number as usize].get_or_insert_with(|| {
            self.names.push(std::mem::take(&mut self.waiting[number as usize]));
            self.names.len() as NameId - 1
        })
    }

    /// The names that were asked for, and then the stand-in for those that have no definition.
    pub fn finish(mut self) -> Vec<Name> {
        self.names.push(Name::stand_in());
        self.names
    }
}
