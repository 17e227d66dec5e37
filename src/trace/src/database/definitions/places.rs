//! Gives names their places in the program's code.

use std::collections::{BTreeMap, HashMap, HashSet};

use kymo_format::category;
use kymo_format::site::openmp::Construct;
use kymo_format::site::{Site, Symbol};
use kymo_symbols::{file_name, is_anonymous};

use crate::Name;

/// Completes the symbols of `names`, which hold only their sites. Returns what a user should know of that.
pub fn describe(names: &mut [Name], mut stored: HashMap<Site, Symbol>) -> Vec<String> {
    stored.retain(|_, symbol| !symbol.function.is_empty());
    let symbols = names.iter().filter_map(|name| name.symbol.as_ref());
    // Debugging information that was not at hand after the run may be now.
    let wanting = symbols.filter(|symbol| stored.get(&symbol.site).is_none_or(|stored| stored.line == 0));
    let mut resolved = kymo_symbols::resolve(wanting.map(|symbol| &symbol.site));
    let mut remarks = BTreeMap::new();
    for symbol in names.iter_mut().filter_map(|name| name.symbol.as_mut()) {
        match resolved.symbols.get(&symbol.site).or(stored.get(&symbol.site)) {
            Some(known) => symbol.clone_from(known),
            None => remarks.extend(resolved.failures.remove_entry(&symbol.site.module)),
        }
    }
    name_outlined_functions(names);
    let homonyms = homonyms(names);
    for name in names {
        let Some(symbol) = &name.symbol else { continue };
        // A trace that was made from another has the place in its text already.
        if let Some(construct) = Construct::of(&name.category, &name.text) {
            if name.text == construct.name() {
                name.text = format!("{} {}", name.text, kymo_symbols::place(symbol));
            }
        } else if name.category != category::FUNCTION {
            continue;
        } else if name.text == category::UNNAMED_FUNCTION {
            name.text = match &symbol.function {
                function if function.is_empty() => kymo_symbols::address(&symbol.site),
                function if homonyms.contains(function) => format!("{function} ({})", file_name(&symbol.file)),
                function => function.clone(),
            };
        }
        name.location = (symbol.line > 0).then(|| (symbol.file.clone(), symbol.line));
    }
    remarks.into_values().collect()
}

/// The names that instrumented functions of several source files have, as static ones may.
fn homonyms(names: &[Name]) -> HashSet<String> {
    let functions =
        names.iter().filter(|name| name.category == category::FUNCTION).filter_map(|name| name.symbol.as_ref());
    let mut files = HashMap::new();
    let is_elsewhere = |symbol: &&Symbol| {
        *files.entry(symbol.function.clone()).or_insert_with(|| file_name(&symbol.file).to_owned())
            != file_name(&symbol.file)
    };
    functions
        .filter(|symbol| !symbol.file.is_empty())
        .filter(is_elsewhere)
        .map(|symbol| symbol.function.clone())
        .collect()
}

/// An outlined function's code follows the directive that it was cut out for, whose own function has a name.
fn name_outlined_functions(names: &mut [Name]) {
    let key = |symbol: &Symbol| (symbol.site.module.clone(), file_name(&symbol.file).to_owned(), symbol.line);
    let outlines = |name: &&Name| {
        use Construct::{Parallel, Task, TaskLoop};
        matches!(Construct::of(&name.category, &name.text), Some(Parallel | Task | TaskLoop))
    };
    let directives: BTreeMap<_, _> = (names.iter().filter(outlines).filter_map(|name| name.symbol.as_ref()))
        .filter(|symbol| symbol.line > 0 && !is_anonymous(&symbol.function))
        .map(|symbol| (key(symbol), symbol.function.clone()))
        .collect();
    for symbol in names.iter_mut().filter_map(|name| name.symbol.as_mut()) {
        if is_anonymous(&symbol.function) {
            let (module, file, line) = key(symbol);
            let before = directives.range((module.clone(), file.clone(), 0)..=(module, file, line)).next_back();
            before.inspect(|(_, function)| symbol.function.clone_from(function));
        }
    }
}
