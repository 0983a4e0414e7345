"""What `verify` is worth on published runs: plan from small runs, verify on one larger, forecast the largest.

A shift multiplies every loss beyond the small runs, as a change of data would. Those rows are simulated.
"""

import numpy as np
from studies import cases, columns, score, seconds, show, studies

import scaleplan

# (small runs up to, the verified run up to), as shares of a study's largest compute
CUTS = [(1 / 200, 1 / 10), (1 / 50, 1 / 5)]
SHIFTS = (1.0, 1.03, 1.1)


def trials():
    for small, middle in CUTS:
        for name, runs in studies().items():
            cuts = [("compute", small, middle / 3, middle), ("compute", small, 1 / 2, 1)]
            if len(found := list(cases({name: runs}, cuts))) == 2:
                (_, seen, larger), (_, _, largest) = found
                run = larger[np.abs(np.log(larger[:, 1] / larger[:, 0] / 20)).argmin()]
                yield scaleplan.plan(columns(seen), compute=6 * run[0] * run[1]), run, largest


def main():
    found = list(trials())
    show(f"{len(found)} cases; the largest runs, in percent", "error", "coverage", "width", "score", "recalibrate")
    for shift in SHIFTS:
        before, after, verdicts = [], [], []
        for plan, (params, tokens, loss), largest in found:
            result = scaleplan.verify(plan, params=params, tokens=tokens, loss=shift * loss)
            verdicts.append(result.recalibrate)
            for scores, fit in ((before, plan.fit), (after, result.fit)):
                forecast = fit.predict(params=largest[:, 0], tokens=largest[:, 1])
                scores.append(score(forecast.low, forecast.value, forecast.high, shift * largest[:, 2]))
        show(f"shift {shift:g}, the plan's fit", *np.mean(before, axis=0), 100 * np.mean(verdicts))
        show(f"shift {shift:g}, the updated fit", *np.mean(after, axis=0))
    plan = found[0][0]
    show("one verification, ms", 1000 * seconds(lambda: scaleplan.verify(plan, loss=plan.loss.value), 9)[0])


if __name__ == "__main__":
    main()
