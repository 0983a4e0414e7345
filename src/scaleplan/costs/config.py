"""A Hugging Face `config.json`, read as an architecture."""

from collections.abc import Mapping
from typing import Any

from scaleplan.costs.architecture import Architecture, Experts, Latent
from scaleplan.errors import InputError, unknown

_GPT: dict[str, Any] = {"gated": False, "ffn_bias": True, "norm_bias": True}
_QWEN2 = {"qkv_bias": True, "output_bias": False}
_UNBIASED = {"qkv_bias": False, "output_bias": False}
MODEL_TYPES: dict[str, dict[str, Any]] = {
    "gpt2": {**_GPT, "qkv_bias": True, "output_bias": True},
    "gpt_neox": _GPT,
    "llama": {},
    "mistral": _UNBIASED,
    "phi3": _UNBIASED,
    "qwen2": _QWEN2,
    "qwen3": {"qk_norm": "head"},
    "gemma": {},
    "gemma2": {"norms": 4},
    "gemma3_text": {"norms": 4, "qk_norm": "head"},
    "olmo2": {"qk_norm": "layer"},
    "mixtral": _UNBIASED,
    "qwen2_moe": {"output_bias": False},
    "qwen3_moe": {"qk_norm": "head"},
    "olmoe": {"qk_norm": "layer"},
    "deepseek_v2": {},
    "deepseek_v3": {},
}
"""What each type's code does that its configuration does not say, as departures from Llama."""

_GEMMA = {"tie_word_embeddings": True, "head_dim": 256}
_DEFAULTS: dict[str, dict[str, Any]] = {
    "gpt2": {"tie_word_embeddings": True, "n_positions": 1024},
    "gpt_neox": {"attention_bias": True},
    "mistral": {"num_key_value_heads": 8},
    "qwen2": {"num_key_value_heads": 32},
    "qwen3": {"num_key_value_heads": 32, "head_dim": 128},
    "gemma": {**_GEMMA, "num_key_value_heads": 16},
    "gemma2": {**_GEMMA, "num_key_value_heads": 4},
    "gemma3_text": {**_GEMMA, "num_key_value_heads": 4, "num_attention_heads": 8, "vocab_size": 262_208},
    "mixtral": {"num_key_value_heads": 8},
    "qwen2_moe": {"num_key_value_heads": 16, "qkv_bias": True},
    "qwen3_moe": {"num_key_value_heads": 4},
    "deepseek_v2": {"q_lora_rank": 1536, "n_shared_experts": 2},
    "deepseek_v3": {"q_lora_rank": 1536, "n_shared_experts": 1, "first_k_dense_replace": 3},
}
"""What transformers assumes for a key that is left out."""
_SPARSE = {"mixtral", "qwen2_moe", "qwen3_moe", "olmoe", "deepseek_v2", "deepseek_v3"}
_LARGEST = 10**9


class Config:
    """A language model's configuration. `place` names it in errors."""

    def __init__(self, content: Any, place: str) -> None:
        self.nested = isinstance(content, Mapping) and isinstance(content.get("text_config"), Mapping)
        content = content["text_config"] if self.nested else content
        if not isinstance(content, Mapping) or not isinstance(content.get("model_type"), str):
            raise InputError(f"{place} has no model_type. Give the config.json of a Hugging Face model.")
        self.model_type, self.place = content["model_type"], place
        if self.model_type not in MODEL_TYPES:
            raise InputError(f"{place}: {unknown('model type', self.model_type, MODEL_TYPES)}")
        self.values = {**_DEFAULTS.get(self.model_type, {}), **content}

    def number(self, *names: str, default: int | None = None) -> int:
        """The first of these keys that has a value."""
        name = next((name for name in names if self.values.get(name) is not None), None)
        if name is None:
            if default is None:
                raise InputError(f"{self.place} lacks {names[0]}, which a {self.model_type} model needs. Add it.")
            return default
        value, least = self.values[name], 0 if default == 0 else 1
        if type(value) not in (int, float) or not least <= value <= _LARGEST or value % 1:
            raise InputError(f"{self.place}: {name} is {value!r}, but must be a whole number from {least} to 1e9.")
        return int(value)

    def flag(self, name: str) -> bool:
        if not isinstance(value := self.values.get(name), bool | None):
            raise InputError(f"{self.place}: {name} is {value!r}, but must be true or false.")
        return bool(value)

    def architecture(self) -> Architecture:
        width, heads = self.number("hidden_size", "n_embd"), self.number("num_attention_heads", "n_head")
        depth, kv_heads = self.number("num_hidden_layers", "n_layer"), self.number("num_key_value_heads", default=heads)
        latent = self._latent() if self.model_type.startswith("deepseek") else None
        head_dim = self.number("qk_nope_head_dim") + latent.rotary_dim if latent else self.number("head_dim", default=0)
        if heads % kv_heads or (not head_dim and width % heads):
            raise InputError(
                f"{self.place}: {heads} heads do not go with a width of {width} and {kv_heads} KV heads. "
                "The KV heads must divide the heads, and the heads the width unless head_dim is given."
            )
        gpt2, experts = self.model_type == "gpt2", self._experts(depth) if self.model_type in _SPARSE else None
        unused = 0 if experts and experts.layers == depth else None
        ffn = self.number("n_inner", default=4 * width) if gpt2 else self.number("intermediate_size", default=unused)
        stated = Architecture(
            *(self.number("vocab_size"), width, depth, heads, kv_heads, head_dim or width // heads, ffn),
            tied=self.flag("tie_word_embeddings"),
            positions=self.number("n_positions") if gpt2 else 0,
            qkv_bias=self.flag("qkv_bias" if self.model_type == "qwen2_moe" else "attention_bias"),
            output_bias=self.flag("attention_bias"),
            ffn_bias=self.model_type == "llama" and self.flag("mlp_bias"),
            latent=latent,
            experts=experts,
        )
        return stated._replace(**MODEL_TYPES[self.model_type])

    def _latent(self) -> Latent:
        rank, query_rank = self.number("kv_lora_rank"), self.number("q_lora_rank", default=0)
        return Latent(rank, query_rank, self.number("qk_rope_head_dim"), self.number("v_head_dim"))

    def _experts(self, depth: int) -> Experts:
        count = self.number("num_local_experts", "num_experts", "n_routed_experts")
        active, ffn = self.number("num_experts_per_tok"), self.number("moe_intermediate_size", "intermediate_size")
        if active > count:
            raise InputError(f"{self.place}: num_experts_per_tok is {active}, but there are only {count} experts.")
        if self.model_type.startswith("deepseek"):
            layers = max(depth - self.number("first_k_dense_replace", default=0), 0)
            return Experts(count, active, ffn, layers, ffn * self.number("n_shared_experts", default=0))
        step, dense = self.number("decoder_sparse_step", default=1), self.values.get("mlp_only_layers") or []
        if not isinstance(dense, list) or not all(isinstance(layer, int) for layer in dense):
            raise InputError(f"{self.place}: mlp_only_layers is {dense!r}, but must be a list of layer numbers.")
        layers = depth // step - sum(0 <= layer < depth and (layer + 1) % step == 0 for layer in set(dense))
        shared = self.model_type == "qwen2_moe"
        return Experts(
            count, active, ffn, layers, self.number("shared_expert_intermediate_size") if shared else 0, shared
        )

    def window(self) -> int:
        """The span of sliding-window attention; zero without it."""
        return 0 if self.values.get("use_sliding_window") is False else self.number("sliding_window", default=0)
