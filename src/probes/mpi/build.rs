//! Turns `functions.txt` into the list of symbols and handlers that `src/table.rs` includes.

use std::path::Path;
use std::{env, fs};

const TABLE: &str = "functions.txt";

#[derive(Clone)]
struct Function {
    /// As in C.
    name: String,
    marks: String,
    role: &'static str,
    /// Its index, and the parameters of its row.
    handler: Option<(usize, Vec<String>)>,
    /// The parameters that this form has after those.
    further: usize,
}

impl Function {
    /// Itself, then the non-blocking and the persistent form.
    fn forms_of_collective(self) -> [Self; 3] {
        let name = format!("MPI_I{}", self.name["MPI_".len()..].to_lowercase());
        let non_blocking = Self { name, further: 1, ..self.clone() };
        let persistent = Self { name: format!("{}_init", self.name), role: "Persistent", further: 2, ..self.clone() };
        [self, non_blocking, persistent]
    }

    /// Each exported symbol, its spelling, and whether it is the large-count form.
    fn symbols(&self) -> Vec<(String, &'static str, bool)> {
        let (name, lower) = (&self.name, self.name.to_lowercase());
        let mut symbols = vec![(name.clone(), "C", false)];
        if self.role == "Tool" {
            return symbols;
        }
        for stem in [Some(lower.clone()), self.marks.contains('^').then(|| format!("{lower}_cptr"))].iter().flatten() {
            // Libraries have variables called `mpi_initialized`, and a function of that name would take their place.
            let bare = (self.role != "Flag").then(|| stem.clone());
            let spellings = [format!("{stem}_"), format!("{stem}__"), stem.to_uppercase()].into_iter().chain(bare);
            symbols.extend(spellings.map(|symbol| (symbol, "Fortran", false)));
        }
        let has_large_form = self.marks.contains('+');
        symbols.extend(has_large_form.then(|| (format!("{name}_c"), "C", true)));
        for (suffix, spelling) in [("f08", "F08"), ("f08ts", "Described")] {
            symbols.push((format!("{lower}_{suffix}_"), spelling, false));
            symbols.extend(has_large_form.then(|| (format!("{lower}_{suffix}_large_"), spelling, true)));
        }
        symbols
    }

    /// The handler's index and how many parameters the symbol has, without Fortran's `ierror`.
    fn handler(&self, spelling: &str) -> String {
        let Some((index, parameters)) = &self.handler else { return "None".into() };
        let is_passed = |name: &&String| *name != "..." && (spelling == "C" || !name.starts_with("_arg"));
        let count = parameters.iter().filter(is_passed).count() + self.further;
        let has_ierror = spelling != "C" && !parameters.contains(&"...".into());
        format!("Some(Handler {{ index: {index}, parameters: {count}, has_ierror: {has_ierror} }})")
    }
}

/// Returns the functions, and the rows of `handlers!`.
fn parse(table: &str) -> (Vec<Function>, Vec<String>) {
    let (mut functions, mut handlers, mut section) = (Vec::new(), Vec::new(), "");
    for line in table.lines().filter(|line| !line.starts_with('#')) {
        if line.starts_with('[') {
            section = line;
            continue;
        }
        let role = match section {
            "[call]" | "[collective]" | "" => "Call",
            "[query]" => "Query",
            "[early]" => "Early",
            "[flag]" => "Flag",
            "[tool]" => "Tool",
            _ => panic!("{TABLE}: {section} is not a role"),
        };
        let (names, call) = line.split_once(" => ").map_or((line, None), |(names, call)| (names, Some(call)));
        let handler = call.map(|call| {
            let (path, list) = call.trim_end_matches(')').split_once('(').expect("a handler has parameters");
            let parameters = Vec::from_iter(list.split_terminator(", ").map(String::from));
            let read = (0..parameters.len()).filter(|&place| !parameters[place].starts_with(['_', '.']));
            let index = handlers.len();
            handlers.push(format!("{index} handler_{index} {path} {:?};", Vec::from_iter(read)));
            (index, parameters)
        });
        for word in names.split_whitespace() {
            let (name, marks) = word.split_at(word.find(['+', '^', '!']).unwrap_or(word.len()));
            let function = Function {
                name: format!("MPI_{name}"),
                marks: marks.into(),
                role,
                handler: handler.clone(),
                further: 0,
            };
            match section {
                "[collective]" => functions.extend(function.forms_of_collective()),
                _ => functions.push(function),
            }
        }
    }
    (functions, handlers)
}

fn main() {
    println!("cargo::rerun-if-changed={TABLE}");
    let (functions, handlers) = parse(&fs::read_to_string(TABLE).expect("the table can be read"));
    let (mut texts, mut symbols, mut exports) = (String::new(), Vec::new(), String::new());
    for function in &functions {
        // Where the C names are, which come before their Fortran spellings.
        let mut name_at = [0; 2];
        for (symbol, spelling, is_large) in function.symbols() {
            let (index, symbol_at) = (symbols.len(), texts.len());
            texts += &format!("{symbol}\0");
            if spelling == "C" {
                name_at[usize::from(is_large)] = symbol_at;
            }
            symbols.push(format!(
                "Symbol {{ symbol_at: {symbol_at}, name_at: {}, spelling: Spelling::{spelling}, is_large: {is_large}, \
                 role: Role::{}, handler: {} }},\n",
                name_at[usize::from(is_large)],
                function.role,
                function.handler(spelling),
            ));
            let wrapper = match &function.handler {
                Some((handler, parameters)) if symbol == function.name && function.marks.contains('!') => {
                    let count = parameters.len();
                    exports += &format!("quick!(quick_{index} {index} {count} handler_{handler});\n");
                    format!("quick_{index}")
                }
                _ => if spelling == "C" { "from_c" } else { "from_fortran" }.into(),
            };
            exports += &format!("export!({symbol} {index} {wrapper});\n");
        }
    }
    let (count, symbols, handlers) = (symbols.len(), symbols.concat(), handlers.join("\n"));
    let code = format!(
        "pub const TEXTS: &str = {texts:?};\npub const COUNT: usize = {count};\n\
         pub static SYMBOLS: [Symbol; COUNT] = [{symbols}];\nhandlers! {{ {handlers} }}\n{exports}"
    );
    let out = env::var("OUT_DIR").expect("Cargo sets OUT_DIR");
    fs::write(Path::new(&out).join("table.rs"), code).expect("OUT_DIR can be written");
}
