"""The main job: an unmodified MPI program, recorded, converted, and read by other people's programs."""

import json
import re
from collections import Counter
from pathlib import Path

import h5py
import msgpack
import pandas
import pytest

from support.harness import KYMO, info, kymo, mpirun, regions, run
from support.paraver import Paraver, load_with_pypop

LAMMPS = ["lmp", "-log", "none", "-in", "/usr/share/lammps/examples/melt/in.melt"]
ONE_LAUNCH = pytest.mark.parametrize("melt", ["inside the launcher"], indirect=True)


def physics(output):
    rows = re.findall(r"^ *\d+(?: +-?[\d.]+){5} *$", output, re.MULTILINE)
    assert len(rows) == 6
    return rows


@pytest.fixture(scope="module")
def untraced_physics():
    return physics(run(*mpirun(2), *LAMMPS).stdout)


@pytest.fixture(scope="module", params=["inside the launcher", "around the launcher"])
def melt(request, tmp_path_factory, untraced_physics):
    trace = tmp_path_factory.mktemp("lammps") / "melt"
    tracer = [KYMO, "run", "-o", trace, "--"]
    launch = [*mpirun(2), *tracer] if request.param.startswith("inside") else [*tracer, *mpirun(2)]
    done = run(*launch, *LAMMPS)
    assert physics(done.stdout) == untraced_physics
    assert "kymo" not in done.stdout + done.stderr
    return trace


def test_every_message_is_matched(melt):
    facts, calls = info(melt), {name: region["calls"] for name, region in regions(melt).items()}
    assert (facts["processes"], facts["complete"], facts["lost_events"], facts["warnings"]) == (2, True, 0, [])
    assert facts["messages"] == calls["MPI_Send"] + calls["MPI_Sendrecv"] > 1000
    assert facts["unmatched_messages"] == 0
    assert calls["MPI_Init"] == calls["MPI_Finalize"] == 2
    assert facts["events"] == 2 * sum(calls.values())


@ONE_LAUNCH
def test_pypop_h5py_and_pandas_read_the_same_records(melt):
    for kind, output in [("prv", "melt.prv"), ("hdf5", "melt.h5"), ("csv", "tables")]:
        kymo("convert", melt, "--to", kind, "-o", output)
    paraver, pypop, facts = Paraver("melt.prv"), load_with_pypop("melt.prv"), info(melt)
    paraver.check_rules()
    assert pypop["ranks"] == 2
    assert pypop["values"]["50000001"]["1"] == "MPI_Send"
    assert len(paraver.messages) == facts["messages"]
    with h5py.File("melt.h5") as file:
        tables = {name: pandas.DataFrame(file[name][:]) for name in ["state", "event", "comm", "region", "names"]}
        assert (file.attrs["commsize"], file.attrs["ns_elapsed"]) == (2, facts["duration_ns"])
    for name in ["state", "event"]:
        assert sorted(tables[name].drop(columns="appl").values.tolist()) == sorted(pypop[name])
    times = tables["comm"][["logical_send", "physical_send", "logical_recv", "physical_recv", "size", "tag"]]
    assert times.values.tolist() == [[*message[1:3], *message[4:]] for message in paraver.messages]
    for name in ["state", "event", "comm", "region"]:
        pandas.testing.assert_frame_equal(pandas.read_csv(f"tables/{name}.csv"), tables[name], check_dtype=False)
    lengths = (tables["region"].endtime - tables["region"].time).groupby(tables["region"].name).sum()
    by_name = {tables["names"].name[row].decode(): length for row, length in lengths.items()}
    assert by_name == {name: region["inclusive_ns"] for name, region in regions(melt).items()}


@ONE_LAUNCH
def test_chrome_has_an_arrow_for_each_message(melt):
    kymo("convert", melt, "--to", "chrome", "-o", "melt.json")
    phases = Counter(event["ph"] for event in json.loads(Path("melt.json").read_text())["traceEvents"])
    assert phases["s"] == phases["f"] == info(melt)["messages"]
    assert phases["B"] == phases["E"] == info(melt)["events"] / 2


@ONE_LAUNCH
def test_msgpack_walks_the_databases(melt):
    assert [path.suffix for path in melt.iterdir()] == [".kymo"] * 2
    events = 0
    for path in melt.iterdir():
        with path.open("rb") as file:
            records = [(kind, body) for _, _, kind, body in msgpack.Unpacker(file)]
        assert records[0][0] == "kymo" and [kind for kind, _ in records if kind != "symbol"][-1] == "end"
        assert "MPI_Allreduce" in [body["text"] for kind, body in records if kind == "name"]
        events += sum(body["count"] for kind, body in records if kind == "chunk")
    assert events == info(melt)["events"]
