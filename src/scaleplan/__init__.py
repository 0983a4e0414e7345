"""Fit scaling laws to small training runs and plan a large one, with intervals that hold."""

import lazy_loader

# The public names are listed in __init__.pyi. Each is imported on first use, so a command pays only for what it runs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
