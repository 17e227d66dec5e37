"""Records the samples that a format version lacks. Those of a released version are never made again.

From the `tests` directory: python -m samples.record samples/vN
"""

import gzip
import os
import shutil
import signal
import struct
import sys
import tempfile
from pathlib import Path

from process.helpers import started
from profilers import helpers as profilers
from samples import SAMPLES
from store.profiles import add, prof, zones
from support.database import databases, frame
from support.harness import KYMO, build, mpirun, record, run

BOOT_ID = "00000000-0000-0000-0000-000000000000"
PREAMBLE_BYTES = 128
TRACES = [
    "arguments",
    "clean",
    "cut",
    "inside",
    "inside_profile",
    "killed",
    "killed_profile",
    "mpi",
    "openmp",
    "profile",
    "rare",
    "rare_profile",
    "recovered",
]
# An attribute of each type.
MEASUREMENT = "--io --callpath 3 --trace none --exclude tiny* --max-size 5MB --flush-interval 250ms --ranks 0,2-5 --metrics TIME,task-clock"
INSIDE = (
    "-m sample --compiler-inst --throttle-num-calls 5 --throttle-per-call 1000 --io --heap-usage --memory-alloc "
    "--track-memory-footprint --metrics TIME,task-clock --"
)


def neutral(header):
    """The header without the machine's identity, so that every machine reads the sample as another's."""
    domain = header["clock_domain"].replace(header["owner"]["boot_id"], BOOT_ID)
    return header | {"host": "node", "owner": header["owner"] | {"boot_id": BOOT_ID}, "clock_domain": domain}


def keep(trace, samples):
    (samples / trace).mkdir(parents=True)
    for database in databases(trace):
        header = neutral(database.header)
        name = f"{header['run']}-node-{header['owner']['pid']}-0"
        first = frame("kymo", header)
        files = {"kymo": first * 2 + database.path.read_bytes()[database.records[1].end :]}
        if database.path.with_suffix(".ring").exists():
            rings = database.path.with_suffix(".ring").read_bytes()
            (first_ring,) = struct.unpack_from("=Q", rings, 16)
            block = rings[:PREAMBLE_BYTES] + first + f"{name}.kymo".encode()
            files["ring"] = block.ljust(first_ring, b"\0") + rings[first_ring:]
            files = {f"{extension}.gz": gzip.compress(data, mtime=0) for extension, data in files.items()}
        if database.path.with_suffix(".totals").exists():
            files["totals"] = database.path.with_suffix(".totals").read_bytes()
        for extension, data in files.items():
            (samples / trace / f"{name}.{extension}").write_bytes(data)


def keep_store(samples):
    shutil.copytree(samples / "clean", "sources/clean")
    os.chdir("sources")
    add("clean", zones("zones.csv", calls=2**40, **{"ü" * 200: 2**50}), "--machine", "node")
    add(prof("run.prof", solve=1.5), "--machine", "node", version="release/2", platform="there")
    (samples / "store.h5.gz").write_bytes(gzip.compress(Path("store.h5").read_bytes(), mtime=0))


def main(samples):
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        build(SAMPLES / "with_arguments.c")
        build(SAMPLES / "every_event.c")
        build(SAMPLES / "exchange.c", compiler="mpicc.openmpi", link=None)
        record("./with_arguments", trace="arguments")
        record("./every_event", trace="clean")
        record("./every_event", "die", trace="killed", status=-signal.SIGKILL)
        run(*mpirun(2), KYMO, "run", "-o", "mpi", "--", "./exchange")
        build(shutil.copy(SAMPLES / "threads.c", "."), "-fopenmp", f"-fdebug-prefix-map={directory}=.")
        run(KYMO, "run", "-o", "openmp", "--", "./threads")
        run(KYMO, "run", "-o", "profile", "-m", "profile", "--", "./threads")
        hooks = ["-O0", "-finstrument-functions", f"-fdebug-prefix-map={directory}=."]
        build(shutil.copy(SAMPLES / "inside.c", "."), *hooks, link=None, output="looked_into")
        # From here, so that no path of the checkout is among the modules.
        run(KYMO, "install", "--prefix", "prefix")
        run("prefix/bin/kymo", "run", "-o", "inside", *INSIDE.split(), "./looked_into")
        run("prefix/bin/kymo", "run", "-o", "inside_profile", "--trace=none", *INSIDE.split(), "./looked_into")
        killed = {"status": -signal.SIGKILL}
        record("./every_event", "die", trace="killed_profile", env={"KYMO_TRACE": "none"}, **killed)
        run(KYMO, "run", "-o", "recovered", "--sample=no", "--", "./every_event", "die", **killed)
        build(SAMPLES / "rare.c", compiler="mpicc.openmpi", output="rarities")
        for trace, flags in [("rare", ["--ranks=0-1"]), ("rare_profile", ["--trace=none", "--comm-matrix"])]:
            run(*mpirun(2), KYMO, "run", "-o", trace, "--sample=no", *flags, "--", "./rarities")
        run(KYMO, "chop", samples / "mpi" if (samples / "mpi").exists() else "mpi", "--region=MPI_Send", "-o", "cut")
        for trace in TRACES:
            if not (samples / trace).exists():
                keep(trace, samples)
        if not (samples / "store.h5.gz").exists():
            keep_store(samples)
        if not (samples / "queue.gz").exists():
            with started(profilers.build("driver"), env={}) as driver:
                profilers.ask(driver, f"open {profilers.DATABASE}", "record a 0 3")
                driver.kill()
            (segment,) = profilers.QUEUES.iterdir()
            (samples / "queue.gz").write_bytes(gzip.compress(segment.read_bytes(), mtime=0))
        if not (samples / "measurements").exists():
            os.chdir(directory)
            run(KYMO, "measurement", "create", "mine", *MEASUREMENT.split())
            run(KYMO, "measurement", "select", "mine")
            shutil.copytree(".kymo", samples / "measurements")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
