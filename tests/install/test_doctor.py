"""`kymo doctor` says what works by trying it."""

import json
from pathlib import Path

from process.helpers import failing, mounted
from support.harness import KYMO, kymo, run


def checks(*before, **options):
    found = json.loads(run(*before, KYMO, "doctor", "--json", **options).stdout)["checks"]
    assert all(bool(check["advice"]) != check["works"] for check in found)
    return {check["subject"]: check for check in found}


def test_a_sound_machine_passes_and_keeps_no_trace():
    found = checks(env={"KYMO_MEASUREMENT": "absent", "PMIX_NAMESPACE": "job", "PMIX_RANK": 3})
    assert all(found[subject]["works"] for subject in ("recording", "this directory", "sampling", "launcher", "HDF5"))
    assert "yes  launcher: mpirun\n" in kymo("doctor").stdout
    assert list(Path().iterdir()) == []


def test_what_is_missing_comes_with_advice():
    found = checks(*failing("perf_event_open", "error=EACCES"), "env", "PATH=/nowhere")
    assert "perf_event_paranoid" in found["hardware counters"]["advice"]
    assert "cpu-migrations" in found["kernel counters"]["text"]
    assert found["sampling"]["works"] and not found["launcher"]["works"]


def test_the_working_directory_is_tried():
    for directory in ("fixed", "other"):
        Path(directory).mkdir()
    with mounted("-t tmpfs -o ro none fixed", "-t ramfs none other") as inside:
        assert "read-only" in checks(*inside, "env", "--chdir=fixed")["this directory"]["text"]
        assert "kymo recover" in checks(*inside, "env", "--chdir=other")["this directory"]["text"]


def test_it_fails_where_nothing_can_be_recorded():
    done = kymo("doctor", env={"TMPDIR": "/nowhere"}, status=1)
    assert done.stdout.startswith("no   recording: can't write to /nowhere") and "TMPDIR" in done.stdout
