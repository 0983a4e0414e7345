"""Run the very commands of docs/tutorial.md, and print each one's output and time. It takes several minutes.

python benchmarks/tutorial.py [FOLDER]    FOLDER keeps the files; by default they are temporary
"""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LIMIT_MINUTES = 20


def commands():
    blocks = re.findall(r"^```text\n(.*?)^```", (ROOT / "docs" / "tutorial.md").read_text(), re.DOTALL | re.MULTILINE)
    return [line for line in "".join(blocks).replace("\\\n", " ").splitlines() if line.startswith("scaleplan ")]


def follow(folder):
    shutil.copytree(ROOT / "examples", folder / "examples", dirs_exist_ok=True)
    times = []
    for command in commands():
        words = [sys.executable if word == "python" else word for word in shlex.split(command)]
        print(f"\n$ {command}", flush=True)
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", *words], cwd=folder, check=True)
        times.append((" ".join(words[1:3]), time.perf_counter() - started))
    print("", *(f"{step:24}{seconds:8.1f} s" for step, seconds in times), sep="\n")
    print(f"{'in all':24}{sum(seconds for _, seconds in times) / 60:8.1f} min (target: under {LIMIT_MINUTES})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        follow(Path(sys.argv[1] if sys.argv[1:] else temporary))
