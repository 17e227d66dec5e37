from exports.conftest import hybrid  # noqa: F401
from reading.conftest import script, script_program  # noqa: F401
