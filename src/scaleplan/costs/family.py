"""A family of transformers with one member of every size, so that a plan can price a model that has no shape yet."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.costs.architecture import Architecture, Experts, Footprint

ASPECT = 128
"""Width over depth, as in Llama's 7B model."""
HEAD_DIM = 128
_VOCAB_MATRICES = {"total": 2, "with-head": 1, "non-embedding": 0}
_SMALLEST_WIDTH = 96


@dataclass(frozen=True)
class Shape:
    """A Llama-like model with untied embeddings. `ffn` is always active, beside one expert of width `expert_ffn`."""

    width: int
    depth: int
    heads: int
    kv_heads: int
    ffn: int
    expert_ffn: int
    vocab: int
    params: int
    """Counted as the fit counts them."""


class Family(NamedTuple):
    """Sizes are active parameters, counted by `convention`. Each expert is `expert_share` of the active size."""

    convention: str
    vocab: int
    kv_heads: int
    experts: float
    expert_share: float

    @property
    def expansion(self) -> float:
        """All parameters over the active ones."""
        return 1 + self.expert_share * (self.experts - 1)

    def width(self, size: Floats | float) -> Floats:
        """The root of 12 depth width^2 + vocabulary matrices = size, a cubic."""
        cube, linear = size * ASPECT / 12, _VOCAB_MATRICES[self.convention] * self.vocab * ASPECT / 12
        if not linear:
            return np.asarray(np.cbrt(cube))
        unit = np.sqrt(linear / 3)
        return np.asarray(2 * unit * np.sinh(np.arcsinh(cube / (2 * unit**3)) / 3))

    def footprint(self, size: Floats) -> Footprint:
        width, sparse = self.width(size), self.experts > 1
        depth = width / ASPECT
        uncounted = (2 - _VOCAB_MATRICES[self.convention]) * self.vocab * width
        return Footprint(
            params=size * self.expansion + uncounted,
            layer_weights=depth * width * (12 * width + sparse * self.experts),
            head_weights=self.vocab * width,
            attention=depth * width * (4 + 3 / HEAD_DIM),
            cached=2 * depth * np.minimum(width, self.kv_heads * HEAD_DIM),
            routed=sparse * 2 * depth * width,
            expert_params=sparse * size * self.expert_share * self.experts,
            expert_chance=1 / self.experts,
        )

    def shape(self, size: float) -> Shape | None:
        """A buildable model of at most this size, whose dimensions suit matrix units. None for a toy size."""
        ideal = float(self.width(size))
        if ideal < _SMALLEST_WIDTH:
            return None
        # Wide models get a number of heads that the KV heads, and tensor parallelism, divide.
        head_dim = HEAD_DIM if ideal > 1024 else HEAD_DIM // 2
        step = head_dim * min(8, 2 ** int(np.log2(max(ideal / head_dim / 4, 1))))
        width = step * max(int(ideal / step + 0.25), 1)
        heads = width // head_dim
        kv_heads = max(each for each in range(1, min(self.kv_heads, heads) + 1) if heads % each == 0)
        body = size - _VOCAB_MATRICES[self.convention] * self.vocab * width
        depth = max(round(body / (12 * width**2)), 1)
        routed = Experts(round(self.experts), 1, 0, depth) if self.experts > 1 else None
        bare = Architecture(self.vocab, width, depth, heads, kv_heads, head_dim, 0, experts=routed)

        def ffn_of(params: float) -> int:
            return int(params / (3 * depth * width)) // head_dim * head_dim

        ffn = ffn_of(size - bare.count(self.convention, active=True))
        if ffn <= 0:
            return None
        expert_ffn = min(ffn, ffn_of(size * self.expert_share)) if routed else 0
        whole = bare._replace(ffn=ffn, experts=routed and routed._replace(ffn=expert_ffn, shared_ffn=ffn - expert_ffn))
        return Shape(
            width, depth, heads, kv_heads, ffn - expert_ffn, expert_ffn, self.vocab, whole.count(self.convention)
        )
