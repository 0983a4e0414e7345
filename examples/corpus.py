"""Real text that every machine with Python has: the sources of its standard library, docstrings and all."""

import os
import sysconfig
import zlib
from collections.abc import Iterator
from pathlib import Path

import torch

VOCAB = 128
"""One token is one byte. The rare bytes beyond ASCII share the last token."""
_HELD_OUT_ONE_IN = 10
# What many installations lack, and the generated tables of the codecs.
_LEFT_OUT = {"site-packages", "dist-packages", "test", "tests", "idlelib", "tkinter", "turtledemo", "encodings"}


def source_files() -> Iterator[tuple[str, Path]]:
    """Each file's name within the library, and its path."""
    root = Path(sysconfig.get_path("stdlib"))
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(set(inner) - _LEFT_OUT - {"__pycache__"})
        paths = (Path(folder, name) for name in sorted(names) if name.endswith(".py"))
        yield from ((path.relative_to(root).as_posix(), path) for path in paths)


def is_held_out(name: str) -> bool:
    """Whole files are held out, by their name alone, so every run and seed is judged on the same ones."""
    return zlib.crc32(name.encode()) % _HELD_OUT_ONE_IN == 0


def windows(context: int, *, held_out: bool) -> torch.Tensor:
    """(window, context + 1): each window starts on the last byte of the one before, so no byte is a target twice."""
    text = bytearray().join(path.read_bytes() for name, path in source_files() if is_held_out(name) == held_out)
    tokens = torch.frombuffer(text.replace(b"\r\n", b"\n"), dtype=torch.uint8).clamp(max=VOCAB - 1)
    return tokens.unfold(0, context + 1, context)
