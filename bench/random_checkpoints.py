"""Checkpoints with random weights, in the shapes of models that are too large to bundle."""

import json
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file
from vocabulary import LAN_IDS, LAN_TOKENS, MOVE_LABELS

REASONING_TOKENS = ["<T>", "</T>", "<sep>", "<call_env>"]


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value))


def write_vocabulary(directory: Path, tokens: list[str]) -> None:
    write_json(directory / "vocab.json", {token: index for index, token in enumerate(tokens)})


def create_qwen3_20m(vocab_size: int, context_length: int) -> Any:
    torch.manual_seed(0)
    config = transformers.Qwen3Config(
        vocab_size=vocab_size,
        hidden_size=512,
        intermediate_size=1536,
        num_hidden_layers=6,
        num_attention_heads=4,
        num_key_value_heads=4,
        head_dim=128,
        max_position_embeddings=context_length,
        tie_word_embeddings=True,
        eos_token_id=LAN_IDS["<eos>"],
    )
    return transformers.Qwen3ForCausalLM(config)


def write_causal_20m(directory: Path) -> None:
    """Writes the shape of the published causal model."""
    create_qwen3_20m(len(LAN_TOKENS), context_length=1024).bfloat16().save_pretrained(directory)
    write_json(directory / "notation.json", {"notation": "lan"})


def write_reasoning_20m(directory: Path) -> None:
    """Writes the causal 20M shape as a reasoning model whose samples all reach the token limit.

    Hidden feature 0 is a positive constant that no layer changes. The tokens that would end a sample have a large
    negative weight on it in the output layer, so they are never sampled.
    """
    tokens = LAN_TOKENS + REASONING_TOKENS
    model = create_qwen3_20m(len(tokens), context_length=3072).requires_grad_(False)
    for layer in model.model.layers:
        layer.self_attn.o_proj.weight[0] = 0
        layer.mlp.down_proj.weight[0] = 0
    embeddings = model.model.embed_tokens.weight
    embeddings[:, 0] = 0.02
    model.lm_head.weight = torch.nn.Parameter(embeddings.clone(), requires_grad=False)
    model.lm_head.weight[[tokens.index(token) for token in ("<bos>", "<eos>", "</T>", "<call_env>")], 0] = -4096
    model.config.tie_word_embeddings = False
    model.bfloat16().save_pretrained(directory)
    write_vocabulary(directory, tokens)
    write_json(directory / "notation.json", {"notation": "lan", "reasoning": True})


def write_hrm_20m(directory: Path) -> None:
    """Writes an HRM with the causal 20M model's width and layer count, as the published shape is unknown."""
    torch.manual_seed(0)
    block_shapes = {
        "self_attn.qkv_proj": (1536, 512),
        "self_attn.o_proj": (512, 512),
        "mlp.gate_up_proj": (3072, 512),
        "mlp.down_proj": (512, 1536),
    }
    shapes = {
        f"{level}_level.layers.{index}.{part}.weight": shape
        for level in "HL"
        for index in range(3)
        for part, shape in block_shapes.items()
    }
    shapes["embed_tokens.embedding_weight"] = (len(LAN_TOKENS), 512)
    shapes["lm_head.weight"] = (len(LAN_TOKENS), 512)
    weights = {name: torch.randn(shape) / shape[1] ** 0.5 for name, shape in shapes.items()}
    weights["H_init"] = torch.randn(512)
    weights["L_init"] = torch.randn(512)
    save_file({f"inner.{name}": value.bfloat16() for name, value in weights.items()}, directory / "model.safetensors")
    config = dict(H_layers=3, L_layers=3, H_cycles=2, L_cycles=2, halt_max_steps=1, hidden_size=512, num_heads=8)
    write_json(directory / "config.json", config)
    write_json(directory / "notation.json", {"notation": "lan"})


def write_classifier_9m(directory: Path) -> None:
    """Writes ROOK-CLF's shape: a Llama that reads a position as 78 tokens, with a label for each move."""
    torch.manual_seed(0)
    tokens = [*"-.0123456789BKNPQRabcdefghknpqrw", "[SEP]", "[PAD]", "[CLS]", "[MASK]"]
    config = transformers.LlamaConfig(
        vocab_size=128,
        hidden_size=256,
        intermediate_size=1024,
        num_hidden_layers=8,
        num_attention_heads=8,
        max_position_embeddings=78,
        pad_token_id=tokens.index("[PAD]"),
        id2label=dict(enumerate(MOVE_LABELS)),
        label2id=MOVE_LABELS,
    )
    transformers.LlamaForSequenceClassification(config).half().save_pretrained(directory)
    write_vocabulary(directory, tokens)
    write_json(directory / "notation.json", {"notation": "uci", "template": "{fen77}[CLS]"})


def write_causal_135m(directory: Path) -> None:
    """Writes SmolLM2-135M's shape. Its tied vocabulary is LAN's tokens, padded to 49,152."""
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=49152,
        hidden_size=576,
        intermediate_size=1536,
        num_hidden_layers=30,
        num_attention_heads=9,
        num_key_value_heads=3,
        max_position_embeddings=8192,
        rms_norm_eps=1e-5,
        rope_parameters={"rope_type": "default", "rope_theta": 100000.0},
        tie_word_embeddings=True,
        bos_token_id=LAN_IDS["<bos>"],
        eos_token_id=LAN_IDS["<eos>"],
    )
    transformers.LlamaForCausalLM(config).bfloat16().save_pretrained(directory)
    write_vocabulary(directory, LAN_TOKENS + [f"<{index}>" for index in range(len(LAN_TOKENS), config.vocab_size)])
    write_json(directory / "notation.json", {"notation": "lan"})
