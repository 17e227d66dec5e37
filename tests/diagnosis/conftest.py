from reading.conftest import script, script_program  # noqa: F401
