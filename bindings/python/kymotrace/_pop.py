"""The POP efficiencies as PyPOP's tables."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from . import _command
from ._command import Word
from ._errors import InvalidError

if TYPE_CHECKING:
    from pandas import DataFrame

# PyPOP's names, which differ a little from table to table, and the keys of `kymo pop --json`.
_TOP = {"Global Efficiency": "global_efficiency", "Parallel Efficiency": "parallel_efficiency"}
_COMMUNICATION = {
    "MPI Communication Efficiency": "communication_efficiency",
    "MPI Transfer Efficiency": "transfer_efficiency",
    "MPI Serialisation Efficiency": "serialisation_efficiency",
}
_OPENMP = {
    "OpenMP Region Efficiency": "openmp_region_efficiency",
    "Serial Region Efficiency": "serial_region_efficiency",
}
_COUNTERS = {
    "Instruction Scaling": "instruction_scaling",
    "IPC Scaling": "ipc_scaling",
    "Frequency Scaling": "frequency_scaling",
    "Speedup": "speedup",
}
_SCALING = {"Computational Scaling": "computation_scaling", **_COUNTERS}
_MPI = {**_COMMUNICATION, "Computation Scaling": "computation_scaling", **_COUNTERS}
_HYBRID = {
    **_TOP,
    "Process Level Efficiency": "process_efficiency",
    "MPI Load balance": "load_balance",
    **_COMMUNICATION,
    "Thread Level Efficiency": "thread_efficiency",
    **_OPENMP,
}
_LOSSES = {
    name.replace("Efficiency", "Inefficiency").replace("balance", "Balance Inefficiency"): key
    for name, key in _HYBRID.items()
}
_JUDIT = {
    "Global Efficiency": "global_efficiency",
    "Hybrid Parallel Efficiency": "parallel_efficiency",
    "MPI Parallel Efficiency": "process_efficiency",
    "MPI Load Balance": "load_balance",
    "MPI Communication Efficiency": "communication_efficiency",
    "OpenMP Parallel Efficiency": "thread_efficiency",
    "OpenMP Communication Efficiency": "openmp_communication_efficiency",
    "OpenMP Load Balance": "openmp_load_balance",
    "Hybrid Communication Efficiency": "hybrid_communication_efficiency",
    "Hybrid Load Balance": "hybrid_load_balance",
}
# Whether each is additive, and its columns.
_TABLES = {
    "MPI_Metrics": (True, {**_TOP, "MPI Load Balance": "first_thread_balance", **_MPI}),
    "MPI_Multiplicative_Metrics": (False, {**_TOP, "MPI Load balance": "first_thread_balance", **_MPI}),
    "MPI_OpenMP_Metrics": (True, {**_HYBRID, **_SCALING}),
    "MPI_OpenMP_Multiplicative_Metrics": (False, {**_HYBRID, **_SCALING}),
    "MPI_OpenMP_Ineff_Metrics": (True, {**_LOSSES, **_SCALING}),
    "OpenMP_Metrics": (True, {**_TOP, **_OPENMP, **_SCALING}),
    "Judit_Hybrid_Metrics": (False, {**_JUDIT, **_SCALING}),
}
_STATISTICS = {
    "Serial Useful Computation": "serial_useful_ns",
    "Total Runtime": "runtime_ns",
    "Useful Instructions": "useful_instructions",
    "Useful Cycles": "useful_cycles",
    "OpenMP Total Runtime": "openmp_runtime_ns",
    "OpenMP Useful Computation": "openmp_useful_ns",
    "Total Useful Computation": "useful_ns",
}


def _row(run: dict[str, Any], table: str) -> dict[str, Any]:
    is_additive, columns = _TABLES[table]
    threads = run["per_thread"]
    team = sum(thread["rank"] == threads[0]["rank"] for thread in threads)
    # The tables for pure MPI know nothing of threads, and judge each rank by its first one's useful time.
    useful = [thread["useful_ns"] for thread in threads if thread["thread"] == 0]
    whole = run["runtime_ns"] if is_additive else max(useful)
    figures: dict[str, Any] = run | {
        "first_thread_balance": 1 - (max(useful) - sum(useful) / len(useful)) / whole if whole else None
    }
    values = {name: math.nan if figures[key] is None else figures[key] for name, key in columns.items()}
    return {
        "Number of Processes": run["ranks"],
        "Threads per Process": team,
        "Total Threads": run["threads"],
        "Hybrid Layout": f"{run['ranks']}x{team}",
        **{name: 1 - value if name in _LOSSES else value for name, value in values.items()},
        "Runtime": run["runtime_ns"],
    }


def pop(
    *traces: Word | Iterable[Word],
    metrics: str | None = None,
    roi: bool = False,
    additive: bool = False,
    eager_limit: int | None = None,
    run: str | None = None,
) -> DataFrame:
    """The efficiencies of one trace or of a scaling series: a row for each, by rising size and indexed by its path.

    `metrics` names one of PyPOP's classes, such as "Judit_Hybrid_Metrics". Without it the table is the one for MPI
    or, if there are threads, for MPI with OpenMP, and is multiplicative unless `additive` is set.
    """
    from ._pandas import pandas

    if metrics is not None and metrics not in _TABLES:
        raise InvalidError(f"there is no table {metrics!r}, only {', '.join(_TABLES)}")
    if metrics is not None and additive and not _TABLES[metrics][0]:
        raise InvalidError(f"{metrics} is not additive")
    paths = [path for given in traces for path in ([given] if isinstance(given, str | os.PathLike) else given)]
    flags = _command.flags(roi=roi, additive=_TABLES[metrics][0] if metrics else additive, eager_limit=eager_limit)
    runs = _command.perform("pop", "--json", *flags, *_command.source(run, *paths))["runs"]
    family = "MPI_OpenMP" if any(own["threads"] > own["ranks"] for own in runs) else "MPI"
    table = metrics or family + ("_Metrics" if additive else "_Multiplicative_Metrics")
    return pandas.DataFrame([_row(own, table) for own in runs], index=[own["trace"] for own in runs])


def thread_statistics(trace: Word, *, roi: bool = False, run: str | None = None) -> DataFrame:
    """What the efficiencies are computed from, by PyPOP's names, indexed by rank and thread. Both count from 1."""
    from ._pandas import pandas

    (result,) = _command.perform("pop", "--json", *_command.flags(roi=roi), *_command.source(run, trace))["runs"]
    threads = result["per_thread"]
    places = [(thread["rank"] + 1, thread["thread"] + 1) for thread in threads]
    table = pandas.DataFrame(
        {name: [thread[key] for thread in threads] for name, key in _STATISTICS.items()},
        index=pandas.MultiIndex.from_tuples(places, names=["rank", "thread"]),
    )
    table["Total Non-MPI Runtime"] = table["Serial Useful Computation"] + table["OpenMP Total Runtime"]
    table["Ideal Runtime"] = math.nan if result["ideal_runtime_ns"] is None else result["ideal_runtime_ns"]
    cycles = table["Useful Cycles"].where(table["Useful Cycles"] > 0)
    table["IPC"] = table["Useful Instructions"] / cycles
    table["Frequency"] = cycles / table["Total Useful Computation"]
    return table
