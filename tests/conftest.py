import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("mpi.traces")


@pytest.fixture(autouse=True)
def own_directory(tmp_path, tmp_path_factory, monkeypatch):
    """Every test works in an empty directory, and has a cache and stored measurements of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    monkeypatch.setenv("RUSTUP_HOME", os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")))
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
