"""`check`."""

from typing import Any

from scaleplan.api.sources import as_fit, audited_fit, is_fit, runs_and_recipe
from scaleplan.checks.check import Check, check_fit
from scaleplan.costs.options import amount
from scaleplan.errors import InputError
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.methods import MISFITS, Recipe
from scaleplan.quantities import Quantity


def check(source: Any, *, compute: Quantity | None = None, **fitting: Any) -> Check:
    """Whether a fit can be trusted at `compute` training FLOPs; by default, at 30 times the largest run.

    `source` is runs in any form that `fit` takes, with the same keywords, or a fit of some.
    """
    target = None if compute is None else amount(compute, "compute")
    if not is_fit(source):
        runs, recipe = runs_and_recipe(source, fitting)
        return check_fit(audited_fit(runs, recipe), recipe, target)
    fit = as_fit(source, None, fitting)
    if fit.changes and fit.prior is None:
        raise InputError(
            "A saved recalibration does not hold its prior, which a check needs. Give the runs and --prior."
        )
    method = fit.method if fit.method in MISFITS else "bayes"
    return check_fit(fit, Recipe(method=method, seed=fit.seed or 0, prior=fit.prior), target)


def check_if_possible(fit: Fit, compute: float) -> Check | None:
    """None for a fit that has come without what it was made from."""
    return check(fit, compute=compute) if fit.sample and (fit.prior or not fit.changes) else None
