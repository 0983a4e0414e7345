"""The learning rate and batch size, the critical batch, and muP's rules."""

from functools import partial
from typing import TYPE_CHECKING

from scaleplan.estimate import Estimate
from scaleplan.forecasts.hparams.settings import Settings
from scaleplan.quantities import format_quantity, format_times
from scaleplan.views.page import Facts, Page, Table
from scaleplan.views.phrases import brief, figures, interval_heading, reach

if TYPE_CHECKING:
    from scaleplan.forecasts.hparams.critical import Critical
    from scaleplan.forecasts.hparams.hparams import Hparams
    from scaleplan.forecasts.hparams.mup import Mup, Transfer
    from scaleplan.forecasts.hparams.power import PowerLaw
    from scaleplan.views.charts.drawing import Drawable

_SYMBOLS = {"params": "N", "tokens": "D", "compute": "C"}
_METHODS = {
    "sweep": "from the tokens that each batch of the sweep needed to reach one loss, carried on to this run",
    "steps": "from steps against tokens",
    "gradient-norms": "from gradient norms. This is the simple noise scale, which gives only its rough size",
}
_VERDICTS = {"transferred": "held", "drifted": "moved", "unclear": "may or may not have held"}


def describe(result: "Hparams") -> Page:
    blocks: list[Table | Facts] = []
    if result.lr:
        rows = [("Learning rate", *_cells(result.lr), _span(result.lr_range))]
        if result.batch_size:
            rows.append(("Batch, tokens", *_cells(result.batch_size), _span(result.batch_range)))
        header = ("", "Value", interval_heading(result.level), f"Within {_percent(result.within)} of the best loss")
        columns = 4 if result.lr_range else 3
        blocks += [Table(header[:columns], [row[:columns] for row in rows]), Facts(_evidence(result))]
    if result.critical:
        blocks.append(_costs(result.critical, result.level))
    if result.mup:
        blocks += [_groups(result.mup), Facts([("Attention", "Scale its logits by 1/d_head, not 1/sqrt(d_head).")])]
    # Without muP, a rate that falls with width is no news.
    if result.transfer and (result.mup or result.transfer.verdict == "transferred"):
        blocks.append(Facts([("Transfer", _transfer(result.transfer))]))
    return Page(_title(result), blocks, result.findings)


def plan_facts(settings: Settings) -> list[tuple[str, str]]:
    """What a plan prints of its settings."""
    batch = settings.batch_size
    sentence = f"A peak learning rate of {settings.lr}"
    if batch and batch.low is not None:
        sentence += f" and batches of {batch} tokens"
    elif batch:
        sentence += f" for batches of {format_quantity(batch.value)} tokens, which were not swept"
    return [("Settings", f"{sentence}. `scaleplan hparams` shows the sweep behind this.")]


def charts(result: "Hparams") -> "Drawable":
    from scaleplan.views.charts import of_hparams

    drawable: Drawable = {}
    if adviser := result.adviser:
        drawable |= {"lr": partial(of_hparams.optima, result, adviser, 0)}
        drawable |= {"batch": partial(of_hparams.optima, result, adviser, 1)} if adviser.batch_swept else {}
        drawable |= {"bowls": partial(of_hparams.bowls, result, adviser)}
        drawable |= {"transfer": partial(of_hparams.transfer, adviser)} if result.transfer else {}
    elif result.lr_law:
        drawable |= {"lr": partial(of_hparams.published, result, result.lr_law)}
    drawable |= {"critical": partial(of_hparams.critical, result.critical)} if result.critical else {}
    return drawable | ({"mup": partial(of_hparams.mup, result.mup)} if result.mup else {})


def _title(result: "Hparams") -> str:
    if result.lr:
        run = " and ".join(
            f"{format_quantity(value)} {unit}"
            for value, unit in ((result.params, "parameters"), (result.tokens, "tokens"))
            if value
        )
        batch = f" with batches of {_cells(result.batch_size)[0]} tokens" if result.batch_size else ""
        return f"{f'For {run}, use' if run else 'Use'} a learning rate of {_cells(result.lr)[0]}{batch}"
    if result.critical:
        return f"The critical batch size is {figures(result.critical.batch_size)[0]} tokens"
    return "muP's rules for a wider model"


