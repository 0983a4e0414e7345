"""Run scaleplan or its tests from a fresh clone, with nothing installed but Python 3.11 or later.

python run.py plan example:simulated --compute 1e22    any scaleplan command
python run.py test [PYTEST OPTIONS]                    the tests
python run.py install EXTRA...                         more extras, such as lint

The first use makes a virtual environment in .venv, with the versions in constraints.txt.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(*extras):
    """Install the package with these extras, unless that was already done for the present requirements."""
    requirements = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    stamp = ENVIRONMENT / f"installed-{hashlib.sha256(requirements + repr((extras, ROOT)).encode()).hexdigest()[:16]}"
    if stamp.exists():
        return
    print("Installing into .venv (first use only) ...", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    target = f".[{','.join(extras)}]" if extras else "."
    command = [PYTHON, "-m", "pip", "install", "--quiet", "--constraint", "constraints.txt", "--editable", target]
    if subprocess.call(command, cwd=ROOT, stdout=sys.stderr):
        sys.exit("The installation failed; pip's message is above.")
    stamp.touch()


def main(words):
    if sys.version_info < (3, 11):  # noqa: UP036 - an older Python reaches this line before it reads pyproject.toml
        sys.exit("scaleplan needs Python 3.11 or later.")
    if words[:1] == ["install"]:
        return install(*words[1:])
    if words[:1] == ["test"]:
        install("test")
        return subprocess.call([PYTHON, "-m", "pytest", *words[1:]], cwd=ROOT)
    install()
    return subprocess.call([PYTHON, "-m", "scaleplan", *words])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
