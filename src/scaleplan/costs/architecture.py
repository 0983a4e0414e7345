"""A decoder-only transformer, and its exact counts."""

from typing import Any, Literal, NamedTuple


class Footprint(NamedTuple):
    """All that cost depends on. Each is a number, or an array over model sizes."""

    params: Any
    """Everything that is stored, embeddings included."""
    layer_weights: Any
    """The weights in the layers that one token is multiplied by."""
    head_weights: Any
    attention: Any
    """Forward FLOPs for one token to attend to one other (Hoffmann et al. 2022, appendix F)."""
    cached: Any
    """Values in the KV cache for each token."""
    routed: Any = 0.0
    """Values that each token sends to experts and gets back."""
    expert_params: Any = 0.0
    expert_chance: float = 1.0
    """The share of the routed experts that one token uses."""


class Latent(NamedTuple):
    """Multi-head latent attention. A `query_rank` of zero leaves the queries uncompressed."""

    rank: int
    query_rank: int
    rotary_dim: int
    value_dim: int


class Experts(NamedTuple):
    total: int
    active: int
    ffn: int
    layers: int
    shared_ffn: int = 0
    shared_gate: bool = False


class Architecture(NamedTuple):
    """The defaults are Llama's."""

    vocab: int
    width: int
    depth: int
    heads: int
    kv_heads: int
    head_dim: int
    ffn: int
    tied: bool = False
    gated: bool = True
    positions: int = 0
    qkv_bias: bool = False
    output_bias: bool = False
    ffn_bias: bool = False
    norm_bias: bool = False
    norms: int = 2
    qk_norm: Literal["head", "layer"] | None = None
    latent: Latent | None = None
    experts: Experts | None = None

    def count(self, convention: str = "total", *, active: bool = False) -> int:
        """The parameters, counted in one of the ways of `PARAM_COUNTS`."""
        body = self._layer_weights(active) + self._vectors()
        matrices = {"total": 1 if self.tied else 2, "with-head": 1, "non-embedding": 0}[convention]
        return body + (matrices * self.vocab + self.positions * (convention == "total")) * self.width

    def footprint(self) -> Footprint:
        latent, experts = self.latent, self.experts
        value_dim = latent.value_dim if latent else self.head_dim
        dense = Footprint(
            params=self.count(),
            layer_weights=self._layer_weights(active=True),
            head_weights=self.vocab * self.width,
            attention=self.depth * self.heads * (2 * self.head_dim + 2 * value_dim + 3),
            cached=self.depth * (latent.rank + latent.rotary_dim if latent else 2 * self.kv_heads * self.head_dim),
        )
        if not experts:
            return dense
        return dense._replace(
            routed=2 * experts.layers * experts.active * self.width,
            expert_params=experts.layers * experts.total * self._ffn_weights(experts.ffn),
            expert_chance=experts.active / experts.total,
        )

    def _layer_weights(self, active: bool) -> int:
        weights = self.depth * self._attention_weights() + self._dense_layers() * self._ffn_weights(self.ffn)
        if experts := self.experts:
            ffn = (experts.active if active else experts.total) * experts.ffn + experts.shared_ffn
            weights += experts.layers * (self._ffn_weights(ffn) + self.width * (experts.total + experts.shared_gate))
        return weights

    def _dense_layers(self) -> int:
        return self.depth - (self.experts.layers if self.experts else 0)

    def _ffn_weights(self, ffn: int) -> int:
        return (2 + self.gated) * self.width * ffn

    def _attention_weights(self) -> int:
        if not (latent := self.latent):
            return 2 * self.width * (self.heads + self.kv_heads) * self.head_dim
        queries = self.heads * self.head_dim
        to_queries = latent.query_rank * (self.width + queries) or self.width * queries
        expansion = latent.rank * self.heads * (self.head_dim - latent.rotary_dim + latent.value_dim)
        return to_queries + expansion + self.width * (latent.rank + latent.rotary_dim + self.heads * latent.value_dim)

    def _vectors(self) -> int:
        """Norms and biases."""
        norm = self.width * (1 + self.norm_bias)
        each_layer = self.norms * norm + self.output_bias * self.width
        if latent := self.latent:
            compressed = latent.rank + latent.query_rank
            each_layer += compressed + self.qkv_bias * (compressed + latent.rotary_dim)
        else:
            each_layer += self.qkv_bias * (self.heads + 2 * self.kv_heads) * self.head_dim
        each_layer += {None: 0, "head": 2, "layer": self.heads + self.kv_heads}[self.qk_norm] * self.head_dim
        ffn_biases = self.ffn_bias * ((1 + self.gated) * self.ffn + self.width)
        return self.depth * each_layer + self._dense_layers() * ffn_biases + norm
