"""Every architecture, weight format and notation, against transformers and PyTorch."""

import copy
import json
import math
import os
import shutil
import subprocess

import chess
import pytest
import safetensors.torch
import tokenizers
import torch
import torch.nn.functional as F
import transformers as T
from conftest import ROOT, plyglass, traces

IDS = [0, 8, 42, 44, 8, 47, 45, 7, 57, 51, 7, 24, 30]
SHAPE = dict(vocab_size=81, hidden_size=48, intermediate_size=80, num_hidden_layers=2, num_attention_heads=2)
GPT2 = dict(vocab_size=81, n_embd=48, n_layer=2, n_head=2, n_positions=900, bos_token_id=0, eos_token_id=1)
YARN = dict(rope_type="yarn", rope_theta=1e4, factor=4.0, original_max_position_embeddings=64)
LLAMA3 = YARN | dict(rope_type="llama3", low_freq_factor=1.0, high_freq_factor=4.0)
UCI_LABELS = ["a2a3", "b1c3", "d2d4", "e2e4", "e7e8q", "g1f3", "h7h5"]
CLASSIFIER_NOTATION = {"notation": "uci", "template": "{fen}", "characters": " -/0123456789BKNPQRabcdefghknpqrw"}
CHARACTERS = " #+-.0123456789;=BKNOQRabcdefghx"
LINEAR = dict(rope_type="linear", factor=8.0)
GROUPED = SHAPE | dict(num_key_value_heads=1)
QWEN_WINDOW = dict(use_sliding_window=True, sliding_window=6, max_window_layers=1)
GEMMA3 = GROUPED | dict(head_dim=16, query_pre_attn_scalar=5, sliding_window=7, sliding_window_pattern=2)
CONFIGS = {
    "qwen2": lambda: T.Qwen2Config(**GROUPED),
    "qwen2_window": lambda: T.Qwen2Config(**GROUPED, **QWEN_WINDOW),
    "mistral": lambda: T.MistralConfig(**GROUPED, sliding_window=5),
    "gemma3": lambda: T.Gemma3TextConfig(**GEMMA3, rope_scaling=dict(LINEAR)),
    "gpt_neox": lambda: T.GPTNeoXConfig(**SHAPE),
    "gpt_neox_sequential": lambda: T.GPTNeoXConfig(
        **SHAPE, use_parallel_residual=False, attention_bias=False, rotary_pct=0.5, rope_parameters=dict(YARN)
    ),
    "llama_biases": lambda: T.LlamaConfig(**SHAPE, attention_bias=True, mlp_bias=True, hidden_act="gelu"),
    "qwen3": lambda: T.Qwen3Config(**SHAPE, num_key_value_heads=1, head_dim=32, tie_word_embeddings=True),
    "yarn": lambda: T.Qwen3Config(**SHAPE, num_key_value_heads=2, head_dim=16, rope_parameters=dict(YARN)),
    "llama": lambda: T.LlamaConfig(**SHAPE),
    "llama3": lambda: T.LlamaConfig(**SHAPE, rope_parameters=dict(LLAMA3)),
    "gpt2": lambda: T.GPT2Config(**GPT2),
    "hrm_text": lambda: T.HrmTextConfig(**SHAPE, head_dim=24, prefix_lm=False, embedding_scale=3.0),
    "prefix_lm": lambda: T.HrmTextConfig(**SHAPE, head_dim=24, prefix_lm=True, embedding_scale=3.0),
}


def build_model(config, model_class=T.AutoModelForCausalLM):
    torch.manual_seed(0)
    model = model_class.from_config(config).eval().requires_grad_(False)
    for parameter in model.parameters():
        parameter.add_(0.1 * torch.randn_like(parameter))
    return model


def compute_logits(model, prompt, answer=()):
    is_prefix = getattr(model.config, "prefix_lm", False)
    extra = {"token_type_ids": torch.tensor([[1] * len(prompt) + [0] * len(answer)])} if is_prefix else {}
    return model(torch.tensor([[*prompt, *answer]]), **extra).logits[0, len(prompt) - 1 :]


