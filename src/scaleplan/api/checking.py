"""`check`."""

from typing import Any

from scaleplan.api.sources import as_fit, audited_fit, is_fit, runs_and_recipe
from scaleplan.checks.check import Check, check_fit
from scaleplan.fitting.methods import MISFITS, Recipe
from scaleplan.quantities import Quantity, positive_quantity


def check(source: Any, *, compute: Quantity | None = None, **fitting: Any) -> Check:
    """Whether a fit can be trusted at `compute` training FLOPs; by default, at 30 times the largest run.

    `source` is runs in any form that `fit` takes, with the same keywords, or a fit of some.
    """
    target = None if compute is None else positive_quantity(compute, "compute")
    if not is_fit(source):
        runs, recipe = runs_and_recipe(source, fitting)
        return check_fit(audited_fit(runs, recipe), recipe, target)
    fit = as_fit(source, None, fitting)
    return check_fit(fit, Recipe(method=fit.method if fit.method in MISFITS else "bayes", seed=fit.seed or 0), target)
