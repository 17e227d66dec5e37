"""The C interface, as programs that are already built depend on it."""