def measure_logit_error(path, expected, *options, ids=IDS):
    actual = json.loads(plyglass("logits", "--model", path, "--precision", "f32", *options, *ids))
    return (torch.tensor(actual) - expected).abs().max()


def evaluate(model, out, *options):
    plyglass("eval", "--model", model, "--precision", "f32", "--limit", 4, "--out", out, *options)
    return traces(out)


def replay_game(record):
    board = chess.Board()
    for move in record["game"]["moves"].split():
        board.push_uci(move)
    return board


@pytest.mark.parametrize("name", CONFIGS)
def test_logits_and_move_probabilities_are_transformers(name, device, tmp_path):
    model = build_model(CONFIGS[name]())
    model.save_pretrained(tmp_path / "model")
    assert measure_logit_error(tmp_path / "model", compute_logits(model, IDS)[0], "--device", device) < 1e-4
    ids = json.loads(next(ROOT.glob("assets/models/lan-causal/*/vocab.json")).read_text())
    for record in evaluate(tmp_path / "model", tmp_path / "run", "--device", device, "--new-tokens", 6):
        board, uci = replay_game(record), record["target_uci"]
        move = chess.Move.from_uci(uci)
        names = [board.piece_at(move.from_square).symbol().upper(), uci[:2], *["x"] * board.is_capture(move), uci[2:4]]
        answer = [ids[name] for name in names + ["=", uci[4:].upper()] * bool(move.promotion)]
        probabilities = compute_logits(model, record["prompt_token_ids"], answer).softmax(-1)
        expected = math.prod(probabilities[step, token].item() for step, token in enumerate(answer))
        assert record["target_probability"] == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize("name", ["llama", "qwen2", "qwen3", "mistral", "gemma3", "gpt2", "gpt_neox"])
def test_a_classifier_gives_the_label_logits_of_transformers(name, device, tmp_path):
    config = CONFIGS[name]()
    config.id2label = dict(enumerate(UCI_LABELS))
    model = build_model(config, T.AutoModelForSequenceClassification)
    model.save_pretrained(tmp_path)
    (tmp_path / "notation.json").write_text(json.dumps(CLASSIFIER_NOTATION))
    assert measure_logit_error(tmp_path, model(torch.tensor([IDS])).logits[0], "--device", device) < 1e-4


def test_a_multimodal_gemma_3_runs_its_text_model(device, tmp_path):
    vision = dict(hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=1)
    config = T.Gemma3Config(
        text_config=GEMMA3, vision_config=vision | dict(image_size=16, patch_size=4), mm_tokens_per_image=4
    )
    model = build_model(config, T.AutoModelForImageTextToText)
    model.save_pretrained(tmp_path)
    assert measure_logit_error(tmp_path, compute_logits(model, IDS)[0], "--device", device) < 1e-4


def test_yarn_holds_at_the_end_of_a_long_context(tmp_path):
    rope = YARN | dict(factor=3.0, original_max_position_embeddings=1024)
    model = build_model(T.Qwen3Config(**GROUPED, head_dim=16, max_position_embeddings=3072, rope_parameters=rope))
    model.save_pretrained(tmp_path)
    ids = torch.randint(81, [3072]).tolist()
    assert measure_logit_error(tmp_path, compute_logits(model, ids)[0], ids=ids) < 1e-3


def test_a_table_past_the_default_binding_is_split(device, tmp_path):
    model = build_model(T.LlamaConfig(**SHAPE | dict(vocab_size=270_001, hidden_size=128, tie_word_embeddings=True)))
    assert model.lm_head.weight.nbytes > 128 << 20
    model.save_pretrained(tmp_path)
    shutil.copy(next(ROOT.glob("assets/models/lan-causal/*/vocab.json")), tmp_path)
    ids = [0, 131_071, 131_072, 270_000, 8]
    assert measure_logit_error(tmp_path, compute_logits(model, ids)[0], "--device", device, ids=ids) < 1e-3


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_shards_zips_and_state_dicts_hold_the_same_model(dtype, tmp_path):
    model = build_model(CONFIGS["qwen3"]()).to(dtype)
    model.save_pretrained(tmp_path / "shards", max_shard_size="20KB")
    model.config.save_pretrained(tmp_path / "torch")
    # A transposed view has other strides than its shape suggests.
    state = {name: value.t().contiguous().t() for name, value in model.state_dict().items()}
    torch.save(state, tmp_path / "torch/pytorch_model.bin")
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "shards")
    expected = compute_logits(model.float(), IDS)[0]
    assert all(
        measure_logit_error(path, expected) < 1e-2 for path in [tmp_path / "shards", tmp_path / "torch", archive]
    )


