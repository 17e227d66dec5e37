"""Other tracers. Each `record` runs the loop once, and fails unless every event can be read back."""
