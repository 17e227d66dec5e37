//! Builds the libraries that `kymo` carries, since stable Cargo can't depend on another crate's shared library.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Each is the package `kymo-probe-NAME`, and becomes `libkymo-NAME.so`.
const PROBES: [&str; 12] =
    ["functions", "heap", "io", "mpi", "nvtx", "opari", "openacc", "opencl", "openmp", "process", "sampling", "shmem"];

/// Each is in the workspace, and is installed into this directory with `@VERSION@` filled in.
const TEXTS: [(&str, &str); 8] = [
    ("include/kymo.h", "include"),
    ("include/kymo.hpp", "include"),
    ("bindings/fortran/kymo.F90", "include"),
    ("bindings/cmake/kymoConfig.cmake", "lib/cmake/kymo"),
    ("bindings/cmake/kymoConfigVersion.cmake", "lib/cmake/kymo"),
    ("bindings/modulefiles/kymo", "share/modulefiles"),
    ("bindings/pkg-config/kymo.pc", "lib/pkgconfig"),
    ("bindings/pkg-config/kymo-static.pc", "lib/pkgconfig"),
];

const HDF5_PLUGIN: &str = "lib/kymo/libkymo-hdf5.so";
const HDF5_ADVICE: &str = "It needs HDF5's C library, which is found by HDF5_DIR or else by pkg-config: load its module, \
    set HDF5_DIR to the full path that has its include/ and lib/, or on Debian install libhdf5-dev and pkg-config";

struct Builder {
    workspace: PathBuf,
    out: PathBuf,
    sources: BTreeSet<PathBuf>,
    /// Where each file is installed, and where it is now.
    carried: Vec<(String, PathBuf)>,
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"))
}

/// Cargo shows what the command has said, and then `failure`.
fn run(command: &mut Command, failure: &str) {
    let status = command.status().unwrap_or_else(|error| panic!("can't start {command:?}: {error}"));
    if !status.success() {
        eprintln!("\nkymo: {failure}");
        std::process::exit(1);
    }
}

/// The user's compiler flags, except that a model check of the workspace does not reach the real recorder.
fn rust_flags() -> String {
    let flags = variable("CARGO_ENCODED_RUSTFLAGS").replace("--cfg\x1floom", "--cfg=loom");
    flags.split('\x1f').filter(|flag| *flag != "--cfg=loom").collect::<Vec<_>>().join("\x1f")
}

/// Hides the few symbols that every Rust archive defines, so that a program can link another beside this one.
fn hide_rust_in(archive: &Path) {
    run(
        Command::new(env::var_os("OBJCOPY").unwrap_or("objcopy".into()))
            .args(["--strip-debug", "--remove-section=.llvmbc", "--remove-section=.llvmcmd"])
            .args(["--wildcard", "--localize-symbol=_R*", "--localize-symbol=rust_eh_personality"])
            .arg("--redefine-sym=DW.ref.rust_eh_personality=DW.ref.kymo_personality")
            .arg(archive),
        "can't finish libkymo.a; OBJCOPY can name another objcopy",
    );
}

impl Builder {
    fn add_text(&mut self, source: &str, directory: &str) {
        let source = self.workspace.join(source);
        let file = source.file_name().expect("a carried file has a name").to_string_lossy();
        let text = fs::read_to_string(&source).expect("a carried file can be read");
        let copy = self.out.join(&*file);
        fs::write(&copy, text.replace("@VERSION@", &variable("CARGO_PKG_VERSION"))).expect("OUT_DIR can be written");
        self.carried.push((format!("{directory}/{file}"), copy));
        self.sources.insert(source);
    }

