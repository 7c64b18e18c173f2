"""A Qwen3 checkpoint as a GGUF file in Q8_0, for llama.cpp."""

import json
from pathlib import Path

import gguf
from cache import get_cached_directory, list_package_versions
from models import Model
from safetensors.torch import load_file

GGUF_FILE = "model.gguf"


def write_gguf(checkpoint: Path, path: Path) -> None:
    config = json.loads((checkpoint / "config.json").read_text())
    writer = gguf.GGUFWriter(path, "qwen3")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(config["head_dim"])
    writer.add_value_length(config["head_dim"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_parameters"]["rope_theta"])
    # Prompts are given as ids, but llama-server needs a text for each token.
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(list(json.loads((checkpoint / "vocab.json").read_text())))
    writer.add_token_merges(["< >"])
    writer.add_bos_token_id(0)
    writer.add_eos_token_id(config["eos_token_id"])
    tensor_names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.QWEN3, config["num_hidden_layers"])
    for name, value in load_file(checkpoint / "model.safetensors").items():
        gguf_name = str(tensor_names.get_name(name, try_suffixes=[".weight"]))
        tensor_type = gguf.GGMLQuantizationType.Q8_0 if value.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(gguf_name, gguf.quantize(value.float().numpy(), tensor_type), raw_dtype=tensor_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def get_gguf(model: Model) -> Path:
    dependencies: list[Path | str] = [model.checkpoint, Path(__file__), *list_package_versions("gguf")]
    directory = get_cached_directory(
        f"gguf/{model.name}", dependencies, lambda directory: write_gguf(model.checkpoint, directory / GGUF_FILE)
    )
    return directory / GGUF_FILE
