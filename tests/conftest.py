import pytest


@pytest.fixture(autouse=True)
def own_directory(tmp_path, monkeypatch):
    """Every test works in an empty directory, and has a cache of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
