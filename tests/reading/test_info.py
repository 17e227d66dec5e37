import hashlib
from pathlib import Path

from support.harness import info, kymo


def test_a_paraver_header_and_the_digest():
    Path("in.prv").write_text("#Paraver (01/02/2020 at 03:04):900_ns:2(4,2):1:3(2:1,1:1,1:2),0\n1:1:1:1:1:0:900:1\n")
    digest = hashlib.md5(Path("in.prv").read_bytes()).hexdigest()
    expected = {
        "captured": "01/02/2020 at 03:04",
        "ns_elapsed": 900,
        "nodes": 2,
        "procs_per_node": [4, 2],
        "num_appl": 1,
        "commsize": 3,
        "rank_threads": [[2, 1], [1, 1], [1, 2]],
        "md5": digest,
    }
    assert info("in.prv", "--md5").items() >= expected.items()
    assert "md5" not in info("in.prv")
    lines = dict(line.split(":", 1) for line in kymo("info", "in.prv", "--md5").stdout.splitlines())
    assert [lines[key].strip() for key in ["md5", "procs_per_node", "commsize"]] == [digest, "4, 2", "3"]


def test_the_measurement_is_shown_by_what_differs_from_the_defaults(script):
    script("loop 1", env={"KYMO_CALLPATH": 7})
    measurement = info()["measurement"]
    assert (measurement["name"], measurement["attributes"]["callpath"]) == ("manual", 7)
    told = kymo("info", "trace").stdout
    assert "manual (" in told and "callpath=7" in told and "metadata_merge" not in told
    assert f"kymo {info()['process_list'][0]['facts']['kymo']}" in told
