"""Choose the default method's constants, and score that choice on papers that had no say in it.

    python benchmarks/tuning.py        (about ten minutes)

Random combinations of the levels below are scored on every study. Each constant then takes the level with the lowest
main effect. That is done once for each paper with the paper left out, and once with all of them for the shipped values.
"""

import numpy as np
from decisions import WITH_PROFILES, given_up
from studies import HEADLINE_CUTS, OTHER_CUTS, cases, score, show, studies

import scaleplan
from scaleplan.fitting.bayes.constants import TUNED, Constants
from scaleplan.fitting.bayes.method import infer
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.sample import Sample
from scaleplan.laws import LAWS

TRIALS = 162
LEVELS = {
    "headroom": [(mean, spread) for mean in (-0.7, -0.5, -0.3) for spread in (0.3, 0.45)],
    "exponent": [(mean, spread) for mean in (-1.55, -1.4, -1.25) for spread in (0.15, 0.25)],
    "coupling": [(-1.1, 0.4), (-0.8, 0.4), (-0.5, 0.4)],
    "loose_tilt": [0.25, 0.4, 0.6],
    "loose_odds": [0.15, 0.4, 1.0],
    "unusual_odds": [0.05, 0.1, 0.2],
    "amplitude": [0.005, 0.008, 0.012],
    "length": [3.5, 5.0, 7.0],
    "growth": [2.0, 4.0, 8.0],
    "size_share": [0.1, 0.2, 0.4],
    "noises": [(0.002, 0.006, 0.02), (0.003, 0.01, 0.03)],
    "discount": [9.0, 12.0, 15.0],
    "temperature": [2.0, 4.0, 8.0],
    "bad_size_odds": [0.08, 0.15, 0.3],
    "outlier_odds": [0.05, 0.1, 0.2],
}
TABLES = studies()
PAPERS = sorted({name.split()[0] for name in TABLES})


def fitted(runs, constants, draws):
    rows = np.arange(len(runs))
    sample = Sample({"params": runs[:, 0], "tokens": runs[:, 1]}, runs[:, 2], rows, rows)
    found = infer(LAWS["coupled"], sample, draws=draws, seed=0, constants=constants)
    return Fit("study", "bayes", found.centre, found.draws, found.noise)


def scores(paper, constants, cuts, fewest, draws):
    tables = {name: runs for name, runs in TABLES.items() if name.startswith(paper)}
    for _, seen, hidden in cases(tables, cuts, fewest):
        loss = fitted(seen, constants, draws).predict(params=hidden[:, 0], tokens=hidden[:, 1])
        yield score(loss.low, loss.value, loss.high, hidden[:, 2])


def penalty(paper, constants):
    """The interval score, twice the error, and the compute given up where the paper shows that. All are in percent."""
    error, _, _, interval = np.mean(list(scores(paper, constants, HEADLINE_CUTS + OTHER_CUTS, 6, 400)), axis=0)

    def choose(seen, budget):
        return scaleplan.plan(fitted(seen, constants, 0), compute=budget).params.value

    profiled = [runs for name, runs in TABLES.items() if name.startswith(paper) and paper in WITH_PROFILES]
    return interval + 2 * error + (np.mean([given_up(runs, choose)[1] for runs in profiled]) if profiled else 0)


def constants_at(picks):
    return Constants(**{name: levels[pick] for (name, levels), pick in zip(LEVELS.items(), picks, strict=True)})


def best_levels(trials, penalties):
    """Each paper counts alike, by the logarithm of its penalty."""
    indicators = [np.eye(len(levels))[picks] for levels, picks in zip(LEVELS.values(), trials.T, strict=True)]
    response = np.log(penalties).mean(axis=1)
    effects = np.linalg.lstsq(np.hstack(indicators), response - response.mean())[0]
    ends = np.cumsum([len(levels) for levels in LEVELS.values()])
    return constants_at([part.argmin() for part in np.split(effects, ends[:-1])])


if __name__ == "__main__":
    random = np.random.default_rng(0)
    trials = np.column_stack([random.permutation(np.arange(TRIALS) % len(levels)) for levels in LEVELS.values()])
    penalties = np.array([[penalty(paper, constants_at(picks)) for paper in PAPERS] for picks in trials])
    show("Constants chosen without the paper", "error", "coverage", "width", "score")
    held_out = []
    for index, paper in enumerate(PAPERS):
        own = list(scores(paper, best_levels(trials, np.delete(penalties, index, axis=1)), HEADLINE_CUTS, 10, 2000))
        show(f"  {paper}", *np.mean(own, axis=0))
        held_out += own
    show(f"  all {len(held_out)} cases", *np.mean(held_out, axis=0))
    chosen = best_levels(trials, penalties)
    print(f"Chosen with every paper: {chosen}\nThese are {'' if chosen == TUNED else 'NOT '}the shipped constants.")
