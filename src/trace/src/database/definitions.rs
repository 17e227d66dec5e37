//! Names and groups of ranks, kept once however many processes define them.

mod places;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use indexmap::IndexSet;
use kymo_format::members::Members;
use kymo_format::record;
use kymo_format::site::{Site, Symbol};

use crate::{Name, NameId};

/// Text, category, whether the text was escaped, the site and the path.
type Key = (String, String, bool, Option<Site>, String);

#[derive(Default)]
pub struct Definitions {
    names: Mutex<IndexSet<Key>>,
    symbols: Mutex<HashMap<Site, Symbol>>,
    groups: Mutex<HashSet<Arc<Members>>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Definitions {
    /// A number for the name, which depends on the order in which threads get here.
    pub fn name(&self, name: record::Name<'_>) -> u32 {
        lock(&self.names)
            .insert_full((name.text.into(), name.category.into(), name.escaped, name.site, name.path.into()))
            .0 as u32
    }

    /// Of several for one site the most telling holds, in whatever order they come.
    pub fn symbol(&self, symbol: Symbol) {
        fn worth(Symbol { function, file, line, .. }: &Symbol) -> impl Ord {
            (!function.is_empty() && !kymo_symbols::is_anonymous(function), *line, file, function)
        }
        let mut symbols = lock(&self.symbols);
        if symbols.get(&symbol.site).is_none_or(|known| worth(known) < worth(&symbol)) {
            symbols.insert(symbol.site.clone(), symbol);
        }
    }

    pub fn group(&self, members: Members) -> Arc<Members> {
        let mut groups = lock(&self.groups);
        groups.get(&members).cloned().unwrap_or_else(|| {
            let group = Arc::new(members);
            groups.insert(group.clone());
            group
        })
    }

    /// What is at each site of the stacks, and why some have no name.
    ///
    /// They may be very many, so what `kymo run` has stored is looked up again only if the user names more symbols.
    pub fn describe(&self, sites: Vec<Site>) -> (Vec<Symbol>, impl Iterator<Item = String> + use<>) {
        let (stored, has_more) = (lock(&self.symbols), std::env::var_os(kymo_symbols::DEBUG_PATH_VARIABLE).is_some());
        let is_wanting = |site: &&Site| stored.get(site).is_none_or(|stored| has_more && stored.line == 0);
        let mut resolved = kymo_symbols::resolve(sites.iter().filter(is_wanting));
        let unknown: HashSet<_> =
            sites.iter().filter(|site| !stored.contains_key(site)).map(|site| &site.module).collect();
        resolved.failures.retain(|module, _| unknown.contains(module));
        let symbol = |site: Site| {
            let known = resolved.symbols.remove(&site).or_else(|| stored.get(&site).cloned());
            known.unwrap_or_else(|| Symbol { site, ..Symbol::default() })
        };
        (sites.into_iter().map(symbol).collect(), resolved.failures.into_values())
    }

    pub fn into_naming(self) -> Naming {
        let names = self.names.into_inner().unwrap_or_else(PoisonError::into_inner);
        let name = |(text, category, escaped, site, path): Key| Name {
            text,
            path,
            category,
            escaped,
            symbol: site.map(|site| Symbol { site, ..Symbol::default() }),
            ..Name::default()
        };
        let mut waiting: Vec<_> = names.into_iter().map(name).collect();
        let remarks = places::describe(&mut waiting, std::mem::take(&mut lock(&self.symbols)));
        Naming { ids: vec![None; waiting.len()], waiting, names: Vec::new(), remarks }
    }
}

/// Gives names their ids in the order in which they are asked for, so that every reading gives the same ones.
pub struct Naming {
    waiting: Vec<Name>,
    ids: Vec<Option<NameId>>,
    names: Vec<Name>,
    /// Why some places in the code have no name, each as a sentence.
    pub remarks: Vec<String>,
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
