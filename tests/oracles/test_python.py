"""The Python package gives the command's results, and its callback reaches the Trainer's loggers."""

import json

import pytest
import torch
from conftest import ROOT, plyglass, summary, traces
from plyglass import PlyglassError, evaluate, run_command
from plyglass.trainer import PlyglassCallback
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast, Trainer, TrainingArguments

CHECKPOINT = ROOT / "assets/models/lan-causal/step_3600"
VOCABULARY = CHECKPOINT / "vocab.json"


def load_model():
    return AutoModelForCausalLM.from_pretrained(CHECKPOINT, dtype=torch.float32)


def create_tokenizer():
    tokenizer = Tokenizer(models.WordLevel(json.loads(VOCABULARY.read_text()), unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token="<bos>", eos_token="<eos>", pad_token="<eos>")


def create_trainer(output_directory):
    tokenizer = create_tokenizer()
    token_ids = tokenizer.encode("<bos> P e2 e4 P e7 e5 N g1 f3 N b8 c6")
    arguments = TrainingArguments(
        output_directory,
        max_steps=5,
        logging_steps=1,
        learning_rate=1e-3,
        report_to="tensorboard",
        save_strategy="no",
        use_cpu=True,
    )
    examples = [{"input_ids": token_ids, "labels": token_ids}] * 8
    return Trainer(load_model(), arguments, train_dataset=examples, processing_class=tokenizer)


def test_a_name_a_path_and_a_model_in_memory_give_the_commands_result(tmp_path):
    plyglass("eval", "--model", "lan-causal", "--limit", 30, "--top-k", 5, "--legal-decoding", "--out", tmp_path)
    for model, inputs in [
        ("lan-causal", {}),
        (CHECKPOINT, {}),
        (load_model(), {"tokenizer": create_tokenizer()}),
        (load_model(), {"with_files": VOCABULARY}),
    ]:
        result = evaluate(model, limit=30, top_k=5, legal_decoding=True, **inputs)
        assert result.summary["micro"] == summary(tmp_path)["micro"]
        assert "#/result/" in result.summary["link"]
        for column in ["puzzle_id", "predicted_uci", "target_probability"]:
            assert result.traces[column].tolist() == [row[column] for row in traces(tmp_path)]


def test_a_path_that_begins_with_a_dash_is_not_a_flag(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    evaluate("lan-causal", limit=3, out="--run")
    assert len(traces(tmp_path / "--run")) == 3
    assert run_command("compare", "--run", "--run")


def test_a_model_that_plays_no_legal_move_gives_a_warning():
    untrained = AutoModelForCausalLM.from_config(load_model().config)
    with pytest.warns(UserWarning, match="on legal moves"):
        evaluate(untrained, with_files=VOCABULARY, limit=2)


def test_the_commands_error_is_raised():
    with pytest.raises(PlyglassError, match="there is nothing at missing.csv"):
        evaluate("lan-causal", puzzles="missing.csv")


def test_the_callback_writes_the_figures_to_tensorboard_and_keeps_the_loss(tmp_path):
    trainer = create_trainer(tmp_path)
    trainer.add_callback(PlyglassCallback(trainer, interval_steps=2, limit=20))
    trainer.train()
    events = EventAccumulator(str(next(tmp_path.rglob("events.out.*")).parent)).Reload()
    logged = {event.step: event.value for event in events.Scalars("eval/plyglass/legal_probability")}
    assert list(logged) == [0, 2, 4, 5]
    assert [event.step for event in events.Scalars("train/loss")] == [1, 2, 3, 4, 5]
    for step, model in [(0, load_model()), (5, trainer.model)]:
        expected = evaluate(model, with_files=VOCABULARY, limit=20).summary["micro"]["legal_probability"]
        assert logged[step] == pytest.approx(expected, rel=1e-6)
    assert logged[5] != logged[0]


def test_a_bad_option_stops_training_before_its_first_step(tmp_path):
    trainer = create_trainer(tmp_path)
    trainer.add_callback(PlyglassCallback(trainer, puzzles="missing.csv"))
    with pytest.raises(PlyglassError, match="missing.csv"):
        trainer.train()
    assert trainer.state.global_step == 0
