"""What to measure, and where files go."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

BENCHES = Path(__file__).resolve().parent.parent
PROGRAMS = BENCHES / "programs"
OUTPUT = BENCHES.parent / "target" / "bench"


@dataclass(frozen=True)
class Settings:
    prefix: Path
    events: int
    repeats: int

    @property
    def kymo(self) -> Path:
        return self.prefix / "bin" / "kymo"

    @property
    def sizes(self) -> tuple[int, int]:
        """A short and a long run, for what must not grow with the number of events."""
        return self.events // 10, self.events


@contextmanager
def scratch() -> Iterator[Path]:
    """A directory that is deleted at once, so that its write-back does not disturb the next measurement."""
    OUTPUT.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=OUTPUT) as directory:
        yield Path(directory)
