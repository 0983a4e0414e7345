"""Simulated tables, with their laws written out again so that the tests do not lean on the package's own."""

import numpy as np


def hoffmann(params, tokens):
    return 1.69 + 406.4 / params**0.34 + 410.7 / tokens**0.28


def grid(truth=hoffmann, noise=0.005, seed=0, sizes=None, ratios=(5, 10, 20, 40, 80)):
    sizes = 2e7 * 2.0 ** np.arange(7) if sizes is None else sizes
    params, ratio = (axis.ravel() for axis in np.meshgrid(np.array(sizes, dtype=float), ratios))
    scatter = np.exp(noise * np.random.default_rng(seed).standard_normal(len(params)))
    return {"params": params, "tokens": params * ratio, "loss": truth(params, params * ratio) * scatter}


def best_size(truth, compute):
    sizes = np.geomspace(1e5, 1e14, 200_001)
    return sizes[truth(sizes, compute / 6 / sizes).argmin()]


def write_csv(path, columns):
    lines = [",".join(columns), *(",".join(map(str, row)) for row in zip(*columns.values(), strict=True))]
    path.write_text("\n".join(lines) + "\n")
    return path


def codes(result, severity=None):
    return [finding.code for finding in result.findings if severity in (None, finding.severity)]


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high
