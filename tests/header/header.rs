//! `include/kymo.h` matches the recorder's C API and compiles cleanly. `KYMO_UPDATE_HEADER=1` rewrites it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

const COMPILERS: [[&str; 3]; 2] = [["cc", "-xc", "-std=c99"], ["c++", "-xc++", "-std=c++11"]];
/// The modules of the recorder's `boundary` that make up the header, in its order.
const SOURCES: &[&str] =
    &["c_types", "c_api", "name_api", "event_api", "measurement_api", "last_error", "profiler_api"];
const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-Werror", "-pedantic"];

/// The committed header, renewed first if that was asked for, so that no test sees it half written.
static HEADER: LazyLock<String> = LazyLock::new(|| {
    let path = in_repository("include/kymo.h");
    if env::var_os("KYMO_UPDATE_HEADER").is_some_and(|value| value == "1") {
        fs::write(&path, generate()).unwrap();
    }
    fs::read_to_string(path).unwrap()
});

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn generate() -> String {
    let config = cbindgen::Config::from_file(in_repository("src/runtime/cbindgen.toml")).unwrap();
    let sources = SOURCES.iter().map(|name| in_repository(&format!("src/runtime/src/boundary/{name}.rs")));
    let mut header = Vec::new();
    sources
        .fold(cbindgen::Builder::new().with_config(config), cbindgen::Builder::with_src)
        .generate()
        .unwrap()
        .write(&mut header);
    // Rustdoc's heading means nothing to a reader of C.
    String::from_utf8(header).unwrap().replace("// # Safety\n// ", "// Requires: ")
}

fn declared_functions() -> Vec<&'static str> {
    let declarations = HEADER.lines().filter(|line| line.starts_with("KYMO_API") && line.ends_with(");"));
    let mut names: Vec<_> = declarations.filter_map(|line| line.split('(').next()?.rsplit([' ', '*']).next()).collect();
    names.sort_unstable();
    names
}

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn compile_every_call([compiler, language, standard]: [&str; 3], flags: &[&str], output: &Path) {
    LazyLock::force(&HEADER);
    let mut command = Command::new(compiler);
    command.args([language, standard]).args(STRICT).args(flags).arg("-I").arg(in_repository("include"));
    output_of(command.arg(in_repository("tests/header/every_call.c")).arg("-o").arg(output));
}

fn kymo_symbols(binary: &Path) -> Vec<String> {
    let table = output_of(Command::new("nm").arg(binary).env("LC_ALL", "C"));
    table
        .lines()
        .filter_map(|line| line.rsplit(' ').next())
        .filter(|name| name.contains("kymo_"))
        .map(Into::into)
        .collect()
}

#[test]
fn the_committed_header_is_up_to_date() {
    assert!(*HEADER == generate(), "include/kymo.h is stale; run KYMO_UPDATE_HEADER=1 cargo test -p kymo-header");
}

#[test]
fn c_and_cpp_call_every_function_by_its_plain_name() {
    let directory = tempfile::tempdir().unwrap();
    let object = directory.path().join("every_call.o");
    for compiler in COMPILERS {
        compile_every_call(compiler, &["-c"], &object);
        assert_eq!(kymo_symbols(&object), declared_functions(), "{compiler:?}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn gcc_calls_bypass_the_procedure_linkage_table() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("every_call.s");
    compile_every_call(["gcc", "-xc", "-std=c99"], &["-S", "-O2", "-fPIC"], &path);
    let assembly = fs::read_to_string(path).unwrap();
    for function in declared_functions() {
        assert!(assembly.contains(&format!("{function}@GOTPCREL")), "{function} in\n{assembly}");
    }
}

#[test]
fn disabled_calls_leave_no_symbol_even_unoptimised_and_give_zero() {
    let directory = tempfile::tempdir().unwrap();
    let program = directory.path().join("every_call");
    for compiler in COMPILERS {
        compile_every_call(compiler, &["-O0", "-DKYMO_DISABLE"], &program);
        assert_eq!(kymo_symbols(&program), [""; 0], "{compiler:?}");
        assert_eq!(output_of(&mut Command::new(&program)), "0 0 0 0\n", "{compiler:?}");
    }
}
