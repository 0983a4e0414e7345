"""Choose the default method's constants, and score that choice on papers that had no say in it.

    python benchmarks/tuning.py        (about ten minutes on two cores)

Random combinations of the levels below are scored on every study. The choice is the combination with the
lowest sum of main effects whose 90% intervals hold 90% to 95% of the headline cases. It is made once for each paper
with that paper left out, and once with all of them for the shipped values.
"""

from functools import cache, partial
from multiprocessing import Pool

import numpy as np
from decisions import WITH_PROFILES, given_up
from studies import HEADLINE_CUTS, OTHER_CUTS, cases, other_losses, score, show, studies

import scaleplan
from scaleplan.fitting.bayes.constants import TUNED, Constants
from scaleplan.fitting.bayes.method import infer
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.sample import Sample
from scaleplan.laws import LAWS

TRIALS, SHORTLIST = 162, 60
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
    "outlier_odds": [0.05, 0.1, 0.2],
}
TABLES, OTHER_LOSSES = studies(), other_losses()
PAPERS = sorted({name.split()[0] for name in TABLES})


def fitted(runs, constants, draws):
    rows = np.arange(len(runs))
    sample = Sample({"params": runs[:, 0], "tokens": runs[:, 1]}, runs[:, 2], rows, rows)
    found = infer(LAWS["coupled"], sample, draws=draws, seed=0, constants=constants)
    return Fit("study", "bayes", found.centre, found.draws, found.noise)


def scores(paper, constants, cuts, fewest, draws, among=TABLES):
    tables = {name: runs for name, runs in among.items() if name.startswith(paper)}
    for _, seen, hidden in cases(tables, cuts, fewest):
        loss = fitted(seen, constants, draws).predict(params=hidden[:, 0], tokens=hidden[:, 1])
        yield score(loss.low, loss.value, loss.high, hidden[:, 2])


def penalty(paper, constants):
    """The interval score, twice the error, and the compute given up where the paper shows that. All are in percent."""
    own = scores(paper, constants, HEADLINE_CUTS + OTHER_CUTS, 6, 400)
    error, _, _, interval = np.mean([*own, *scores(paper, constants, HEADLINE_CUTS, 10, 400, OTHER_LOSSES)], axis=0)

    def choose(seen, budget):
        return scaleplan.plan(fitted(seen, constants, 0), compute=budget).params.value

    profiled = [runs for name, runs in TABLES.items() if name.startswith(paper) and paper in WITH_PROFILES]
    return interval + 2 * error + (np.mean([given_up(runs, choose)[1] for runs in profiled]) if profiled else 0)


def constants_at(picks):
    return Constants(**{name: levels[pick] for (name, levels), pick in zip(LEVELS.items(), picks, strict=True)})


@cache
def headline(paper, constants):
    return list(scores(paper, constants, HEADLINE_CUTS, 10, 2000))


def choose_constants(trials, penalties, papers):
    """Each paper counts alike, by the logarithm of its penalty."""
    indicators = [np.eye(len(levels))[picks] for levels, picks in zip(LEVELS.values(), trials.T, strict=True)]
    response = np.log([penalties[paper] for paper in papers]).mean(axis=0)
    effects = np.linalg.lstsq(np.hstack(indicators), response - response.mean())[0]
    ranked = [(0.0, ())]
    for part in np.split(effects, np.cumsum([len(levels) for levels in LEVELS.values()])[:-1]):
        extended = ((total + effect, (*picks, pick)) for total, picks in ranked for pick, effect in enumerate(part))
        ranked = sorted(extended)[:SHORTLIST]
    for _, picks in ranked:
        coverage = np.mean([case[1] for paper in papers for case in headline(paper, constants_at(picks))])
        if 90 <= coverage <= 95:
            return constants_at(picks)
    return constants_at(ranked[0][1])


if __name__ == "__main__":
    random = np.random.default_rng(0)
    trials = np.column_stack([random.permutation(np.arange(TRIALS) % len(levels)) for levels in LEVELS.values()])
    with Pool() as pool:
        penalties = {paper: pool.map(partial(penalty, paper), map(constants_at, trials)) for paper in PAPERS}
    show("Constants chosen without the paper", "error", "coverage", "width", "score")
    held_out = []
    for paper in PAPERS:
        own = headline(paper, choose_constants(trials, penalties, [other for other in PAPERS if other != paper]))
        show(f"  {paper}", *np.mean(own, axis=0))
        held_out += own
    show(f"  all {len(held_out)} cases", *np.mean(held_out, axis=0))
    chosen = choose_constants(trials, penalties, PAPERS)
    print(f"Chosen with every paper: {chosen}\nThese are {'' if chosen == TUNED else 'NOT '}the shipped constants.")
