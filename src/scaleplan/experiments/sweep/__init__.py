"""Running a design through the user's trainer."""

import os

from scaleplan.errors import InputError

if os.name != "posix":
    raise InputError("A sweep needs a POSIX system. On Windows, run it in WSL.")
