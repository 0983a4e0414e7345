import polars as pl
import pytest
from pytest import approx

from scaleplan import hparams
from scaleplan.views.charts import catalogue

from .sweeps import sweep

WIDER = {"base_width": 256, "width": 4096}


def across_widths(exponent, header="width", noise=3e-4, **design):
    """Widths 256 to 2048 at equal depth, so that the width is the root of the size."""
    sizes = [100 * width**2 for width in (256, 512, 1024, 2048)]

    def rate_of(params, tokens):
        return 6e-3 * (params / sizes[0]) ** (exponent / 2)

    table = sweep(sizes, [2e9], batches=[2e5], rate_of=rate_of, noise=noise, **design)
    return table.with_columns((pl.col("params") / 100).sqrt().alias(header))


def test_the_rules_are_those_of_the_mup_package():
    groups = hparams(**WIDER, base_lr=0.016).mup.groups
    found = {g.name: (g.lr, g.init_std_factor, g.weight_decay_factor, g.output_factor) for g in groups}
    assert found == {
        "embeddings": (0.016, 1, 1, 1),
        "biases and norms": (0.016, 1, 1, 1),
        "hidden matrices": (0.001, 0.25, 16, 1),
        "readout": (0.016, 1, 1, 1 / 16),
    }


@pytest.mark.parametrize("header", ["width", "d_model", "config.hidden_size"])
def test_a_rate_that_held_is_carried_on(header):
    result = hparams(across_widths(0, header), **WIDER)
    assert result.transfer.verdict == "transferred" and result.transfer.drift.low < 1 < result.transfer.drift.high
    assert result.mup.base_lr == approx(6e-3, rel=0.12)
    assert all(finding.severity == "note" for finding in result.findings)
    assert all(draw().spec() for draw in catalogue(result).values())


def test_a_rate_that_moved_is_not_carried_on():
    result = hparams(across_widths(-1), **WIDER)
    assert result.transfer.exponent.value == approx(-1, abs=0.05)
    assert result.mup.base_lr is None and "transfer-drifted" in {finding.code for finding in result.findings}
    assert "transfer-drifted" not in {finding.code for finding in hparams(across_widths(-1)).findings}


def test_a_sweep_that_cannot_tell_does_not_pass():
    assert hparams(across_widths(0, rates=[1e-4, 2e-4, 4e-4]), **WIDER).transfer.verdict == "unclear"
    assert hparams(across_widths(0, noise=0.03), **WIDER).transfer.verdict == "unclear"
    unlabelled = hparams(across_widths(0).drop("width"), **WIDER)
    assert unlabelled.transfer is None and unlabelled.mup.base_lr is None


def test_widths_need_no_parameter_counts():
    assert hparams(across_widths(0).drop("params"), **WIDER).transfer.verdict == "transferred"
