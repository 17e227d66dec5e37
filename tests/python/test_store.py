"""The store's classes, beside TheBundle's of the same names."""

import inspect
from dataclasses import astuple
from pathlib import Path

import kymotrace
import numpy
import pytest
from bundle.perf_report import storage as thebundle

from store.profiles import real_prof, zones

META = {"cores": numpy.int64(2), "debug": False, "load": 0.5, "flags": ["-O2"], "compiler": "gcc"}
each_class = pytest.mark.parametrize("name", ["CProfileStorage", "ProfileStorage"])


def contents(storage):
    def pair(version, platform):
        meta = storage.load_meta(version, platform)
        profiles = storage.load_profiles(version, platform)
        rows = [(one.name, one.total_calls, sorted(astuple(row)[:10] for row in one.records)) for one in profiles]
        return version, platform, meta | {"timestamp": meta["timestamp"] > 0}, rows

    return [pair(version, one) for version in storage.list_versions() for one in storage.list_platforms(version)]


@each_class
def test_both_write_and_read_the_same(name):
    real_prof("in/one.prof"), real_prof("in/deeper/two.prof")
    zones("in/one.csv", a=1000, b=3000), zones("in/deeper/two.csv", c=5)
    classes = [getattr(module, name) for module in (kymotrace, thebundle)]
    for storage, path in zip(classes, ["ours.h5", "theirs.h5"], strict=True):
        for version in ("1.9", "1.10", "release/2"):
            storage.from_directory(Path("in"), path, "m1", version, "a/b", {**META, "cores": 2})
    first, *others = [contents(storage(path)) for storage in classes for path in ("ours.h5", "theirs.h5")]
    assert others == [first] * 3 and [version for version, *_ in first] == ["1.10", "1.9", "release_2"]
    ours = classes[0]("ours.h5")
    assert (ours.list_platforms("none"), ours.load_profiles("none", "a/b")) == ([], [])
    with pytest.raises(KeyError):
        ours.load_meta("none", "a/b")


@each_class
@pytest.mark.parametrize(
    "method", ["__init__", "save", "list_versions", "list_platforms", "load_meta", "load_profiles", "from_directory"]
)
def test_parameters_have_the_same_names(name, method):
    ours, theirs = (inspect.signature(getattr(getattr(module, name), method)) for module in (kymotrace, thebundle))
    assert list(ours.parameters)[: len(theirs.parameters)] == list(theirs.parameters)


def test_saving_keeps_what_is_there_and_takes_thebundles_objects():
    zones("in/one.csv", a=1000)
    (theirs,) = thebundle.ProfileStorage.from_directory(Path("in"), "theirs.h5", "m", "1", "p").load_profiles("1", "p")
    storage = kymotrace.ProfileStorage("store.h5")
    storage.save([theirs], None, "1", "p", META)
    second = kymotrace.ProfileExtractor.extract(zones("two.csv", b=8))
    storage.save([second], None, "1", "p")
    with pytest.raises(kymotrace.WriteError, match="already has"):
        storage.save([second], None, "1", "p")
    second.records[0].counts = 9
    storage.save([second], None, "1", "p", replace=True)
    assert [(one.name, one.total_calls) for one in storage.load_profiles("1", "p")] == [("one", 4), ("two", 9)]
    assert storage.load_meta("1", "p")["cores"] == 2
    with pytest.warns(kymotrace.TraceWarning, match="TheBundle can't read"):
        storage.save([kymotrace.CProfileExtractor.extract(real_prof("three.prof"))], None, "1", "p")


def test_what_is_missing_is_an_error():
    with pytest.raises(kymotrace.ReadError, match=r"absent\.h5"):
        kymotrace.ProfileStorage("absent.h5").list_versions()
    with pytest.raises(FileNotFoundError):
        kymotrace.CProfileExtractor.extract_all("absent")
