//! Gives the function, the file and the line at a place in a program's code.

mod directives;
mod files;
mod functions;
mod stubs;
mod words;

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use blazesym::SymType;
use blazesym::inspect::{Inspector, source as inspected};
use blazesym::symbolize::source::{Elf, Source};
use blazesym::symbolize::{Input, Sym, Symbolized, Symbolizer};
use kymo_format::site::{Site, Symbol};

pub use self::files::DEBUG_PATH_VARIABLE;
pub use self::functions::{is_anonymous, is_fortran};
use self::stubs::Target;
pub use self::words::{address, file_name, place};

#[derive(Default)]
pub struct Resolved {
    /// Of the sites whose function was found.
    pub symbols: HashMap<Site, Symbol>,
    /// By the path of a module whose symbols could not be read: why not, as a sentence.
    pub failures: BTreeMap<String, String>,
}

/// Reads each build of a module once, however many sites it has.
pub fn resolve<'a>(sites: impl IntoIterator<Item = &'a Site>) -> Resolved {
    let mut modules = BTreeMap::<_, BTreeSet<u64>>::new();
    // The kernel's own library, `[vdso]`, has no file.
    for site in sites.into_iter().filter(|site| !site.module.is_empty() && !site.module.starts_with('[')) {
        modules.entry((&site.module, &site.build_id)).or_default().insert(site.address);
    }
    let mut resolved = Resolved::default();
    let directories = files::debug_directories();
    for ((module, build_id), addresses) in modules {
        match files::find(Path::new(module), build_id, &directories) {
            Ok(file) => {
                let site = |address| Site { module: module.clone(), build_id: build_id.clone(), address };
                let symbols = look_up(&file, &directories, addresses.into_iter().map(site));
                resolved.symbols.extend(symbols.into_iter().map(|symbol| (symbol.site.clone(), symbol)));
            }
            Err(cause) => {
                let sentence = format!("places in {module:?} are shown as addresses: {cause}");
                resolved.failures.insert(module.clone(), sentence);
            }
        }
    }
    resolved
}

/// The symbol at the start of each function of a module.
pub fn functions_of(module: &str, build_id: &str) -> Vec<Symbol> {
    let directories = files::debug_directories();
    let Ok(file) = files::find(Path::new(module), build_id, &directories) else { return Vec::new() };
    let source = inspected::Source::Elf(inspected::Elf { debug_syms: false, ..inspected::Elf::new(&file) });
    let mut addresses: BTreeSet<_> = stubs::all(&file).unwrap_or_default().into_keys().collect();
    let _ = Inspector::new().for_each(&source, |symbol| {
        addresses.extend((symbol.sym_type == SymType::Function).then_some(symbol.addr));
        ControlFlow::Continue(())
    });
    look_up(&file, &directories, addresses.into_iter().map(|address| Site { address, ..Site::default() }))
}

fn look_up(file: &Path, directories: &[PathBuf], sites: impl Iterator<Item = Site>) -> Vec<Symbol> {
    let symbolizer = Symbolizer::builder().enable_auto_reload(false).set_debug_dirs(Some(directories)).build();
    // Debugging information may be damaged or of another build, and the symbol table still right.
    let both = [true, false].map(|debug_syms| Source::Elf(Elf { debug_syms, ..Elf::new(file) }));
    let (mut sources, stubs) = (&both[..], LazyCell::new(|| stubs::all(file).unwrap_or_default()));
    let ask = |source, address| symbolizer.symbolize_single(source, Input::VirtOffset(address)).ok();
    let (mut symbols, mut outlined) = (Vec::new(), Vec::new());
    for site in sites {
        let found = sources.iter().enumerate().find_map(|(index, source)| Some((index, ask(source, site.address)?)));
        let Some((index, found)) = found else { break };
        sources = &sources[index..];
        // `_init` has no size, and so seems to reach over the PLT that follows it.
        let found = found.into_sym().filter(|found| !found.name.is_empty() && found.name != "_init");
        let Some(mut found) = found.or_else(|| match stubs.get(&site.address)? {
            Target::Chooser(address) => ask(&sources[0], *address)?.into_sym(),
            Target::Elsewhere(name) => {
                symbols.push(Symbol {
                    site: site.clone(),
                    function: functions::as_in_source(name, ""),
                    ..Symbol::default()
                });
                None
            }
        }) else {
            continue;
        };
        let starts_outlined = found.offset == 0 && found.name.contains("._omp_fn.") && found.code_info.is_some();
        // For a lambda, debugging information has only `operator()`.
        if found.name.starts_with("operator()")
            && let Some(linked) = ask(&both[1], site.address).and_then(Symbolized::into_sym)
        {
            found.name = linked.name;
        }
        if starts_outlined { &mut outlined } else { &mut symbols }.push(symbol(site, &found));
    }
    directives::correct(file, outlined.iter_mut().map(|symbol| (symbol.site.address, &mut symbol.line)).collect());
    [symbols, outlined].concat()
}

fn symbol(site: Site, found: &Sym<'_>) -> Symbol {
    // A function's first address stands for that function, whatever was inlined there.
    let inlined =
        found.inlined.iter().filter(|_| found.offset > 0).map(|inner| (&inner.name, inner.code_info.as_ref()));
    let mut frames =
        [(&found.name, found.code_info.as_deref())].into_iter().chain(inlined).rev().map(|(name, source)| {
            let file = source.map(|source| source.to_path().to_string_lossy().into_owned()).unwrap_or_default();
            (functions::as_in_source(name, &file), file, source.and_then(|source| source.line).unwrap_or(0))
        });
    let (function, file, line) = frames.next().unwrap_or_default();
    Symbol { site, function, file, line, inlined_into: frames.collect() }
}
