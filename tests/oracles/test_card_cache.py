"""The CLI's cache of a large model's notation and drift."""

import json

import pytest
import transformers
from conftest import plyglass, traces


@pytest.fixture
def cache_home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


def save_large_model(directory, seed):
    transformers.set_seed(seed)
    shape = dict(hidden_size=256, intermediate_size=3584, num_hidden_layers=2, num_attention_heads=4)
    transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=81, **shape)).save_pretrained(directory)
    return directory


def evaluate(model, output_directory, *options):
    plyglass("eval", "--model", model, "--limit", 1, "--device", "cpu", "--out", output_directory, *options)
    return json.loads((output_directory / "evaluation_spec.json").read_text()), traces(output_directory)


def test_a_cached_card_gives_the_same_run_and_is_used_only_for_its_files(tmp_path, cache_home):
    model = save_large_model(tmp_path / "model", seed=0)
    expected = evaluate(model, tmp_path / "first")
    assert evaluate(model, tmp_path / "second") == expected

    [path] = cache_home.glob("plyglass/cards/*/*.json")
    card = json.loads(path.read_text())
    card["compute"]["int8_drift"] = 0.0123
    path.write_text(json.dumps(card))
    assert evaluate(model, tmp_path / "f32", "--precision", "f32")[0]["compute"]["precision"] == "f32"
    assert evaluate(model, tmp_path / "cached")[0]["compute"]["int8_drift"] == 0.0123
    assert evaluate(save_large_model(model, seed=1), tmp_path / "other")[0]["compute"]["int8_drift"] != 0.0123


def test_a_damaged_card_is_replaced(tmp_path, cache_home):
    model = save_large_model(tmp_path / "model", seed=0)
    expected = evaluate(model, tmp_path / "first")
    [path] = cache_home.glob("plyglass/cards/*/*.json")
    text = path.read_text()
    path.write_text(text[:50])
    assert evaluate(model, tmp_path / "second") == expected
    assert path.read_text() == text


def test_a_small_model_is_not_cached(tmp_path, cache_home):
    evaluate("lan-causal", tmp_path / "run")
    assert not (cache_home / "plyglass").exists()
