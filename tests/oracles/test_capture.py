"""Captured hidden states and attention, and the logit lens, against transformers and PyTorch."""

import json
import shutil

import pytest
import torch
from conftest import ROOT, plyglass
from safetensors.torch import load_file
from test_architectures import CONFIGS, build_model, compute_hrm_logits, save_original_hrm
from transformers import AutoConfig, AutoModelForCausalLM

MOVES = "e4 d5 exd5 Qxd5 Nc3 Qe5+"


def capture(model, tmp_path, *options):
    plyglass("capture", "--model", model, "--moves", MOVES, "--out", tmp_path / "capture.safetensors", *options)
    return load_file(tmp_path / "capture.safetensors")


def list_tensors(tensors, prefix):
    return [tensors[f"{prefix}.{index}"] for index in range(sum(name.startswith(prefix) for name in tensors))]


@pytest.mark.parametrize("name", CONFIGS)
def test_states_and_attention_are_transformers(name, tmp_path):
    model = build_model(CONFIGS[name]())
    model.set_attn_implementation("eager")
    model.save_pretrained(tmp_path / "model")
    tensors = capture(tmp_path / "model", tmp_path)
    token_ids = tensors["input_ids"][None]
    inputs = {"token_type_ids": torch.ones_like(token_ids)} if name == "prefix_lm" else {}

    expected_states = []
    is_hierarchical = model.config.model_type == "hrm_text"
    for module_name, module in model.named_modules():
        if module_name.endswith("_module") if is_hierarchical else module_name.rpartition(".")[2].isdigit():
            module.register_forward_hook(lambda _, __, output: expected_states.append(output[0].squeeze(0)))
    outputs = model(token_ids, output_attentions=True, output_hidden_states=True, **inputs)

    embedding, *states = list_tensors(tensors, "hidden_states")
    if not is_hierarchical:
        torch.testing.assert_close(embedding, outputs.hidden_states[0][0], atol=1e-4, rtol=0)
    torch.testing.assert_close(states, expected_states, atol=1e-3, rtol=0)
    expected_attention = [weights[0] for weights in outputs.attentions]
    torch.testing.assert_close(list_tensors(tensors, "attentions"), expected_attention, atol=1e-4, rtol=0)


def test_a_history_model_refuses_a_position(tmp_path):
    arguments = ["--model", "lan-causal", "--fen", "k7/8/8/8/8/8/8/6RK w - - 0 1", "--out", tmp_path / "a.safetensors"]
    assert "give --moves" in plyglass("capture", *arguments, ok=False)


def test_an_hrms_states_and_attention_are_those_of_its_definition(tmp_path):
    weights = save_original_hrm(tmp_path)
    tensors = capture(tmp_path / "step_7", tmp_path)
    states, attention = [], []
    compute_hrm_logits(weights, tensors["input_ids"], states, attention)
    torch.testing.assert_close(list_tensors(tensors, "hidden_states"), states, atol=1e-3, rtol=0)
    torch.testing.assert_close(list_tensors(tensors, "attentions"), attention, atol=1e-3, rtol=0)


def run_json(*arguments):
    return json.loads(plyglass(*arguments, "--limit", 40, "--json"))


def test_the_lens_at_a_layer_is_the_model_cut_after_that_layer(tmp_path):
    checkpoint = ROOT / "assets/models/lan-causal/step_3600"
    config = AutoConfig.from_pretrained(checkpoint)
    config.num_hidden_layers = 3
    config.layer_types = config.layer_types[:3]
    AutoModelForCausalLM.from_pretrained(checkpoint, config=config, dtype=torch.float32).save_pretrained(tmp_path)
    shutil.copy(checkpoint / "vocab.json", tmp_path)
    (tmp_path / "notation.json").write_text('{"notation": "lan"}')
    stages = run_json("lens", "--model", "lan-causal")["stages"]
    for stage, model in [(stages[2], tmp_path), (stages[-1], checkpoint)]:
        expected = run_json("eval", "--model", model, "--precision", "f32")["micro"]
        assert stage["best_legal_move"]["value"] == expected["best_legal_move"]
        assert stage["target_probability"]["value"] == pytest.approx(expected["noise_free_pass@1"], rel=1e-3)


def test_the_lens_at_the_end_of_a_segment_is_a_run_of_that_many_segments():
    lens = run_json("lens", "--model", "control-hrm-2")
    trained_count = lens["trained_segments"]
    assert lens["answer_index"] + 1 == len(lens["stages"]) // 2
    for stage, segments in [
        (lens["stages"][lens["answer_index"]], trained_count),
        (lens["stages"][-1], 2 * trained_count),
    ]:
        expected = run_json("eval", "--precision", "f32", "--segments", segments)["micro"]
        assert stage["target_probability"]["value"] == pytest.approx(expected["noise_free_pass@1"], rel=1e-3)
