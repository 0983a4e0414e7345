"""Published architectures, written from their papers' dimensions."""

_KEYS = "vocab_size hidden_size num_hidden_layers num_attention_heads num_key_value_heads intermediate_size"


def config(model_type, *sizes, **more):
    return {"model_type": model_type, **dict(zip(_KEYS.split(), sizes, strict=True)), **more}


GPT2 = {"model_type": "gpt2", "vocab_size": 50257, "n_embd": 768, "n_layer": 12, "n_head": 12}
LLAMA2 = config("llama", 32000, 4096, 32, 32, 32, 11008)
LLAMA3 = config("llama", 128256, 4096, 32, 32, 8, 14336)
MIXTRAL = config("mixtral", 32000, 4096, 32, 32, 8, 14336, num_local_experts=8, num_experts_per_tok=2)
QWEN3 = config("qwen3_moe", 151936, 2048, 48, 32, 4, 6144, head_dim=128, num_experts=128, num_experts_per_tok=8)
QWEN3["moe_intermediate_size"] = 768
DEEPSEEK = config("deepseek_v3", 129280, 7168, 61, 128, 128, 18432, first_k_dense_replace=3, n_shared_experts=1)
DEEPSEEK |= {"n_routed_experts": 256, "num_experts_per_tok": 8, "moe_intermediate_size": 2048, "v_head_dim": 128}
DEEPSEEK |= {"q_lora_rank": 1536, "kv_lora_rank": 512, "qk_nope_head_dim": 128, "qk_rope_head_dim": 64}
