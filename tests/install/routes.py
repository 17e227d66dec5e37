"""What every way of installing must end in."""

import json
import sys
from pathlib import Path

import h5py

from support.harness import ROOT, mpirun, run
from test_lammps import LAMMPS

HIDE = 'mount -t tmpfs none "$0" && exec unshare --map-user=1000 --map-group=1000 "$@"'


def as_user(*command):
    """Runs it as someone who is not root, and for whom the checkout is gone."""
    return run("unshare", "-Urm", "sh", "-c", HIDE, ROOT, *command).stdout


def assert_traces_lammps(kymo):
    assert as_user("sh", "-c", 'id -u; ls "$0"', ROOT) == "1000\n"
    as_user(*mpirun(2), Path(kymo).resolve(), "run", "-o", "melt", "--", *LAMMPS)
    as_user(kymo, "convert", "melt", "--to", "hdf5", "-o", "melt.h5")
    with h5py.File("melt.h5") as file:
        assert len(file["comm"]) == json.loads(as_user(kymo, "info", "melt", "--json"))["messages"] > 1000


def pip_install(*arguments, **options):
    """Into a new environment, whose `kymo` it gives."""
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    run(sys.executable, "-m", "pip", "--python", "venv/bin/python", "install", *arguments, **options)
    return "venv/bin/kymo"