def save_nanogpt(directory, bias):
    model = build_model(T.GPT2Config(**GPT2 | {"vocab_size": 32}, activation_function="gelu"))
    state = {}
    for name, value in model.state_dict().items():
        if name.endswith(".bias") and not bias:
            value.zero_()
        else:
            state[f"_orig_mod.{name}"] = value.t().contiguous() if ".h." in name else value
    arguments = dict(n_layer=2, n_head=2, n_embd=48, block_size=900, bias=bias, vocab_size=32, dropout=0.0)
    torch.save({"model": state, "model_args": arguments, "best_val_loss": torch.tensor(1.0)}, directory / "ckpt.pt")
    return model


def compute_text_probability(model, prompt, answer, terminators):
    probabilities = compute_logits(model, prompt, answer).softmax(-1)
    return (
        math.prod(probabilities[step, token].item() for step, token in enumerate(answer))
        * probabilities[-1, terminators].sum().item()
    )


@pytest.mark.parametrize("bias", [True, False])
def test_a_character_nanogpt_needs_its_table_and_then_reads_pgn(bias, tmp_path):
    model = save_nanogpt(tmp_path, bias)
    assert "notation.json" in plyglass("eval", "--model", tmp_path / "ckpt.pt", ok=False)
    notation = {"notation": "pgn", "template": ";{moves}", "tight_numbers": True, "characters": CHARACTERS}
    (tmp_path / "notation.json").write_text(json.dumps(notation))
    for record in evaluate(tmp_path / "ckpt.pt", tmp_path / "run"):
        board = replay_game(record)
        target = chess.Move.from_uci(record["target_uci"])
        text = ";" + chess.Board().variation_san([*board.move_stack, target]).replace(". ", ".").rstrip("+#")
        ids, prompt = [CHARACTERS.index(letter) for letter in text], record["prompt_token_ids"]
        assert ids[: len(prompt)] == prompt
        expected = compute_text_probability(
            model, prompt, ids[len(prompt) :], [CHARACTERS.index(letter) for letter in " #+.;"]
        )
        assert record["target_probability"] == pytest.approx(expected, rel=2e-3)


def test_uci_text_goes_through_a_tokenizer(tmp_path):
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(["Moves: e2e4 e7e5 g1f3 b8c6 f1b5 a7a6"] * 9, vocab_size=300)
    model = build_model(T.LlamaConfig(**SHAPE | {"vocab_size": tokenizer.get_vocab_size()}))
    model.save_pretrained(tmp_path / "model")
    tokenizer.save(str(tmp_path / "model/tokenizer.json"))
    (tmp_path / "notation.json").write_text('{"notation": "uci", "template": "Moves: {moves}"}')
    pieces = [tokenizer.decode([token]) for token in range(tokenizer.get_vocab_size())]
    terminators = [token for token, piece in enumerate(pieces) if not (piece[0].isalnum() or piece[0] in "-=")]
    for record in evaluate(tmp_path / "model", tmp_path / "run", "--with", tmp_path / "notation.json"):
        prompt = tokenizer.encode("Moves: " + record["game"]["moves"]).ids
        expected = compute_text_probability(
            model, prompt, tokenizer.encode(" " + record["target_uci"]).ids, terminators
        )
        assert (record["prompt_token_ids"], record["target_probability"]) == (prompt, pytest.approx(expected, rel=2e-3))


