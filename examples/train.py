"""Train one small muP transformer on the Python standard library's sources, and report its held-out loss.

example:
  python examples/train.py --params 30000 --tokens 500000

Each report is one line of JSON, appended to the file that SCALEPLAN_RESULT names, or printed. The last is the result.
"""

import argparse
import json
import math
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from corpus import windows
from torch.nn import functional
from transformer import CONTEXT, Transformer, shape_for

LR = 0.016
BATCH_SIZE = 512
WARMUP_SHARE = 0.1
BETAS = (0.8, 0.99)
JUDGED_WINDOWS = 1024
REPORT_EVERY = 1 << 20  # tokens


def train(
    params: float, tokens: float, seed: int, lr: float = LR, batch_size: int = BATCH_SIZE, device: str = "cpu"
) -> Iterator[dict[str, Any]]:
    """Yield a report now and then, and one at the end."""
    started = time.monotonic()
    torch.manual_seed(seed)
    model = Transformer(*shape_for(params)).to(device)
    text, held_out = windows(CONTEXT, held_out=False), windows(CONTEXT, held_out=True)
    judged = held_out[torch.linspace(0, len(held_out) - 1, JUDGED_WINDOWS).long()].to(device)
    batches = shuffled(text, max(round(tokens / CONTEXT), 1), seed).to(device).split(batch_size // CONTEXT)
    optimiser = torch.optim.Adam(model.parameter_groups(lr), betas=BETAS, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: rate_share(step, len(batches)))
    consumed = 0
    for step, batch in enumerate(batches, start=1):
        functional.cross_entropy(*logits_and_targets(model, batch)).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        consumed += len(batch) * CONTEXT
        if step == len(batches) or consumed % REPORT_EVERY < batch_size:
            yield {
                "tokens": consumed,
                **judge(model, judged),
                "params": model.params,
                "flops": model.flops_per_token * consumed,
                "unique_tokens": min(consumed, len(text) * CONTEXT),
                "param_count": "total",
                "lr": lr,
                "batch_size_tokens": batch_size,
                "width": model.width,
                "training_seconds": round(time.monotonic() - started, 2),
            }


def shuffled(text: torch.Tensor, count: int, seed: int) -> torch.Tensor:
    """`count` windows. None comes twice until all have come once."""
    generator = torch.Generator().manual_seed(seed)
    epochs = [torch.randperm(len(text), generator=generator) for _ in range(math.ceil(count / len(text)))]
    return text[torch.cat(epochs)[:count]]


def rate_share(step: int, steps: int) -> float:
    """Straight up, then straight down to zero. Both scale with the run: a fixed warm-up would handicap short ones."""
    done = (step + 0.5) / steps
    return max(min(done / WARMUP_SHARE, (1 - done) / (1 - WARMUP_SHARE)), 0.0)


def logits_and_targets(model: Transformer, batch: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    tokens = batch.long()
    return model(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten()


@torch.no_grad()
def judge(model: Transformer, judged: torch.Tensor) -> dict[str, float]:
    """The loss in nats per byte, and how often the likeliest next byte is the right one."""
    loss = right = 0.0
    for batch in judged.split(32):
        logits, targets = logits_and_targets(model, batch)
        loss += functional.cross_entropy(logits, targets, reduction="sum").item()
        right += (logits.argmax(dim=1) == targets).sum().item()
    return {"loss": loss / (len(judged) * CONTEXT), "acc_next_byte": right / (len(judged) * CONTEXT)}


def send(report: dict[str, Any]) -> None:
    if path := os.environ.get("SCALEPLAN_RESULT"):
        with Path(path).open("a") as file:
            print(json.dumps(report), file=file)
    else:
        print(json.dumps(report), flush=True)


def positive(written: str) -> float:
    if not 0 < float(written) < math.inf:
        raise argparse.ArgumentTypeError(f"{written} is not a number above zero")
    return float(written)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--params", type=positive, required=True, help="the nearest model is built")
    parser.add_argument("--tokens", type=positive, required=True, help="bytes to train on")
    parser.add_argument("--seed", type=int, default=0, help="of the initial weights and the order of the text")
    parser.add_argument("--lr", type=positive, default=LR, help="the peak rate, at any width (default: %(default)s)")
    parser.add_argument("--batch-size", type=int, default=BATCH_SIZE, help="in tokens (default: %(default)s)")
    parser.add_argument("--threads", type=int, default=1, help="default: 1, so that runs can go side by side")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu", help="here: %(default)s")
    options = vars(parser.parse_args())
    if options["batch_size"] < CONTEXT or options["batch_size"] % CONTEXT:
        parser.error(f"--batch-size must be a multiple of the context, {CONTEXT}")
    torch.set_num_threads(max(options.pop("threads"), 1))
    torch.set_flush_denormal(True)  # distant bytes get attention weights so small that a CPU would crawl through them
    if options["device"] != "cpu":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # deterministic cuBLAS needs it
        torch.use_deterministic_algorithms(True)
    for report in train(**options):
        send(report)
        if not math.isfinite(report["loss"]):
            raise SystemExit("The run diverged. Lower --lr.")


if __name__ == "__main__":
    main()
