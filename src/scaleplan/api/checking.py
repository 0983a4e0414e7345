"""`check`."""

from typing import Any

from scaleplan.api.sources import as_fit, audited_fit, is_fit, runs_and_recipe
from scaleplan.checks.check import Check, check_fit
from scaleplan.costs.options import amount
from scaleplan.errors import InputError
from scaleplan.fitting.methods import MISFITS, Recipe
from scaleplan.planning.plan import Plan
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


def check_plan(plan: Plan) -> dict[str, Check]:
    """A check of each loss that the plan weighs, but for fits that have come without what they were made from."""
    return {
        name: check(fit, compute=plan.costs["compute"])
        for name, fit in plan.fits.items()
        if (plan.question.losses or {}).get(name, 1) and fit.sample and (fit.prior or not fit.changes)
    }