def test_three_tokens_take_their_owners_ids_and_order(tmp_path):
    ids = {name: index for index, name in enumerate([*chess.SQUARE_NAMES, "none", *"nbrq", "[S]"])}
    names = {"-": "none", "<bos>": "[S]", "<eos>": "[S]", "<unk>": "[S]"}
    build_model(T.LlamaConfig(**SHAPE)).save_pretrained(tmp_path)
    notation = {"notation": "three-token", "ids": ids, "names": names, "order": ["to", "promotion", "from"]}
    (tmp_path / "notation.json").write_text(json.dumps(notation))
    for record in evaluate(tmp_path, tmp_path / "run"):
        fields = [name for uci in record["game"]["moves"].split() for name in (uci[2:4], uci[4:] or "none", uci[:2])]
        assert record["prompt_token_ids"] == [ids[name] for name in ["[S]", *fields]]


def compute_hrm_logits(weights, ids, states, attention):
    """One segment of two cycles, with a puzzle embedding of a token and a half, and learned positions.

    Appends each step's state to `states`, and its attention weights to `attention`.
    """

    def run_block(name, x):
        def project(x, part):
            return F.linear(x, weights[f"{name}_level.layers.0.{part}.weight"])

        q, k, v = project(x, "self_attn.qkv_proj").unflatten(-1, (3, 2, -1)).permute(1, 2, 0, 3)
        attention.append((q @ k.mT / 4).softmax(-1))
        attended = F.scaled_dot_product_attention(q, k, v).transpose(0, 1).flatten(1)
        x = F.rms_norm(x + project(attended, "self_attn.o_proj"), [32], eps=1e-5)
        gate, up = project(x, "mlp.gate_up_proj").chunk(2, -1)
        states.append(F.rms_norm(x + project(F.silu(gate) * up, "mlp.down_proj"), [32], eps=1e-5))
        return states[-1]

    x = torch.cat(
        [F.pad(weights["puzzle_emb.weights"], (0, 16)).view(2, 32), weights["embed_tokens.embedding_weight"][ids]]
    )
    x = (x + weights["embed_pos.embedding_weight"][: len(x)]) * 0.5**0.5 * 32**0.5
    states.append(x)
    high, low = weights["H_init"], weights["L_init"]
    for _ in range(2):
        low = run_block("L", low + high + x)
        high = run_block("H", high + low)
    return F.linear(high[-1], weights["lm_head.weight"])


def save_original_hrm(directory):
    torch.manual_seed(0)
    block = {
        "self_attn.qkv_proj": (96, 32),
        "self_attn.o_proj": (32, 32),
        "mlp.gate_up_proj": (512, 32),
        "mlp.down_proj": (32, 256),
    }
    shapes = {f"{level}_level.layers.0.{part}.weight": shape for level in "HL" for part, shape in block.items()}
    shapes |= {
        "embed_tokens.embedding_weight": (81, 32),
        "embed_pos.embedding_weight": (534, 32),
        "lm_head.weight": (81, 32),
    }
    shapes |= {"puzzle_emb.weights": (1, 48), "H_init": (32,), "L_init": (32,), "q_head.weight": (2, 32)}
    weights = {name: 0.2 * torch.randn(shape) for name, shape in shapes.items()}
    torch.save({f"_orig_mod.model.inner.{name}": value for name, value in weights.items()}, directory / "step_7")
    arch = "H_cycles: 2, L_cycles: 1, halt_max_steps: 1, num_heads: 2, expansion: 4, puzzle_emb_ndim: '${.hidden_size}'"
    (directory / "all_config.yaml").write_text(f"arch: {{{arch}}}\nlr: 0.0001\n")
    return weights


def test_the_original_hrm_opens_as_its_trainer_saves_it(device, tmp_path):
    expected = compute_hrm_logits(save_original_hrm(tmp_path), IDS, [], [])
    assert measure_logit_error(tmp_path / "step_7", expected, "--device", device) < 1e-4
    (tmp_path / "all_config.yaml").unlink()
    assert "H_cycles" in plyglass("logits", "--model", tmp_path / "step_7", 0, ok=False)


def test_a_pickle_runs_no_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save(Payload(), tmp_path / "model.pt")
    assert "runs no code" in plyglass("eval", "--model", tmp_path, ok=False)
    assert not (tmp_path / "ran").exists()


