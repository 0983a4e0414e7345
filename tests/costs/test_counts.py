import json

import pytest

import scaleplan
from costs.configs import DEEPSEEK, GPT2, LLAMA2, LLAMA3, MIXTRAL, QWEN3, config
from scaleplan.costs.config import MODEL_TYPES

PUBLISHED = [
    (GPT2, 124_439_808, 124_439_808, 36_864),
    (LLAMA2, 6_738_415_616, 6_738_415_616, 524_288),
    (LLAMA3, 8_030_261_248, 8_030_261_248, 131_072),
    (MIXTRAL, 46_702_792_704, 12_879_925_248, 131_072),
    (QWEN3, 30_532_122_624, 3_353_032_704, 98_304),
    (DEEPSEEK, 671_026_404_352, 37_552_282_624, 70_272),
]


@pytest.mark.parametrize(("content", "params", "active", "kv_bytes"), PUBLISHED)
def test_published_counts_are_exact(command, tmp_path, content, params, active, kv_bytes):
    (tmp_path / "config.json").write_text(json.dumps(content))
    cost = json.loads(command("cost", tmp_path, "--json")[1])
    assert (cost["params"], cost["active_params"], cost["kv_bytes_per_token"]) == (params, active, kv_bytes)
    assert f"{params:,}" in command("cost", tmp_path / "config.json")[1]


def small(model_type, **more):
    """Every dimension differs from the others, so that no two can be confused."""
    if model_type == "gpt2":
        return {**GPT2, "n_layer": 5, "n_inner": 1000, **more}
    content = config(model_type, 60_000, 1536, 5, 32, 32 if model_type in ("gpt_neox", "deepseek_v2") else 4, 1000)
    if model_type.startswith("deepseek"):
        content = {**DEEPSEEK, **content, "num_key_value_heads": 32, "v_head_dim": 96, "n_routed_experts": 16}
    elif model_type in ("mixtral", "olmoe"):
        content |= {"num_local_experts" if model_type == "mixtral" else "num_experts": 6, "num_experts_per_tok": 2}
    elif model_type.endswith("moe"):
        content |= {"num_experts": 6, "num_experts_per_tok": 2, "moe_intermediate_size": 300}
        content |= {"shared_expert_intermediate_size": 700} if model_type == "qwen2_moe" else {}
    return content | more


def without(content, *keys):
    return {key: value for key, value in content.items() if key not in keys}


VARIED = [
    *(content for content, *_ in PUBLISHED),
    *(small(name) for name in MODEL_TYPES),
    *(
        small(name, tie_word_embeddings=name != "gpt2" and "gemma" not in name, attention_bias=True)
        for name in MODEL_TYPES
    ),
    *(
        without(small(name), "num_key_value_heads", "q_lora_rank", "n_shared_experts")
        for name in MODEL_TYPES
        if "v3" not in name
    ),
    small("llama", mlp_bias=True, head_dim=80),
    small("gpt_neox", attention_bias=False),
    small("qwen2_moe", decoder_sparse_step=2, mlp_only_layers=[0, 3], qkv_bias=False),
    small("deepseek_v2", q_lora_rank=None, n_shared_experts=3),
]


@pytest.mark.parametrize("content", VARIED, ids=lambda content: content["model_type"])
def test_counts_match_transformers(content):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    theirs = transformers.AutoConfig.for_model(**content)
    with torch.device("meta"):
        model = transformers.AutoModelForCausalLM.from_config(theirs)
    expected = sum(parameter.numel() for parameter in model.parameters())
    assert scaleplan.cost(content).params == expected
    assert scaleplan.cost(json.loads(theirs.to_json_string())).params == expected


@pytest.mark.parametrize(
    ("depth", "width", "heads", "params", "ratio"),
    [
        (10, 640, 10, 73_825_280, 1.0250),
        (20, 1024, 16, 305_707_008, 1.1008),
        (24, 1280, 10, 552_604_160, 1.0829),
        (26, 1792, 14, 1_143_453_696, 1.0441),
        (28, 2048, 16, 1_593_126_912, 1.0329),
        (40, 3584, 28, 6_796_274_688, 0.9941),
    ],
)
def test_flops_match_the_chinchilla_paper(depth, width, heads, params, ratio):
    """Its table A4 leaves out the head."""
    content = {**GPT2, "vocab_size": 32000, "n_embd": width, "n_layer": depth, "n_head": heads}
    cost = scaleplan.cost(content, context=2048)
    assert (cost.flops_parts["layers"] + cost.flops_parts["attention"]) / (6 * params) == pytest.approx(ratio, abs=5e-5)
    assert cost.flops_per_token == sum(cost.flops_parts.values())
    assert cost.flops_parts["head"] == 6 * 32000 * width


def test_each_way_of_counting_is_given():
    counts = scaleplan.cost(LLAMA2).params_by_count
    assert counts["total"] - counts["with-head"] == counts["with-head"] - counts["non-embedding"] == 32000 * 4096


def test_what_is_not_counted_is_said():
    nested = {"model_type": "llava", "text_config": {**LLAMA3, "model_type": "mistral", "sliding_window": 1024}}
    cost = scaleplan.cost(nested)
    assert cost.params == 8_030_261_248
    assert {finding.code for finding in cost.findings} == {"text-only", "sliding-window"}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (json.dumps({**LLAMA2, "model_type": "lama"}), "no model type 'lama'. Did you mean llama"),
        (json.dumps(without(LLAMA2, "hidden_size")), "lacks hidden_size"),
        (json.dumps({**LLAMA2, "hidden_size": "wide"}), "hidden_size is 'wide'"),
        (json.dumps({**LLAMA2, "num_hidden_layers": 0}), "num_hidden_layers is 0"),
        (json.dumps({**LLAMA2, "num_key_value_heads": 5}), "5 KV heads"),
        (json.dumps({**LLAMA2, "tie_word_embeddings": "false"}), "true or false"),
        (json.dumps({**MIXTRAL, "num_experts_per_tok": 9}), "only 8 experts"),
        ("[]", "no model_type"),
        ('{"model_type": ', "not JSON"),
    ],
)
def test_a_bad_configuration_is_named(command, tmp_path, content, words):
    (tmp_path / "config.json").write_text(content)
    code, out, err = command("cost", tmp_path / "config.json")
    assert (code, out) == (2, "")
    assert words in err
    assert "config.json" in err
