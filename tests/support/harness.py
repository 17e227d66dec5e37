"""Builds test programs against the installed tree, and runs them and `kymo` as a user would."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PREFIX = Path(os.environ.get("KYMO_PREFIX", ROOT / "target/test-install")).resolve()
KYMO = PREFIX / "bin/kymo"
# Where `make test` has built the Rust programs.
RUST_PROGRAMS = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"
# Only a hang takes this long.
TIMEOUT = 120

LINKING = {
    "shared": [f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", "-lkymo"],
    "static": [PREFIX / "lib/libkymo.a"],
    None: [],
}


def environment(**variables):
    """The caller's environment without kymo's settings, and with Open MPI kept off the network."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("KYMO_")}
    mpi = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_btl": "self,vader"}
    # Or each launch would spend a fifth of a second looking for a network.
    mpi["OMPI_MCA_pml"] = "ob1"
    return inherited | mpi | {name: str(value) for name, value in variables.items()}


def run(*command, status=0, env=None, **options):
    """Runs a command to its end. `env` adds variables, and a `status` of None accepts any."""
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": TIMEOUT} | options
    done = subprocess.run([str(word) for word in command], env=environment(**env or {}), check=False, **options)
    assert status in (None, done.returncode), f"{command} gave {done.returncode}:\n{done.stdout}\n{done.stderr}"
    return done


def build(source, *flags, link="shared", compiler="cc", output=None):
    """Compiles a C file into the working directory, and returns the program's path."""
    program = Path(output or Path(source).stem).resolve()
    warnings = ["-Wall", "-Wextra", "-Werror"]
    run(
        compiler,
        "-O2",
        "-g",
        "-pthread",
        *warnings,
        f"-I{PREFIX}/include",
        source,
        "-o",
        program,
        *LINKING[link],
        *flags,
    )
    return program


def mpirun(ranks, family="openmpi"):
    """The launcher's words, for Open MPI or for "mpich"."""
    return [f"mpirun.{family}", *(["--oversubscribe"] if family == "openmpi" else []), "-np", str(ranks)]


def kymo(*arguments, **options):
    return run(KYMO, *arguments, **options)


def record(program, *arguments, trace="trace", env=None, **options):
    """Runs a linked program without `kymo run`."""
    return run(program, *arguments, env={"KYMO_OUTPUT": trace} | (env or {}), **options)


def info(trace="trace", *flags):
    return json.loads(kymo("info", trace, "--json", *flags).stdout)


def dump(trace="trace", *flags):
    return [json.loads(line) for line in kymo("dump", trace, *flags).stdout.split("\n")[:-1]]


def report(trace="trace", *flags, **options):
    return json.loads(kymo("report", trace, "--json", *flags, **options).stdout)


def regions(trace="trace", *flags):
    """The report's regions, by name."""
    return {region["name"]: region for region in report(trace, *flags)["regions"]}


def calls(trace="trace"):
    return {name: region["calls"] for name, region in regions(trace).items()}
