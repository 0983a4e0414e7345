"""`Hparams`: the learning rate and batch size for one run, and what else a sweep or a measurement tells of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from scaleplan.costs.options import Option, amount, by_name, count, share
from scaleplan.errors import InputError
from scaleplan.estimate import Estimate
from scaleplan.finding import Finding
from scaleplan.forecasts.hparams import doubts
from scaleplan.forecasts.hparams.advice import SQUARE_ROOT, Adviser, Drawing, adviser_of
from scaleplan.forecasts.hparams.critical import Critical, Measure, from_sweep
from scaleplan.forecasts.hparams.mup import Mup, Transfer, base_rate, check_transfer, doubts_of_transfer, rules
from scaleplan.forecasts.hparams.power import PowerLaw, preset
from scaleplan.forecasts.hparams.settings import NEAR_BEST, Settings
from scaleplan.forecasts.hparams.trials import trials_of
from scaleplan.result import Result
from scaleplan.runs.table import Runs

DRAWS = 4000


def _by_batch(written: Any, name: str) -> dict[float, float]:
    if isinstance(written, str) and not all("=" in item for item in written.split(",")):
        raise InputError(f"{name} is {written!r}. Give each batch in tokens with its figure, as in 256K=9000,1M=3000.")
    pairs = by_name(written, name).items()
    return {amount(batch, f"A batch in {name}"): amount(value, f"{batch} in {name}") for batch, value in pairs}


OPTIONS = {
    "params": Option(amount, "N", "the model's size, counted as the sweep counts it (default: its largest run's)"),
    "tokens": Option(amount, "TOKENS", "the tokens that it will train on"),
    "batch_size": Option(amount, "TOKENS", "give the rate for this batch, and what the batch costs"),
    "within": Option(share, "SHARE", "the loss that the near-best range may give up (default: 0.1%)"),
    "compute": Option(amount, "FLOPS", "for preset:deepseek, the training FLOPs (default: 6 x params x tokens)"),
    "steps": Option(_by_batch, "BATCH=STEPS,...", "the steps that each batch took to reach one loss"),
    "squared_norms": Option(_by_batch, "BATCH=NORM,...", "the mean squared gradient norm at each batch"),
    "base_width": Option(count, "N", "the width at which the settings were tuned"),
    "width": Option(count, "N", "the width to carry them to, by muP"),
    "base_lr": Option(amount, "RATE", "the tuned rate at the base width (default: the best in the sweep)"),
}


@dataclass(frozen=True)
class Optimum:
    """The best settings of one size and token count, from the bowl. `row` and `loss` are its best run's."""

    params: float | None
    tokens: float | None
    width: float | None
    lr: float
    batch_size: float | None
    loss: float
    row: int
    runs: int
    diverged: int
    at_edge: bool


@dataclass(frozen=True, eq=False)
class Hparams(Result):
    """What the source cannot tell, or was not asked, is None. `Settings` explains `lr` to `within`."""

    view = "hparams"

    level: float
    source: str | None = None
    params: float | None = None
    tokens: float | None = None
    lr: Estimate[float] | None = None
    batch_size: Estimate[float] | None = None
    lr_range: tuple[float, float] | None = None
    batch_range: tuple[float, float] | None = None
    within: float = NEAR_BEST
    loss_given_up: Estimate[float] | None = None
    """As a share, against settings that were tuned on this very run."""
    headroom: float | None = None
    """How many times its best rate a model of the sweep bore before it diverged or came close."""
    lr_law: PowerLaw | None = None
    batch_law: PowerLaw | None = None
    optima: tuple[Optimum, ...] = ()
    critical: Critical | None = None
    mup: Mup | None = None
    transfer: Transfer | None = None
    findings: tuple[Finding, ...] = ()
    adviser: Adviser | None = field(default=None, repr=False)


def settings_for(
    runs: Runs, params: float, tokens: float, level: float = 0.9, seed: int = 0
) -> tuple[Settings | None, list[Finding]]:
    """For a plan. A sweep that cannot advise gives None and says why. The audit's own findings are not repeated."""
    scales = {"params": params, "tokens": tokens}
    try:
        adviser = adviser_of(trials_of(runs), Drawing(level, DRAWS, seed))
    except InputError as error:
        return None, [Finding("no-settings", f"No learning rate is advised: {error}", severity="note")]
    settings, said = adviser.settings(scales, NEAR_BEST), {finding.code for finding in runs.findings}
    return settings, [
        replace(
            each, code=f"settings-{each.code}", message=f"For the settings: {each.message[0].lower()}{each.message[1:]}"
        )
        for each in doubts.doubts(adviser, scales, settings)
        if each.severity == "warning" and each.code not in said
    ]


