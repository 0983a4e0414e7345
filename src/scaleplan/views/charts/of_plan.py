"""Charts of a plan and of the trade-offs around it."""

import numpy as np

from scaleplan.errors import InputError
from scaleplan.planning.answering import feasible_answers, own_optima
from scaleplan.planning.frontier import Frontier
from scaleplan.planning.glance import Glance
from scaleplan.planning.optimiser import Answer, Optimiser, each_optimum
from scaleplan.planning.outlook import Outlook
from scaleplan.planning.plan import Plan
from scaleplan.planning.question import question_from
from scaleplan.quantities import format_flops
from scaleplan.views.bill import LABELS, in_sentence
from scaleplan.views.charts.drawing import Chart
from scaleplan.views.charts.marks import BLUE, ORANGE, Axis, band, dots, line, marker, signpost
from scaleplan.views.charts.of_fit import REFERENCE_RATIO, SIZE, central_span, cloud


def budget(glance: Glance, chosen: str = "Plan") -> Chart:
    """The IsoFLOP curve of one budget, with a chosen size on it."""
    usual, least = f"{REFERENCE_RATIO} tokens per parameter", glance.best_loss
    top = min(float(glance.losses.max()), 1.05 * max(1.25 * least, glance.loss.value))
    return Chart(
        f"Every size that {format_flops(glance.compute)} FLOPs can train"
        + f" with {glance.experts:.3g} experts" * (glance.experts > 1),
        "A larger model gets fewer tokens for the same compute. The valley is the lowest loss that this budget buys.",
        f"It counts training alone, and keeps only the limits on data. {REFERENCE_RATIO} tokens per parameter is a "
        "reference, not a rule.",
        SIZE._replace(
            title="Active parameters" if glance.experts > 1 else SIZE.title,
            span=(float(glance.sizes[0]), float(glance.sizes[-1])),
        ),
        Axis("loss", "Loss", span=(least - 0.1 * (top - least), top)),
        [
            *signpost(usual, {"params": glance.size_at_ratio(REFERENCE_RATIO)}, usual, "right"),
            line("Loss", {"params": glance.sizes, "loss": glance.losses}, legend=False),
            dots(
                chosen,
                {"params": glance.params, "tokens": glance.tokens, "loss": glance.loss.value},
                BLUE,
                size=220,
                opacity=1,
            ),
            marker("Lowest loss", {"params": glance.best_params, "loss": least}, size=130),
        ],
    )


def allocation(plan: Plan) -> Chart:
    if plan.fit.draws is None:
        raise InputError(f"The uncertainty of {plan.fit.source} is unknown, so there are no draws to chart.")
    outlook = Outlook(plan.fits, plan.question)
    answers = feasible_answers(outlook)
    drawn = own_optima(answers)[0]
    if len(drawn["params"]) != plan.fit.draw_count:
        raise InputError("Some draws have no plan within these limits, so their spread cannot be charted.")
    columns = {"params": drawn["params"][:600], "loss": np.exp(answers[0].log_loss("new_runs"))[:600]}
    return Chart(
        "The allocation, jointly",
        "Each dot is one draw: the size that is best if it is true, and the loss that the planned run then reaches.",
        "A wide spread of best sizes need not be costly, since the valley is flat.",
        Axis("params", "Best size", log=True, span=central_span(columns["params"], plan.params.value, log=True)),
        Axis("loss", "Loss of the planned run", span=central_span(columns["loss"], plan.loss.value)),
        [cloud(columns), marker("Plan", {"params": plan.params.value, "loss": plan.loss.value})],
    )


def inference(plan: Plan) -> Chart:
    """The cheapest way to the plan's loss, for more and more traffic."""
    kept = {**plan.model_and_data(), "target_loss": plan.loss.value}
    traffic, found = plan.tokens.value * np.geomspace(1e-2, 1e3, 11), []
    near = None
    for volume in traffic.tolist():
        question = question_from({**kept, "inference_tokens": volume})
        optimiser = Optimiser(Outlook(plan.fits, question), plan.experts, question)
        # Each answer lies near the last, and one look there takes a tenth as long as a whole search.
        if near is None:
            near = optimiser.solve()
        else:
            near = each_optimum(optimiser.region, optimiser.centre, optimiser.cost, near, np.log([plan.loss.value]))
        if (best := Answer(optimiser, near)).score < np.inf:
            found.append((volume, best.params, float(best.run[1][0])))
    if len(found) < 2:
        raise InputError("No other model reaches this plan's loss, so traffic cannot change the choice.")
    served, params, tokens = np.array(found).T
    curve = {"inference_tokens": served, "params": params, "tokens": tokens}
    layers = [line("Cheapest size", curve), dots("Cheapest size", curve, BLUE, opacity=1)]
    if stated := plan.question.setup.traffic:
        layers += signpost("Your traffic", {"inference_tokens": stated}, "your traffic")
    return Chart(
        "The best size against inference volume",
        f"The model that reaches a loss of {plan.loss.value:.3g} for the fewest FLOPs over its life. "
        "More traffic favours a smaller model, trained for longer.",
        "It counts FLOPs, keeps only the limits on data, and may need more tokens per parameter than any run had.",
        Axis("inference_tokens", "Tokens served over the model's life", log=True),
        SIZE,
        layers,
    )


def frontier(traced: Frontier) -> Chart:
    curve = {"cost": traced.cost, "params": traced.params, "tokens": traced.tokens, "loss": traced.loss.value}
    layers = [line("Best plans", curve, legend=False), dots("Best plans", curve, BLUE, opacity=1, legend=False)]
    if traced.loss.low is not None and traced.loss.high is not None:
        layers.insert(0, band("Interval", {"cost": traced.cost, "low": traced.loss.low, "high": traced.loss.high}))
    if traced.chosen is not None:
        layers.append(marker("Chosen", {name: values[traced.chosen] for name, values in curve.items()}, ORANGE))
    return Chart(
        f"Frontier: {in_sentence(traced.figure)}",
        "The lowest loss that each cost allows, within the other limits. Where it flattens, more buys little.",
        "It shows the trade-off and does not choose. Times and prices are modelled, not measured.",
        Axis("cost", LABELS[traced.figure] + ", seconds" * (traced.figure == "latency"), log=True),
        Axis("loss", "Loss"),
        layers,
    )
