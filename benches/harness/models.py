"""What the probes of the other programming models add to a call."""

import json
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from . import build
from .commands import Command, Failure, run
from .loop import run_loop
from .pingpong import OPEN_MPI
from .settings import OUTPUT, PROGRAMS, Settings, scratch
from .table import Row, at_most

EVENTS_PER_CALL = 2
ENVIRONMENT = OPEN_MPI | {"OMPI_MCA_osc": "ucx", "UCX_TLS": "sm,self"}
NVTX_HEADERS = f"{sysconfig.get_path('purelib')}/nvidia/nvtx/include"


@dataclass(frozen=True)
class Model:
    what: str
    flag: str
    # How its region's name starts.
    region: str
    arguments: tuple[str, ...]
    compiler: str = "gcc"
    launcher: tuple[str, ...] = ()
    # By how much the number of events is scaled down.
    slowness: int = 5


MODELS = [
    Model(
        "An OpenSHMEM put",
        "--shmem",
        "shmem_long_p",
        ("-DSHMEM",),
        "oshcc",
        ("oshrun", "-np", "1", "--bind-to", "none"),
    ),
    Model("An OpenCL call", "--opencl", "clSetKernelArg", ("-DOPENCL_CALL", "-lOpenCL")),
    Model("An OpenCL launch with its kernel", "--opencl", "cl kernel", ("-DOPENCL_KERNEL", "-lOpenCL"), slowness=250),
    Model("An OpenACC construct", "--openacc", "acc compute", ("-DOPENACC", "-fopenacc")),
    Model("An NVTX range", "--nvtx", "range", ("-DNVTX", "-isystem", NVTX_HEADERS)),
    Model("A construct that OPARI2 has rewritten", "--openmp=opari", "omp master", ("-fopenmp",)),
]


def models(settings: Settings) -> Iterator[Row]:
    for model in MODELS:
        arguments: Command = [PROGRAMS / "driver.c", *model.arguments]
        plain = traced = build.program("model", "models.c", arguments, model.compiler)
        if "opari" in model.flag:
            traced = OUTPUT / "rewritten"
            run(
                [
                    settings.kymo,
                    "cc",
                    model.flag,
                    model.compiler,
                    "-O2",
                    PROGRAMS / "models.c",
                    *arguments,
                    "-o",
                    traced,
                ]
            )
        added, alone = zip(*(_measure(settings, model, plain, traced) for _ in range(settings.repeats)), strict=True)
        note = f"{min(added):.2f} to {max(added):.2f}; {median(alone):.0f} ns untraced"
        yield at_most(model.what, median(added), 4, "counter reads more", note)


def _measure(settings: Settings, model: Model, plain: Path, traced: Path) -> tuple[float, float]:
    """The counter reads that are added to a call, and its nanoseconds without kymo."""
    events = settings.events // model.slowness
    alone = run_loop([*model.launcher, plain], events, environment=ENVIRONMENT).wall_cost()
    with scratch() as directory:
        kymo: Command = [settings.kymo, "run", "-m", "manual", model.flag, "-o", directory / "trace", "--"]
        loop = run_loop([*model.launcher, *kymo, traced], events, environment=ENVIRONMENT)
        regions = json.loads(run([settings.kymo, "report", "--json", directory / "trace"]))["regions"]
    calls = sum(region["calls"] for region in regions if region["name"].startswith(model.region))
    # The last few launches are not waited for.
    if calls < 0.99 * loop.events / EVENTS_PER_CALL:
        raise Failure(f"the trace has {calls} of {loop.events // EVENTS_PER_CALL} calls to {model.region}")
    return EVENTS_PER_CALL * (loop.wall_cost().reads - alone.reads), EVENTS_PER_CALL * alone.ns