def _evidence(result: "Hparams") -> list[tuple[str, str]]:
    pairs = []
    if lost := result.loss_given_up:
        sentence = f"Likely {_percent(lost.value)} of loss above perfect tuning, and up to {_percent(lost.high or 0)}."
        pairs.append(("Risk", sentence))
    if result.tokens and result.batch_size:
        pairs.append(("Updates", f"{format_quantity(result.tokens / result.batch_size.value)}."))
    if result.headroom:
        pairs.append(("Stability", f"Past about {format_times(result.headroom)} the best rate, runs began to fail."))
    laws = {"Rate law": result.lr_law, "Batch law": result.batch_law}
    pairs += [(label, _formula(law)) for label, law in laws.items() if law and law.exponents]
    if result.adviser:
        trials, cells = result.adviser.trials, len(result.optima)
        pairs += reach({name: getattr(result, name) / trials.scales[name].max() for name in result.adviser.names})
        swept = f"{cells:,} sweeps, each of one size and token count" if cells > 1 else "one size and token count"
        pairs.append(("Basis", f"{len(trials.rows):,} runs of {result.source}, in {swept}."))
    return pairs


def _formula(law: "PowerLaw") -> str:
    terms = " ".join(f"{_SYMBOLS[name]}^{power.value:.4g}" for name, power in law.exponents.items())
    spans = [
        f"{_SYMBOLS[name]}'s {power.low:.2f} to {power.high:.2f}"
        for name, power in law.exponents.items()
        if power.low is not None
    ]
    return f"{law.constant:.4g} {terms}." + f" Exponents: {', '.join(spans)}." * bool(spans)


def _costs(critical: "Critical", level: float) -> Table:
    known = 5 if critical.least_tokens else 3
    rows = [
        (
            format_quantity(cost.batch_size),
            *map(brief, (cost.tokens_ratio, cost.updates_ratio)),
            *(format_quantity(count or 0) for count in (cost.tokens, cost.updates)),
        )[:known]
        for cost in critical.costs
    ]
    brackets = f" Brackets hold {interval_heading(level)}s." * (critical.batch_size.low is not None)
    caption = (
        f"The critical batch is {critical.batch_size} tokens, {_METHODS[critical.method]}.{brackets} "
        "To reach one loss, each batch takes:"
    )
    return Table(("Batch", "x fewest tokens", "x fewest updates", "Tokens", "Updates")[:known], rows, caption)


def _groups(mup: "Mup") -> Table:
    rows = [
        (
            group.name.capitalize(),
            f"{group.lr:.3g}" if group.lr else f"x {group.lr_factor:.4g}",
            *(f"x {factor:.4g}" for factor in (group.init_std_factor, group.weight_decay_factor, group.output_factor)),
        )
        for group in mup.groups
    ]
    caption = f"Under muP with Adam, at width {mup.width:,}, against the base model of width {mup.base_width:,}:"
    return Table(("Group", "Learning rate", "Initial std", "Weight decay", "Output"), rows, caption)


def _transfer(transfer: "Transfer") -> str:
    return (
        f"The best rate {_VERDICTS[transfer.verdict]} from width {transfer.widths[0]:,.0f} to "
        f"{transfer.widths[1]:,.0f}: it changed by a factor of {transfer.drift}, or as width to the power "
        f"{transfer.exponent}. Ignoring that costs {_percent(transfer.cost)} of loss."
    )


def _cells(estimate: Estimate[float]) -> tuple[str, str]:
    return (format_quantity(estimate.value), "unknown") if estimate.low is None else figures(estimate)


def _span(ends: tuple[float, float] | None) -> str:
    return " to ".join(format_quantity(end, 2) for end in ends) if ends else "not swept"


def _percent(share: float) -> str:
    return f"{format_quantity(100 * share, 2)}%" if share >= 1e-6 else "under 0.0001%"
