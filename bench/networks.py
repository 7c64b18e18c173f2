"""The checkpoints as PyTorch modules with Plyglass's optimizations: tree attention, a KV cache, and a last layer that
is computed only where logits are read.

Every module takes the tensors of `workload.PassInputs`, followed by each layer's cached keys and values. It returns
logits of shape [batch, logit rows, vocabulary], followed by the extended cache.
"""

import json
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from safetensors.torch import load_file

Tensor = Any
MAX_POSITIONS = 1024
# Softmax turns this into 0, and f16 can hold it.
MASKED_SCORE = -1e4


def select_rows(x: Tensor, indices: Tensor) -> Tensor:
    """Selects from `x` [batch, tokens, width] by `indices` [batch, rows], which count through the whole batch."""
    return F.embedding(indices, x.flatten(0, 1))


def create_attention_mask(query_ranks: Tensor, key_ranks: Tensor, key_ends: Tensor, dtype: Any) -> Tensor:
    """Returns the additive mask [batch, queries, keys] in which each query attends to its ancestors and itself."""
    ranks = query_ranks[:, :, None]
    is_visible = (key_ranks[:, None] <= ranks) & (ranks < key_ends[:, None])
    return torch.where(is_visible, torch.zeros((), dtype=dtype), torch.tensor(MASKED_SCORE, dtype=dtype))


