from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def example():
    """The example trainer's modules, imported as its script imports them."""
    torch = pytest.importorskip("torch")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(EXAMPLES)
        modules = {name: import_module(name) for name in ("corpus", "transformer", "train")}
        yield SimpleNamespace(**modules, torch=torch, script=EXAMPLES / "train.py")
    torch.set_num_threads(threads)