def test_a_quantized_file_is_small_and_stands_alone(tmp_path):
    model = build_model(CONFIGS["llama"]())
    model.save_pretrained(tmp_path / "model")
    plyglass("quantize", "--model", tmp_path / "model", "--out", tmp_path / "small.plyglass")
    assert (tmp_path / "small.plyglass").stat().st_size < 0.5 * (tmp_path / "model/model.safetensors").stat().st_size
    assert 0 < measure_logit_error(tmp_path / "small.plyglass", compute_logits(model, IDS)[0]) < 0.05


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"model_type": "mamba", "architectures": ["MambaForCausalLM"]}, "a mamba model (MambaForCausalLM)"),
        ({"architectures": ["LlamaForTokenClassification"]}, "LlamaForTokenClassification"),
        ({"attention_bias": True}, "q_proj.bias"),
        ({"hidden_act": "relu"}, "hidden_act is relu"),
        ({"model_type": None}, "no model_type"),
        ({"rope_parameters": {"rope_type": "longrope", "long_factor": [2.0]}}, "longrope"),
        ({"num_hidden_layers": 3}, "no tensor model.layers.2"),
        ({"num_hidden_layers": 1}, "layers.1"),
        ({"intermediate_size": 96}, "has shape [80, 48]"),
        ({"hidden_size": 2**40}, "hidden_size"),
    ],
)
def test_a_config_that_does_not_fit_is_refused_by_name(change, named, tmp_path):
    build_model(CONFIGS["llama"]()).save_pretrained(tmp_path)
    config = tmp_path / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    assert named in plyglass("eval", "--model", tmp_path, ok=False)


@pytest.mark.parametrize("name", ["qwen3", "gpt2"])
@pytest.mark.parametrize("stored", ["different", "equal", "alone"])
def test_a_stored_output_layer_of_a_tied_model_is_read_as_transformers_reads_it(name, stored, tmp_path):
    build_model(CONFIGS[name]()).save_pretrained(tmp_path)
    tensors = safetensors.torch.load((tmp_path / "model.safetensors").read_bytes())
    [embedding_name] = [key for key in tensors if "embed_tokens" in key or "wte" in key]
    embedding = tensors.pop(embedding_name) if stored == "alone" else tensors[embedding_name]
    tensors["lm_head.weight"] = torch.randn_like(embedding) if stored == "different" else embedding.clone()
    safetensors.torch.save_file(tensors, tmp_path / "model.safetensors", metadata={"format": "pt"})
    model = T.AutoModelForCausalLM.from_pretrained(tmp_path).requires_grad_(False)
    assert measure_logit_error(tmp_path, compute_logits(model, IDS)[0]) < 1e-4


@pytest.mark.parametrize(
    "fields",
    [
        dict(model_type="llama", **SHAPE),
        dict(model_type="qwen3", **SHAPE, num_key_value_heads=2),
        dict(model_type="qwen2", **GROUPED, sliding_window=3),
        dict(model_type="qwen3", **GROUPED, **QWEN_WINDOW),
        dict(model_type="mistral", **SHAPE | dict(hidden_size=64, num_attention_heads=8)),
        dict(model_type="mistral", **GROUPED, sliding_window=None),
        dict(model_type="gpt_neox", **SHAPE),
        dict(model_type="gpt_neox", **SHAPE, rotary_pct=1.0, rotary_emb_base=50, hidden_act="gelu_fast"),
        dict(model_type="gemma3_text", **GROUPED | dict(num_hidden_layers=7), sliding_window=4),
        dict(model_type="gemma3_text", **GEMMA3, rope_theta=50, rope_local_base_freq=7, rope_scaling=LINEAR),
        dict(model_type="hrm_text", **SHAPE),
        dict(model_type="gpt2", vocab_size=81, n_embd=96, n_layer=1),
        dict(model_type="gpt2", vocab_size=81, hidden_size=96, num_hidden_layers=1, num_attention_heads=2),
        dict(model_type="gpt2", **GPT2, block_size=900),
    ],
)
def test_absent_config_fields_take_the_defaults_of_transformers(fields, tmp_path):
    model = build_model(T.AutoConfig.for_model(**copy.deepcopy(fields)))
    model.save_pretrained(tmp_path)
    (tmp_path / "config.json").write_text(json.dumps(fields))
    assert measure_logit_error(tmp_path, compute_logits(model, IDS)[0]) < 1e-3