def of_sweep(runs: Runs, leave_out: Sequence[int], asked: Mapping[str, Any], drawing: Drawing) -> Hparams:
    if "compute" in asked:
        raise InputError("Only preset:deepseek can use compute. For a sweep give params and tokens.")
    adviser = adviser_of(trials_of(runs, leave_out), drawing)
    scales, within = _target(adviser, asked), asked.get("within", NEAR_BEST)
    settings = adviser.settings(scales, within, asked.get("batch_size"))
    findings = [*adviser.trials.findings, *doubts.doubts(adviser, scales, settings)]
    if not adviser.batch_swept:
        message = "The batch size was not swept, so the rate is the best for batches like the runs' own."
        findings += [Finding("batch-not-swept", message, severity="note"), *_square_root(asked)]
    return Hparams(
        **vars(settings),
        source=runs.source,
        params=scales.get("params"),
        tokens=scales.get("tokens"),
        loss_given_up=adviser.given_up(scales, settings),
        headroom=adviser.headroom,
        lr_law=adviser.law(0),
        batch_law=adviser.batch_law,
        optima=_optima(adviser),
        transfer=check_transfer(adviser, within),
        findings=tuple(findings),
        adviser=adviser,
    )


def of_preset(name: str, asked: Mapping[str, Any], level: float) -> Hparams:
    law, scales = preset(name), {key: asked[key] for key in ("params", "tokens", "compute") if key in asked}
    message = f"This is {law.credit}. It was fitted to its authors' recipe, so sweep a small model to test it on yours."
    if "compute" not in law.lr.exponents and "compute" in scales:
        raise InputError(f"preset:{name} does not use compute. Give params and tokens.")
    if "compute" not in scales:
        if len(scales) < 2:
            raise InputError(f"preset:{name} needs both params and tokens, as in --params 1B --tokens 100B.")
        scales["compute"] = 6 * scales["params"] * scales["tokens"]
        message += " Compute is taken as 6ND; --compute states it." * ("compute" in law.lr.exponents)
    best = law.batch_size.at(scales)
    batch = asked.get("batch_size", best)
    settings = Settings(Estimate(law.lr.at(scales) * min(batch / best, 1) ** SQUARE_ROOT), Estimate(batch), level=level)
    return Hparams(
        **vars(settings),
        source=f"preset:{name}",
        params=scales.get("params"),
        tokens=scales.get("tokens"),
        lr_law=law.lr,
        batch_law=law.batch_size,
        findings=(
            Finding("preset", message, (), "note"),
            *_square_root(asked),
            *doubts.of_batch(scales, settings, law.batch_size),
        ),
    )


def with_critical(result: Hparams, measure: Measure | None, batch: float | None, drawing: Drawing) -> Hparams:
    """With the critical batch that was measured, or else the one that the sweep shows."""
    if measure:
        batches = [float(np.exp(measure.value)) * 2.0**power for power in range(-3, 3)]
        batch = batch or (result.batch_size.value if result.batch_size else None)
    elif result.adviser and result.batch_law:
        scales = {name: value for name in ("params", "tokens") if (value := getattr(result, name))}
        measure = from_sweep(result.adviser, scales)
        batches = [result.batch_law.at(scales) * 2**power for power in range(5)]
        batch = batch if batch and batch > batches[0] else None
    if not measure:
        return result
    priced = measure.priced(batches + ([batch] if batch else []), drawing)
    return replace(result, critical=priced, findings=(*result.findings, *measure.findings))


def with_mup(result: Hparams, asked: Mapping[str, Any]) -> Hparams:
    base_lr = asked.get("base_lr") or (base_rate(result.adviser, result.transfer) if result.adviser else None)
    mup = rules(asked["base_width"], asked["width"], base_lr)
    return replace(result, mup=mup, findings=(*result.findings, *doubts_of_transfer(result.transfer)))


def _target(adviser: Adviser, asked: Mapping[str, Any]) -> dict[str, float]:
    given = {name: asked[name] for name in ("params", "tokens") if name in asked}
    if not given:
        largest = adviser.places.sum(axis=1).argmax()
        return {name: float(f"{adviser.trials.scales[name][largest]:.12g}") for name in adviser.names}
    if missing := [name for name in adviser.names if name not in given]:
        raise InputError(f"The best settings depend on {missing[0]} too. Give both, as in --params 1B --tokens 100B.")
    if lacking := [name for name in given if name not in adviser.names]:
        raise InputError(
            f"{adviser.trials.source} has no column for {lacking[0]}, so its rates cannot be carried to another. "
            f"State the runs' own with --assume {lacking[0]}=VALUE."
        )
    return given


def _square_root(asked: Mapping[str, Any]) -> list[Finding]:
    message = "The rate is moved to this batch by the square-root rule for Adam, which fails past the critical batch."
    return [Finding("square-root-rule", message, severity="note")] * ("batch_size" in asked)


def _optima(adviser: Adviser) -> tuple[Optimum, ...]:
    trials, centres, best = adviser.trials, np.exp(adviser.bowls.centres), adviser.trials.best
    used = None if trials.batch is None else trials.batch[best]
    columns: list[Any] = [
        *(trials.scales.get(name) for name in ("params", "tokens", "width")),
        centres[:, 0],
        centres[:, 1] if adviser.batch_swept else used,
        trials.loss[best],
        trials.rows[best],
        np.bincount(trials.cell),
        np.bincount(trials.cell[~trials.stable], minlength=len(best)),
        adviser.bowls.beyond.any(axis=1),
    ]
    order = np.lexsort(adviser.places.T[::-1])
    plain: list[list[Any]] = [[None] * len(best) if each is None else each[order].tolist() for each in columns]
    return tuple(Optimum(*figures) for figures in zip(*plain, strict=True))
