import re

import pytest

import scaleplan

CONFLICTS = [
    ({"compute": 1e23, "params": "70B", "max_memory": "80GB"}, ["max_memory", "params"]),
    ({"compute": 1e23, "min_params": "10B", "max_params": "5B"}, ["max_params", "min_params"]),
    ({"compute": 1e23, "min_params": "70B", "max_latency": "2ms"}, ["max_latency", "min_params"]),
    ({"compute": 1e23, "params": "70B", "devices": 8}, ["devices", "params"]),
    ({"total_compute": 1e23, "params": "70B", "inference_tokens": "1T"}, ["total_compute", "params"]),
    ({"target_loss": 2.0, "compute": 1e22}, ["target_loss", "compute"]),
    ({"target_loss": 2.0, "max_tokens": "100B", "max_params": "5B"}, ["target_loss", "max_tokens", "max_params"]),
    ({"target_loss": 2.0, "max_days": 2, "devices": 64}, ["target_loss", "max_days"]),
    ({"target_loss": 2.0, "params": "1B"}, ["target_loss"]),
]


@pytest.mark.parametrize(("question", "remedies"), CONFLICTS)
def test_limits_that_conflict_are_named_with_values_that_work(command, question, remedies):
    flags = [word for name, value in question.items() for word in (f"--{name.replace('_', '-')}", value)]
    code, out, err = command("plan", "preset:chinchilla", *flags)
    assert (code, out) == (2, "")
    offered = dict(re.findall(r"(\w+) to ([\w.]*\w)", err))
    assert list(offered) == remedies
    for name, value in offered.items():
        assert scaleplan.plan("preset:chinchilla", **{**question, name: value}).tokens.value > 0


def test_the_offered_values_are_the_nearest():
    with pytest.raises(scaleplan.InputError, match="Raise max_memory to 140GB, or lower params to 40B"):
        scaleplan.plan("preset:chinchilla", compute=1e23, params="70B", max_memory="80GB")
    with pytest.raises(scaleplan.InputError, match=r"target_loss to 0.20001, or compute to 1.6e5"):
        toy = {"E": 0, "A": 1, "B": 1, "alpha": 0.5, "beta": 0.5}
        scaleplan.plan(coefficients=toy, flops_per_param_token=1, compute=9_999.9, target_loss=0.10001)


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ({"target_loss": 1.5}, "below the floor of this fit, which is still 1.69"),
        ({"target_loss": 1e6}, "single parameter"),
        ({}, "needs a budget or a target"),
        ({"compute": 1}, "cannot train one parameter"),
        ({"max_tokens": "1T"}, "Nothing limits the size"),
        ({"compute": 1e22, "max_epochs": 4}, "max_epochs needs unique_tokens"),
        ({"money": 1e5}, "money needs price"),
        ({"max_days": 5}, "max_days needs devices"),
        ({"compute": 1e22, "probability": 0.9}, "probability needs target_loss"),
        ({"target_loss": 2, "probability": 0.9}, "a preset has none"),
        ({"compute": 1e22, "expert_share": 0.5}, "this plan is dense"),
        ({"compute": 1e22, "context": 2048, "flops_per_param_token": 8}, "not both"),
        ({"compute": 1e22, "serving_throughput": 100}, "needs measured_params"),
        ({"compute": 1e22, "requests": 1e6, "inference_tokens": 1e9}, "not both"),
        ({"compute": 1e22, "max_memory": 80}, "Give its unit"),
        ({"compute": 1e22, "losses": "a,b"}, "needs a table of runs"),
        ({"compute": 1e22, "max_token": 1e9}, "Did you mean max_tokens"),
        ({"compute": 1e22, "accelerator": "h1000"}, "Did you mean h100"),
        ({"compute": 1e22, "experts": "0,8"}, "above zero"),
    ],
)
def test_a_bad_question_gets_its_remedy(question, words):
    with pytest.raises(scaleplan.InputError, match=words):
        scaleplan.plan("preset:chinchilla", **question)


def test_experts_without_tokens_say_how_to_give_them(command, data):
    code, _, err = command("plan", data / "clark_moe_routing.csv", "--where", "router_type=Hash", "--compute", 1e21)
    assert code == 2
    assert "--assume tokens=130B" in err


def test_a_formula_that_has_no_valley_so_far_out_is_blamed_and_not_the_budget():
    with pytest.raises(scaleplan.InputError, match="The farseer law has no best size for 1e24 FLOPs"):
        scaleplan.plan("preset:farseer", compute=1e24)
