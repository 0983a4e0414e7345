"""A decoder-only transformer in the maximal update parametrisation (muP) of Yang et al. 2022, for Adam.

Under muP every layer's activations change by about as much at any width, so one learning rate serves all sizes:

                     initial variance    learning rate    multiplier
    embedding        1                   constant         1
    hidden matrices  1 / fan-in          1 / fan-in       1
    readout          0                   constant         1 / width
    attention logits                                      1 / head width
"""

import math
from typing import Any

import torch
from corpus import VOCAB
from torch import nn
from torch.nn import functional

CONTEXT = 64
LAYERS = 2
HEADS = 4
BASE_WIDTH = 32
"""The width at which a hidden matrix learns at the stated rate."""
EMBEDDING_RATE = 8.0
READOUT_MULTIPLIER = 8.0
ATTENTION_MULTIPLIER = 0.75


class Block(nn.Module):
    def __init__(self, width: int, ffn: int) -> None:
        super().__init__()
        self.qkv, self.mix = _hidden(width, 3 * width), _hidden(width, width)
        self.up, self.down = _hidden(width, ffn), _hidden(ffn, width)

    def forward(self, stream: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        query, key, value = self.qkv(_normalised(stream)).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        scale = ATTENTION_MULTIPLIER / query.shape[-1]
        attended = functional.scaled_dot_product_attention(query, key, value, bias, scale=scale)
        stream = stream + self.mix(attended.transpose(1, 2).flatten(2))
        return stream + self.down(self.up(_normalised(stream)).relu_())


class Transformer(nn.Module):
    def __init__(self, width: int, ffn: int) -> None:
        super().__init__()
        self.width = width
        self.embedding = nn.Embedding(VOCAB, width)
        self.blocks = nn.ModuleList(Block(width, ffn) for _ in range(LAYERS))
        self.readout = nn.Linear(width, VOCAB, bias=False)
        nn.init.zeros_(self.readout.weight)
        self.register_buffer("bias", _alibi())

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        stream = self.embedding(tokens)
        for block in self.blocks:
            stream = block(stream, self.bias)
        return self.readout(_normalised(stream) * (READOUT_MULTIPLIER / self.width))

    def parameter_groups(self, lr: float) -> list[dict[str, Any]]:
        outer = {"params": [self.embedding.weight, self.readout.weight], "lr": lr * EMBEDDING_RATE}
        by_fan_in: dict[int, list[nn.Parameter]] = {}
        for matrix in self.blocks.parameters():
            by_fan_in.setdefault(matrix.shape[1], []).append(matrix)
        return [outer, *({"params": group, "lr": lr * BASE_WIDTH / fan_in} for fan_in, group in by_fan_in.items())]

    @property
    def params(self) -> int:
        return sum(matrix.numel() for matrix in self.parameters())

    @property
    def flops_per_token(self) -> int:
        """Forwards and backwards. Looking up costs nothing, and a causal token attends to half the context."""
        return 6 * (self.params - self.embedding.weight.numel()) + 6 * LAYERS * CONTEXT * self.width


def shape_for(params: float) -> tuple[int, int]:
    """The width whose usual model, with an FFN four times as wide, is nearest; then the FFN that makes up the rest."""
    square, linear = 12 * LAYERS, 2 * VOCAB
    exact = (math.sqrt(linear**2 + 4 * square * params) - linear) / (2 * square)
    width = HEADS * max(round(exact / HEADS), 1)
    return width, max(round((params - linear * width - 4 * LAYERS * width**2) / (2 * LAYERS * width)), 1)


def _hidden(fan_in: int, fan_out: int) -> nn.Linear:
    layer = nn.Linear(fan_in, fan_out, bias=False)
    nn.init.normal_(layer.weight, std=fan_in**-0.5)
    return layer


def _normalised(stream: torch.Tensor) -> torch.Tensor:
    return functional.layer_norm(stream, stream.shape[-1:])


def _alibi() -> torch.Tensor:
    """The causal mask, with a penalty on distance in place of position embeddings (ALiBi, Press et al. 2022)."""
    distance = torch.arange(CONTEXT)[:, None] - torch.arange(CONTEXT)
    slopes = 2.0 * 3.0 ** -torch.arange(HEADS)
    return (-slopes[:, None, None] * distance).masked_fill(distance < 0, -math.inf)[None]
