import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import scaleplan
from costs.configs import DEEPSEEK, LLAMA2, LLAMA3, MIXTRAL, config
from scaleplan.costs.family import Family


def test_training_time_and_money_follow_from_the_flops():
    cost = scaleplan.cost(LLAMA2, tokens="2T", accelerator="A100", devices=1000, utilisation="50%", price=1.5)
    hours = cost.flops_per_token * 2e12 / (312e12 * 0.5) / 3600
    assert [cost.costs[name] for name in ("hours", "days", "money")] == pytest.approx(
        [hours, hours / 24e3, 1.5 * hours]
    )


@pytest.mark.parametrize("batch", [1, 64, 2048])
def test_decoding_follows_the_roofline(batch):
    options = {"input_tokens": 900, "output_tokens": 200, "serving_devices": 4, "serving_utilisation": 1}
    cost = scaleplan.cost(LLAMA3, batch=batch, **options)
    multiplied = 8_030_261_248 - 128256 * 4096
    step = batch * 131_072 * 1000 / 3.35e12 + max(2 * batch * multiplied / 989e12, 2 * 8_030_261_248 / 3.35e12)
    assert cost.costs["latency"] == pytest.approx(step / 4, rel=1e-4)
    assert cost.costs["serving_memory"] == 2 * 8_030_261_248 + batch * 1100 * 131_072


def test_flops_come_from_active_parameters_and_memory_from_all():
    cost = scaleplan.cost(MIXTRAL, context=1)
    assert cost.flops_per_token == pytest.approx(6 * (12_879_925_248 - 32000 * 4096), rel=1e-3)
    assert cost.costs["weight_memory"] == 2 * 46_702_792_704
    assert scaleplan.cost(MIXTRAL, context=1, expert_overhead=0.1).flops_per_token == 1.1 * cost.flops_per_token


def test_one_request_reads_only_its_own_experts():
    options = {"input_tokens": 1, "output_tokens": 1, "serving_devices": 2, "serving_utilisation": 1, "batch": 1}
    travel = 32 * 2 * 2 * 4096 * 2 / 50e9 / 2  # half the experts are on the other accelerator
    expected = (2 * 12_879_925_248 / 3.35e12 + travel) / 2
    assert scaleplan.cost(MIXTRAL, **options).costs["latency"] == pytest.approx(expected, rel=1e-4)


def test_a_lower_precision_halves_weights_and_cache():
    wide, narrow = (scaleplan.cost(LLAMA3, precision=precision) for precision in ("bf16", "fp8"))
    assert narrow.kv_bytes_per_token == wide.kv_bytes_per_token / 2
    assert narrow.costs["latency"] == pytest.approx(wide.costs["latency"] / 2)


def test_measured_throughputs_replace_the_model():
    cost = scaleplan.cost(LLAMA3, tokens=3.6e12, training_throughput=1e4, requests=3.6e6, serving_throughput=500)
    assert (cost.costs["hours"], cost.costs["serving_hours"]) == pytest.approx((1e5, 500))
    assert "measured" in str(cost)


def test_too_few_accelerators_are_named():
    messages = {finding.code: finding.message for finding in scaleplan.cost(DEEPSEEK, devices=64).findings}
    assert "at least 135" in messages["training-memory"]
    assert "at least 17" in messages["serving-memory"]


def test_users_extend_the_table_of_accelerators(tmp_path):
    (tmp_path / "ours.toml").write_text('[half]\nbf16 = "494.5T"\nmemory = "80 GiB"\nbandwidth = 1e12\n')
    cost = scaleplan.cost(LLAMA2, accelerator=f"{tmp_path / 'ours.toml'}:half")
    assert cost.costs["hours"] == pytest.approx(2 * scaleplan.cost(LLAMA2).costs["hours"])
    assert cost.stated["accelerator"]["memory"] == 80 * 2**30


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"accelerator": "h10"}, "Did you mean h100"),
        ({"accelerator": {"bf16": 989, "memory": "80GB", "bandwidth": "3TB"}}, "989T"),
        ({"accelerator": {"bf16": "989T", "memory": 80, "bandwidth": "3TB"}}, "Give its unit"),
        ({"accelerator": {"bf16": "989T"}}, "also needs memory and bandwidth"),
        ({"utilisation": 40}, "For 40% give 0.4"),
        ({"utilization": 0.4}, "Did you mean utilisation"),
        ({"utilisation": 0.4, "training_throughput": 1e4}, "not both"),
        ({"price": 2, "serving_accelerator": "a100"}, "needs serving_price"),
        ({"expert_overhead": 0.1}, "is dense"),
        ({"devices": 2.5}, "whole number"),
    ],
)
def test_bad_options_are_named(options, words):
    with pytest.raises(scaleplan.InputError, match=words):
        scaleplan.cost(LLAMA2, **options)


@given(st.floats(7.7, 12.5), st.sampled_from(["total", "with-head", "non-embedding"]))
def test_a_suggested_shape_can_be_built_and_costs_what_was_planned(log_size, convention):
    size, family = 10**log_size, Family(convention, 32_000, 8, 1, 2 / 3)
    shape = family.shape(size)
    built = scaleplan.cost(config("llama", 32_000, shape.width, shape.depth, shape.heads, shape.kv_heads, shape.ffn))
    assert 0.96 * size < built.params_by_count[convention] == shape.params <= size
    assert shape.width % 64 == shape.ffn % 64 == 0
    assert 60 < shape.width / shape.depth < 200
    assert built.params == pytest.approx(family.footprint(np.array(size)).params, rel=0.1)
