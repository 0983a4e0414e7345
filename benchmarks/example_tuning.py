"""How the example trainer's settings were chosen: each is moved in turn, and the best kept. It needs a GPU."""

import os
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from torch.nn import functional

sys.path.insert(0, str(Path(__file__).parent.parent / "examples"))
import corpus
import train
import transformer

os.environ["CUDA_DEVICE_MAX_CONNECTIONS"] = "32"
AT_ONCE = 30
CHOICES = {
    "LR": [0.0025, 0.005, 0.01, 0.02, 0.04],
    "BATCH_SIZE": [256, 512, 1024, 2048],
    "WARMUP_SHARE": [0.02, 0.05, 0.1, 0.2, 0.4],
    "EMBEDDING_RATE": [1.0, 2.0, 4.0, 8.0, 16.0],
    "READOUT_MULTIPLIER": [1.0, 2.0, 4.0, 8.0, 16.0],
    "ATTENTION_MULTIPLIER": [0.75, 1.5, 3.0, 6.0],
    "BETAS": [(0.9, 0.95), (0.9, 0.99), (0.9, 0.999), (0.95, 0.99), (0.8, 0.99)],
}
ANCHORS = [(16, 5e5), (32, 1e6), (64, 3e6)]
TEXT, HELD_OUT = (corpus.windows(transformer.CONTEXT, held_out=held_out) for held_out in (False, True))


class Trial:
    """The trainer's step as a CUDA graph on a stream of its own. One such small model leaves a GPU nearly idle."""

    def __init__(self, width, tokens, seed, settings):
        self.settings = settings
        with patch.dict(vars(train), settings), patch.dict(vars(transformer), settings):
            torch.manual_seed(seed)
            self.model = transformer.Transformer(width, 4 * width).cuda()
            rows = train.BATCH_SIZE // transformer.CONTEXT
            self.steps = round(tokens / train.BATCH_SIZE)
            self.batches = train.shuffled(TEXT, rows * self.steps, seed).cuda().unflatten(0, (-1, rows))
            groups = self.model.parameter_groups(train.LR)
            peaks = [group["lr"] for group in groups]
            shares = [train.rate_share(step, self.steps) for step in range(self.steps)]
            self.schedule = torch.tensor(np.outer(shares, peaks), dtype=torch.float32).cuda()
            self.rates, self.done = self.schedule[0].clone(), torch.zeros(1, dtype=torch.long).cuda()
            groups = [{**group, "lr": rate} for group, rate in zip(groups, self.rates, strict=True)]
            self.optimiser = torch.optim.Adam(groups, betas=train.BETAS, fused=True, capturable=True)
            self.stream, self.graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
            torch.cuda.synchronize()
            with torch.cuda.stream(self.stream):
                self.step()
            with torch.cuda.graph(self.graph, stream=self.stream):
                self.step()

    def step(self):
        self.rates.copy_(self.schedule[self.done][0])
        functional.cross_entropy(*train.logits_and_targets(self.model, self.batches[self.done][0])).backward()
        self.optimiser.step()
        self.optimiser.zero_grad()
        self.done += 1

    def loss(self):
        with patch.dict(vars(transformer), self.settings):
            return train.judge(self.model, HELD_OUT[::16].cuda())["loss"]


def losses(cases):
    found = []
    for start in range(0, len(cases), AT_ONCE):
        trials = [Trial(*case) for case in cases[start : start + AT_ONCE]]
        for step in range(1, max(trial.steps for trial in trials)):
            for trial in trials:
                if step < trial.steps:
                    with torch.cuda.stream(trial.stream):
                        trial.graph.replay()
        torch.cuda.synchronize()
        found += [trial.loss() for trial in trials]
    return np.nan_to_num(found, nan=np.inf)


def table(title, columns, rows):
    """Print the mean of two seeds for each (width, tokens) of `rows` under each of the settings in `columns`."""
    cases = [(*row, seed, settings) for row in rows for settings in columns.values() for seed in (0, 1)]
    found = losses(cases).reshape(len(rows), len(columns), 2).mean(axis=2)
    print(f"\n{title:<22}", *(f"{name!s:>13}" for name in columns))
    for (width, tokens), row in zip(rows, found, strict=True):
        print(f"width {width:<4} {tokens:>11,.0f}", *(f"{loss:12.4f}{' *'[int(loss == row.min())]}" for loss in row))
    return found


def main():
    chosen = {}
    for name in [*CHOICES, "LR"]:
        found = table(name, {value: {**chosen, name: value} for value in CHOICES[name]}, ANCHORS)
        chosen[name] = CHOICES[name][np.log(found).mean(axis=0).argmin()]
    print(chosen)


if __name__ == "__main__":
    main()
