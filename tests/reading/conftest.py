from pathlib import Path

import pytest

from support.harness import build, record


@pytest.fixture(scope="session")
def script_program(tmp_path_factory):
    return build(Path(__file__).with_name("script.c"), output=tmp_path_factory.mktemp("script") / "script")


@pytest.fixture
def script(script_program):
    """Records a script into `trace`. It is a string of words, or a list of them."""

    def perform(words, **options):
        return record(script_program, *(words.split() if isinstance(words, str) else words), **options)

    return perform
