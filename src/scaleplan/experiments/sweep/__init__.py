"""Running a design through the user's trainer."""

import os

from scaleplan.errors import InputError

if os.name != "posix":
    raise InputError("A sweep needs Linux or macOS. On Windows, run it in WSL.")