def test_a_vocabulary_with_reasoning_tokens_is_refused_by_name(tmp_path):
    build_model(T.LlamaConfig(**SHAPE | {"vocab_size": 85})).save_pretrained(tmp_path)
    ids = json.loads(next(ROOT.glob("assets/models/lan-causal/*/vocab.json")).read_text())
    (tmp_path / "vocab.json").write_text(json.dumps(ids | {"<T>": 81, "</T>": 82, "<sep>": 83, "<call_env>": 84}))
    for command in (["eval"], ["match", "--random"], ["uci"]):
        message = plyglass(*command, "--model", tmp_path, ok=False)
        assert "<T>" in message and '"reasoning": false' in message
    (tmp_path / "notation.json").write_text('{"reasoning": false}')
    assert len(evaluate(tmp_path, tmp_path / "run")) == 4


def test_a_context_that_cannot_hold_a_prompt_plays_no_move(tmp_path):
    build_model(T.LlamaConfig(**SHAPE, max_position_embeddings=8)).save_pretrained(tmp_path)
    for command in (["eval"], ["uci"]):
        assert "context of 8" in plyglass(*command, "--model", tmp_path, ok=False)
    command = ["plyglass", "match", "--random", "--helper", "off", "--model", tmp_path, "--out", tmp_path / "match"]
    output = subprocess.run(command, capture_output=True, text=True).stderr
    records = "".join(path.read_text() for path in tmp_path.glob("match/traces.jsonl"))
    assert "context of 8" in output + records and "raw_greedy" not in records


def test_quantized_weights_are_refused_by_their_method(tmp_path):
    config = CONFIGS["llama"]().to_dict() | {"quantization_config": {"quant_method": "gptq"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    tensors = {"model.layers.0.mlp.up_proj.qweight": torch.zeros(6, 80, dtype=torch.int32)}
    safetensors.torch.save_file(tensors, tmp_path / "model.safetensors")
    assert "quantized with gptq" in plyglass("eval", "--model", tmp_path, ok=False)


def test_an_io_error_names_its_path(tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path / "loop")
    assert f"cannot read {tmp_path / 'loop'}" in plyglass("eval", "--model", tmp_path / "loop", ok=False)
    build_model(CONFIGS["llama"]()).save_pretrained(tmp_path / "step_1")
    (tmp_path / "vocab.json").symlink_to(tmp_path / "vocab.json")
    assert "vocab.json" in plyglass("eval", "--model", tmp_path / "step_1", ok=False)


def test_a_trained_checkpoint_opens_in_transformers_and_training_resumes(tmp_path):
    (tmp_path / "games.pgn").write_text("1. e4 e5 2. Nf3 Nc6 3. Bb5 a6 4. Ba4 Nf6 *\n")
    recipe = (ROOT / "assets/recipes/lan-causal.toml").read_text().split("[data]")[0]
    rest = "[data]\nbatch_tokens = 64\nlengths = [32]\n[optimizer]\n"
    rest += "muon = 0.02\nadam = 0.01\nweight_decay = 0.0\nwarmup_steps = 2\ndecay_share = 0.5\n"
    (tmp_path / "recipe.toml").write_text(recipe + rest)
    out = tmp_path / "out"
    command = ["train", tmp_path / "recipe.toml", "--games", tmp_path / "games.pgn", "--device", "cpu", "--out", out]
    plyglass(*command, "--steps", 16)
    log = (out / "log.jsonl").read_text()
    plyglass(*command, "--steps", 16)
    assert (out / "log.jsonl").read_text() == log and json.loads(log.splitlines()[-1])["validation_loss"] < 1
    assert "another recipe, start, budget or data" in plyglass(*command, "--steps", 17, ok=False)
    model = T.AutoModelForCausalLM.from_pretrained(out / "step_16", dtype=torch.float32).requires_grad_(False)
    assert measure_logit_error(out / "step_16", compute_logits(model, IDS)[0]) < 1e-3