def compute_unfused_attention(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """The queries of a group of heads become rows of one product, so that their keys and values are not copied."""
    batch_size, head_count, query_count, head_size = queries.shape
    grouped_queries = (queries * head_size**-0.5).reshape(batch_size, keys.shape[1], -1, head_size)
    scores = (grouped_queries @ keys.mT).reshape(batch_size, head_count, query_count, -1)
    weights = (scores + mask).softmax(-1).reshape(batch_size, keys.shape[1], -1, keys.shape[2])
    return (weights @ values).reshape(queries.shape)


class Network(torch.nn.Module):  # type: ignore[misc]
    """The weights and the layers that all architectures share."""

    # The token count of every prompt, if the notation fixes it.
    fixed_length: int | None = None
    # Whether attention is one operator, or separate matrix products and a softmax.
    fuses_attention = True

    def __init__(self, directory: Path, config: dict[str, Any], head_size: int) -> None:
        super().__init__()
        self.config = config
        self.head_size = head_size
        self.epsilon = config.get("rms_norm_eps", 1e-5)
        for name, value in load_file(directory / "model.safetensors").items():
            buffer_name = name.removeprefix("model.").removeprefix("inner.").replace(".", "_")
            self.register_buffer(buffer_name, value.float())
            # ONNX Runtime's quantizers take only a MatMul whose right operand is stored as [inputs, outputs].
            self.register_buffer(f"{buffer_name}_transposed", value.float().t().contiguous())
        rope_theta = config.get("rope_parameters", config).get("rope_theta", 1e4)
        inv_freq = rope_theta ** (-torch.arange(head_size // 2) / (head_size // 2))
        angles = torch.arange(MAX_POSITIONS)[:, None] * inv_freq
        self.register_buffer("cos_table", angles.cos().repeat(1, 2))
        self.register_buffer("sin_table", torch.cat([-angles.sin(), angles.sin()], 1))
        self.register_buffer("unit_weight", torch.ones(config["hidden_size"]))

    def list_cache_shapes(self) -> list[tuple[int, int]]:
        """Returns the head count and the head size of each tensor in the KV cache."""
        return []

    def apply_linear(self, x: Tensor, name: str) -> Tensor:
        return x @ getattr(self, f"{name}_weight_transposed")

    def apply_rms_norm(self, x: Tensor, name: str = "unit") -> Tensor:
        return F.rms_norm(x, x.shape[-1:], getattr(self, f"{name}_weight"), self.epsilon)

    def split_heads(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (-1, self.head_size)).transpose(1, 2)

    def get_cos_sin(self, positions: Tensor) -> list[Tensor]:
        return [F.embedding(positions, table) for table in (self.cos_table, self.sin_table)]

    def apply_rope(self, x: Tensor, cos_sin: list[Tensor]) -> Tensor:
        cos, sin = cos_sin
        return x * cos[:, None] + torch.cat(x.chunk(2, -1)[::-1], -1) * sin[:, None]

    def apply_attention(self, layer: str, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        if self.fuses_attention:
            is_grouped = queries.shape[1] != keys.shape[1]
            attended = F.scaled_dot_product_attention(queries, keys, values, mask, enable_gqa=is_grouped)
        else:
            attended = compute_unfused_attention(queries, keys, values, mask)
        return self.apply_linear(attended.transpose(1, 2).flatten(2), f"{layer}_self_attn_o_proj")


class Decoder(Network):
    """Qwen3 or Llama."""

    def __init__(self, directory: Path, config: dict[str, Any]) -> None:
        super().__init__(directory, config, config["head_dim"])

    def list_cache_shapes(self) -> list[tuple[int, int]]:
        return [(self.config["num_key_value_heads"], self.head_size)] * 2 * int(self.config["num_hidden_layers"])

    def get_output_layer_name(self) -> str:
        return "embed_tokens" if self.config["tie_word_embeddings"] else "lm_head"

    def project_heads(self, x: Tensor, name: str) -> Tensor:
        heads = self.split_heads(self.apply_linear(x, f"{name}_proj"))
        return self.apply_rms_norm(heads, f"{name}_norm") if hasattr(self, f"{name}_norm_weight") else heads

    def apply_mlp(self, x: Tensor, layer: str) -> Tensor:
        normed = self.apply_rms_norm(x, f"{layer}_post_attention_layernorm")
        gate = self.apply_linear(normed, f"{layer}_mlp_gate_proj")
        up = self.apply_linear(normed, f"{layer}_mlp_up_proj")
        return self.apply_linear(F.silu(gate) * up, f"{layer}_mlp_down_proj")

    def forward(self, tokens: Tensor, positions: Tensor, logit_indices: Tensor, *rest: Tensor) -> list[Tensor]:
        query_ranks, key_ranks, key_ends, *cache = rest
        x = F.embedding(tokens, self.embed_tokens_weight)
        cos_sin = self.get_cos_sin(positions)
        mask = create_attention_mask(query_ranks, key_ranks, key_ends, x.dtype)
        layer_count = self.config["num_hidden_layers"]
        for index in range(layer_count):
            layer = f"layers_{index}"
            normed = self.apply_rms_norm(x, f"{layer}_input_layernorm")
            keys = self.apply_rope(self.project_heads(normed, f"{layer}_self_attn_k"), cos_sin)
            values = self.project_heads(normed, f"{layer}_self_attn_v")
            if cache:
                keys = cache[2 * index] = torch.cat([cache[2 * index], keys], 2)
                values = cache[2 * index + 1] = torch.cat([cache[2 * index + 1], values], 2)
            if index == layer_count - 1:
                x, normed, mask, *cos_sin = (select_rows(part, logit_indices) for part in (x, normed, mask, *cos_sin))
            queries = self.apply_rope(self.project_heads(normed, f"{layer}_self_attn_q"), cos_sin)
            x = x + self.apply_attention(layer, queries, keys, values, mask[:, None])
            x = x + self.apply_mlp(x, layer)
        return [self.apply_linear(self.apply_rms_norm(x, "norm"), self.get_output_layer_name()).float(), *cache]


class Classifier(Decoder):
    """A decoder that reads one position, and has a logit for each move at its last token."""

    fixed_length = 78

    def list_cache_shapes(self) -> list[tuple[int, int]]:
        return []

    def get_output_layer_name(self) -> str:
        return "score"


class Hrm(Network):
    """A hierarchical reasoning model that reads a game, and answers in the slots after it."""

    def __init__(self, directory: Path, config: dict[str, Any]) -> None:
        super().__init__(directory, config, config["hidden_size"] // config["num_heads"])

    def list_steps(self) -> list[tuple[str, int]]:
        """Returns the level and the layer index of each block that a pass runs, in order."""
        low_steps = [("L", index) for index in range(self.config["L_layers"])]
        high_steps = [("H", index) for index in range(self.config["H_layers"])]
        cycle_count = int(self.config["halt_max_steps"] * self.config["H_cycles"])
        return (low_steps * int(self.config["L_cycles"]) + high_steps) * cycle_count

    def run_cycles(self, inputs: Tensor, cos_sin: list[Tensor], mask: Tensor, logit_indices: Tensor) -> Tensor:
        """Returns the last high-level state, at `logit_indices` unless that is None."""
        states = {"H": self.H_init, "L": self.L_init}
        steps = self.list_steps()
        for step, (level, index) in enumerate(steps, 1):
            x = states[level]
            if index == 0:
                x = states["L"] + states["H"] + inputs if level == "L" else states["L"] + states["H"]
            rows = logit_indices if step == len(steps) else None
            states[level] = self.run_block(x, f"{level}_level_layers_{index}", cos_sin, mask, rows)
        return states["H"]

    def run_block(self, x: Tensor, layer: str, cos_sin: list[Tensor], mask: Tensor, rows: Tensor) -> Tensor:
        queries, keys, values = self.apply_linear(x, f"{layer}_self_attn_qkv_proj").chunk(3, -1)
        query_cos_sin = cos_sin
        if rows is not None:
            x, queries, *query_cos_sin = (select_rows(part, rows) for part in (x, queries, *cos_sin))
        queries, keys, values = map(self.split_heads, (queries, keys, values))
        if cos_sin:
            queries = self.apply_rope(queries, query_cos_sin)
            keys = self.apply_rope(keys, cos_sin)
        bias = getattr(self, f"{layer}_bias", mask)
        x = self.apply_rms_norm(x + self.apply_attention(layer, queries, keys, values, bias))
        gate, up = self.apply_linear(x, f"{layer}_mlp_gate_up_proj").chunk(2, -1)
        return self.apply_rms_norm(x + self.apply_linear(F.silu(gate) * up, f"{layer}_mlp_down_proj"))

    def forward(self, tokens: Tensor, positions: Tensor, logit_indices: Tensor, *ranks: Tensor) -> list[Tensor]:
        query_ranks, key_ranks, key_ends = ranks
        inputs = F.embedding(tokens, self.embed_tokens_embedding_weight) * self.config["hidden_size"] ** 0.5
        mask = None
        # Only a batch has padding to mask.
        if tokens.shape[0] > 1:
            mask = create_attention_mask(query_ranks[:, :1], key_ranks, key_ends, inputs.dtype)[:, None]
        state = self.run_cycles(inputs, self.get_cos_sin(positions), mask, logit_indices)
        return [self.apply_linear(state, "lm_head").float()]


def create_grid_offsets() -> Tensor:
    """Returns, for each pair of squares, the index of their offset in a 15 by 15 grid."""
    ranks = torch.arange(64) // 8
    files = torch.arange(64) % 8
    return (ranks - ranks[:, None] + 7) * 15 + files - files[:, None] + 7


def compute_pointer_logits(projected: Tensor, size: int) -> Tensor:
    """Returns the logits of the 4,096 pairs of squares and of the underpromotions, from [batch, 64, 2 * size + 3]."""
    pairs = projected[..., :size] @ projected[..., size : 2 * size].mT / size**0.5
    underpromotions = pairs[:, None, 48:56, 56:] + projected[:, 56:, 2 * size :].mT[:, :, None]
    return torch.cat([pairs.flatten(1), underpromotions.flatten(1)], 1)


class BoardHrm(Hrm):
    """A hierarchical reasoning model that reads 64 squares, and has a logit for each pair of them."""

    fixed_length = 64

    def __init__(self, directory: Path, config: dict[str, Any]) -> None:
        super().__init__(directory, config)
        for level, index in set(self.list_steps()):
            layer = f"{level}_level_layers_{index}"
            grid_bias = getattr(self, f"{layer}_self_attn_grid_bias")
            self.register_buffer(f"{layer}_bias", grid_bias[None, :, create_grid_offsets()])
        # A table of each token's embedding rows, as onnxruntime-web would leave integer division to the CPU.
        digits = torch.arange(config.get("token_digits", 1))
        tokens = torch.arange(16 ** len(digits))[:, None]
        self.register_buffer("digit_rows", (16 * digits + tokens // 16**digits % 16).int())

    def embed_tokens(self, tokens: Tensor) -> Tensor:
        if "token_digits" not in self.config:
            return F.embedding(tokens, self.embed_tokens_embedding_weight)
        return F.embedding(F.embedding(tokens, self.digit_rows), self.embed_digits_weight_transposed).sum(2)

    def forward(self, tokens: Tensor, *_: Tensor) -> list[Tensor]:
        scale = (self.config["hidden_size"] / 2) ** 0.5
        inputs = (self.embed_tokens(tokens) + self.embed_pos_embedding_weight) * scale
        projected = self.apply_linear(self.run_cycles(inputs, [], None, None), "pointer_head")
        return [compute_pointer_logits(projected, self.config["pointer"]["size"])[:, None].float()]


def load_network(directory: Path) -> Network:
    config = json.loads((directory / "config.json").read_text())
    if "pointer" in config:
        return BoardHrm(directory, config)
    if "H_cycles" in config:
        return Hrm(directory, config)
    return Classifier(directory, config) if "id2label" in config else Decoder(directory, config)