    /// Builds the library `file` with `cargo rustc`, and returns the path of the copy that is carried.
    fn build(&mut self, installed: &str, file: &str, cargo_flags: &[&str], link_flags: &[&str]) -> PathBuf {
        // Beside `debug` and `release`, so that they and Clippy share one build.
        let directory = self.out.ancestors().nth(4).expect("OUT_DIR is PROFILE/build/PACKAGE/out").join("carried");
        let target = variable("TARGET");
        let advice = if installed == HDF5_PLUGIN { HDF5_ADVICE } else { "" };
        let crate_type = if file.ends_with(".a") { "staticlib" } else { "cdylib" };
        run(
            Command::new(variable("CARGO"))
                .current_dir(&self.workspace)
                .env("CARGO_TARGET_DIR", &directory)
                .env("CARGO_BUILD_BUILD_DIR", &directory)
                .env("CARGO_ENCODED_RUSTFLAGS", rust_flags())
                .env_remove("RUSTC_WORKSPACE_WRAPPER")
                .args(["rustc", "--profile", "libraries", "--target", &target, "--crate-type", crate_type])
                .args(cargo_flags)
                .arg("--")
                .args(link_flags.iter().map(|flag| format!("-Clink-arg={flag}"))),
            &format!("can't build {installed}. {advice}"),
        );
        let built = directory.join(target).join("libraries").join(file);
        self.add_sources(&built.with_extension("d"), &directory);
        let copy = self.out.join(file);
        fs::copy(&built, &copy).expect("the library was built");
        self.carried.push((installed.into(), copy));
        built
    }

    /// Reads the Makefile rule in which Cargo lists a library's sources. It leaves out their manifests, and
    /// lists what build scripts wrote into `build_directory`, which is always newer than this build's start.
    fn add_sources(&mut self, rule: &Path, build_directory: &Path) {
        let rule = fs::read_to_string(rule).expect("Cargo lists a library's sources").replace("\\ ", "\0");
        let sources = rule.split_ascii_whitespace().skip(1).map(|source| PathBuf::from(source.replace('\0', " ")));
        for source in sources.filter(|source| !source.starts_with(build_directory)) {
            let manifests = source.ancestors().map(|directory| directory.join("Cargo.toml"));
            self.sources
                .extend(manifests.filter(|manifest| manifest.starts_with(&self.workspace) && manifest.exists()));
            self.sources.insert(source);
        }
    }

    fn write_table(&self) {
        let mut digest = DefaultHasher::new();
        let mut items = String::new();
        for (installed, path) in &self.carried {
            digest.write(&fs::read(path).expect("a carried file can be read"));
            items += &format!("Item {{ path: {installed:?}, bytes: include_bytes!({path:?}) }},");
        }
        let table = format!("Payload {{ digest: \"{:016x}\", items: &[{items}] }}", digest.finish());
        fs::write(self.out.join("carried.rs"), table).expect("OUT_DIR can be written");
    }
}

fn main() {
    let workspace = Path::new(&variable("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("in src/cli").to_owned();
    let mut builder = Builder {
        out: variable("OUT_DIR").into(),
        sources: [workspace.join("Cargo.lock")].into(),
        carried: Vec::new(),
        workspace,
    };

    for (source, directory) in TEXTS {
        builder.add_text(source, directory);
    }
    // First, so that a missing HDF5 shows soon. With the path kept, its module need be loaded only for the build.
    let path = env::var("HDF5_DIR").map(|root| format!("-Wl,-rpath,{root}/lib"));
    builder.build(HDF5_PLUGIN, "libkymo_hdf5_plugin.so", &["-p", "kymo-hdf5-plugin"], path.as_deref().ok().as_slice());
    let recorder = builder.build(
        "lib/libkymo.so.0",
        "libkymo.so",
        &["-p", "kymo-runtime", "--features", "shared"],
        &["-Wl,-soname,libkymo.so.0,-z,nodelete"],
    );
    builder.build("lib/libkymo.a", "libkymo.a", &["-p", "kymo-runtime", "--features", "allocator"], &[]);
    hide_rust_in(&builder.out.join("libkymo.a"));
    for probe in PROBES {
        builder.build(
            &format!("lib/kymo/libkymo-{probe}.so"),
            &format!("libkymo_{probe}.so"),
            &["-p", &format!("kymo-probe-{probe}")],
            // A probe's calls to its own wrappers must not reach a program's functions of the same names.
            &[&recorder.to_string_lossy(), "-Wl,-rpath,$ORIGIN/..", "-Wl,-Bsymbolic-functions,-z,nodelete"],
        );
    }
    builder.write_table();

    for source in &builder.sources {
        println!("cargo::rerun-if-changed={}", source.display());
    }
    for name in ["HDF5_DIR", "OBJCOPY", "PKG_CONFIG_PATH"] {
        println!("cargo::rerun-if-env-changed={name}");
    }
}
