"""The example's text, model and training loop."""

import math

import numpy as np
import pytest

WIDTHS = (32, 128, 512)


def last_report(example, *arguments):
    *_, report = example.train.train(*arguments)
    return {name: value for name, value in report.items() if name != "training_seconds"}


def growth_with_width(example, scaled):
    """The coordinate check: for each layer, the power of the width with which its change in three steps grows."""
    torch, train = example.torch, example.train
    batches = train.shuffled(example.corpus.windows(64, held_out=False), 8, 0).split(2)
    changes = []
    for width in WIDTHS:
        torch.manual_seed(0)
        model, outputs = example.transformer.Transformer(width, 4 * width), []
        groups = model.parameter_groups(0.001)
        for group in [] if scaled else groups[1:]:
            group["lr"] = 0.001
        optimiser = torch.optim.Adam(groups)
        layers = [layer for layer in model.modules() if isinstance(layer, torch.nn.Linear | torch.nn.Embedding)]
        for layer in layers:
            layer.register_forward_hook(lambda _, __, output, seen=outputs: seen.append(output.detach().clone()))
        train.logits_and_targets(model, batches[0])
        for batch in batches[1:]:
            torch.nn.functional.cross_entropy(*train.logits_and_targets(model, batch)).backward()
            optimiser.step()
            optimiser.zero_grad()
        train.logits_and_targets(model, batches[0])
        pairs = zip(outputs[: len(layers)], outputs[-len(layers) :], strict=True)
        changes.append([(after - before).abs().mean().item() for before, after in pairs])
    return np.polyfit(np.log(WIDTHS), np.log(changes), 1)[0]


def test_under_mup_every_layer_changes_as_much_at_any_width(example):
    assert np.abs(growth_with_width(example, scaled=True)).max() < 0.2
    assert growth_with_width(example, scaled=False).max() > 0.6


def test_no_file_is_both_trained_on_and_held_out(example):
    corpus = example.corpus
    sizes = {name: path.stat().st_size for name, path in corpus.source_files()}
    held_out = sum(size for name, size in sizes.items() if corpus.is_held_out(name))
    assert 0.05 < held_out / sum(sizes.values()) < 0.2
    for part, size in ((True, held_out), (False, sum(sizes.values()) - held_out)):
        assert len(corpus.windows(64, held_out=part)) == pytest.approx(size / 64, rel=0.05)
    assert corpus.is_held_out("tarfile.py") and not corpus.is_held_out("argparse.py")
    for part in (True, False):
        text = corpus.windows(64, held_out=part)[:, :-1].contiguous().numpy().tobytes()
        assert (b"class TarInfo" in text, b"class ArgumentParser(" in text) == (part, not part)


def test_no_window_comes_twice_until_all_have_come_once(example):
    order = example.train.shuffled(example.torch.arange(10), 25, seed=3).tolist()
    assert sorted(order[:10]) == sorted(order[10:20]) == list(range(10)) and len(set(order[20:])) == 5


def test_a_position_cannot_see_what_follows_it(example):
    torch = example.torch
    model = example.transformer.Transformer(16, 64)
    torch.nn.init.normal_(model.readout.weight)
    tokens = torch.randint(128, (1, 64)).repeat(2, 1)
    tokens[1, 40] = (tokens[0, 40] + 1) % 128
    same = torch.isclose(*model(tokens), atol=1e-6).all(dim=1).tolist()
    assert all(same[:40]) and not any(same[40:44])


@pytest.mark.parametrize("params", [5_000, 10_000, 33_333, 115_000, 2e6])
def test_any_size_is_built_to_within_a_percent(example, params):
    width, ffn = example.transformer.shape_for(params)
    assert example.transformer.Transformer(width, ffn).params == pytest.approx(params, rel=0.01)
    assert 1 < ffn / width < 7


def test_the_flops_are_those_that_pytorch_counts(example):
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from torch.utils.flop_counter import FlopCounterMode

    model = example.transformer.Transformer(24, 80)
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        model(example.torch.zeros((1, 64), dtype=int)).sum().backward()
    masked_half = 6 * 2 * 64 * 24  # of attention, which PyTorch counts in full
    assert counter.get_total_flops() / 64 == model.flops_per_token + masked_half


def test_a_seed_fixes_the_run_and_it_learns_more_than_the_bytes_frequencies(example):
    first, again, other = (last_report(example, 5000, 30_000, seed) for seed in (0, 0, 1))
    assert first == again and first["loss"] != other["loss"]
    shares = np.bincount(example.corpus.windows(64, held_out=True).flatten().numpy())
    shares = shares[shares > 0] / shares.sum()
    assert first["loss"] < -0.9 * shares @ np.log(shares) < math.log(128) and first["acc_next_byte"] > shares.max()
    assert first["tokens"] == pytest.approx(30_000, abs=32)
