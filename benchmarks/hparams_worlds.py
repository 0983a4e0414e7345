"""Simulated sweeps whose best settings are known, for benchmarks/hparams.py. No bowl here is a parabola."""

from typing import NamedTuple

import numpy as np


class Design(NamedTuple):
    sizes: int
    lengths: int
    rates: int
    batches: int
    step: float
    """The factor between neighbours on the grid."""
    miss: float = 0.3
    """How far in log the middle of the grid lies from the best setting, typically."""


DESIGNS = {
    "dense, 12 x 10": Design(4, 3, 12, 10, 2**0.5),
    "usual, 6 x 5": Design(4, 3, 6, 5, 2),
    "small, 4 x 3": Design(3, 2, 4, 3, 2),
    "coarse, 4 x 3 by threes": Design(3, 2, 4, 3, 3),
    "off centre, 4 x 4": Design(4, 2, 4, 4, 2, miss=1.0),
    "rates alone": Design(4, 2, 6, 1, 2),
    "one length": Design(4, 1, 6, 5, 2),
}
FIXED_BATCH = 2.0**19


class World:
    """A law that bends, models that stray from it, a lopsided and tilted bowl, noise, spikes and a cliff."""

    def __init__(self, seed):
        self.random = random = np.random.default_rng(seed)
        self.exponents = random.uniform([[-0.8, -0.3], [-0.15, 0.25]], [[-0.1, 0.35], [0.2, 0.65]])
        self.bends = random.normal(0, 0.03, (2, 2))
        self.scatter, self.noise = np.exp(random.uniform(np.log([0.02, 2e-4]), np.log([0.2, 2e-3])))
        self.steepness = np.exp(random.uniform(np.log([0.004, 0.002]), np.log([0.025, 0.012])))
        self.skews = random.uniform([-0.5, 0.05], [3.0, 0.6])
        # As in real sweeps, a lopsided bowl falls in a straight line to a sharp turn.
        self.steepness[0] *= 1 + max(self.skews[0], 0) / 2
        self.tilt, self.cliff = random.uniform([0.1, 0.6], [0.7, 2.5])

    def model(self):
        return self.random.normal(0, self.scatter, 2)

    def best(self, params, tokens, model):
        at = np.log([params / 2e8, tokens / 1e10])
        return np.log([2e-3, 4e5]) + self.exponents @ at + self.bends @ at**2 / 2 + model + self.model()

    def excess(self, lr, batch, best):
        up = np.log(batch) - best[1]
        over = np.log(lr) - best[0] - self.tilt * 2 * np.tanh(up / 2)
        sides = zip(self.steepness, self.skews, (over, up), strict=True)
        rate, size = (h * (np.expm1(k * z) - k * z) / k**2 for h, k, z in sides)
        return np.where(over > self.cliff, 1.0, np.minimum(rate, 0.02 + 0.02 * np.abs(over)) + size)

    def sweep(self, design):
        random, parts = self.random, []
        miss = random.normal(0, design.miss, 2)
        for params in 5e7 * 2.0 ** np.arange(design.sizes):
            model = self.model()
            for tokens in 20 * params * 3.0 ** np.arange(design.lengths):
                best = self.best(params, tokens, model)
                middle = best + miss + random.normal(0, 0.3, 2)
                rates, batches = (
                    np.exp(centre) * design.step ** (np.arange(count) - (count - 1) / 2)
                    for centre, count in zip(middle, (design.rates, design.batches), strict=True)
                )
                lr, batch = (a.ravel() for a in np.meshgrid(rates, batches if design.batches > 1 else FIXED_BATCH))
                excess = self.excess(lr, batch, best) * np.exp(random.normal(0, 0.2))
                excess += random.normal(0, self.noise, len(lr))
                excess += (random.random(len(lr)) < 0.03) * random.exponential(0.01, len(lr))
                loss = (1.7 + 400 / params**0.34 + 410 / tokens**0.28) * np.exp(excess)
                parts.append(np.broadcast_arrays(params, tokens, lr, batch, loss))
        return dict(zip(("params", "tokens", "lr", "batch_tokens", "loss"), np.hstack(parts), strict=True))

    def target(self, design):
        """Four times the largest size, at the longest ratio: its params, tokens, bowl and best settings."""
        params = 5e7 * 2.0 ** (design.sizes + 1)
        tokens = 20 * params * 3.0 ** (design.lengths - 1)
        bowl = self.best(params, tokens, self.model())
        if design.batches > 1:
            return params, tokens, bowl, np.exp(bowl)
        rate = bowl[0] + self.tilt * 2 * np.tanh((np.log(FIXED_BATCH) - bowl[1]) / 2)
        return params, tokens, bowl, np.array([np.exp(rate), FIXED_BATCH])
