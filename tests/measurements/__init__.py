"""Named measurements: their commands, and what they make a run record."""
