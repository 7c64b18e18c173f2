"""Printed figures and their conditions, against computations in Python."""

import json
import math
import os
import re
import shutil
import statistics
import subprocess

import pytest
from conftest import ROOT, plyglass, summary, traces

INPUTS = ROOT / "tests/inputs"


def get_report(*arguments):
    """What a command prints for people."""
    return subprocess.run(["plyglass", *map(str, arguments)], capture_output=True, text=True, check=True).stderr


def test_a_percentage_is_rounded_once(tmp_path):
    report = get_report("eval", "--model", "board-hrm", "--puzzles", "lichess", "--limit", 600, "--out", tmp_path)
    figures = summary(tmp_path)["micro"]
    for label, key in [("Whole line right", "whole_line"), ("Legal samples", "legal_samples")]:
        expected = [f"{100 * part:.1f}" for part in (figures[key], *figures["intervals"][key])]
        assert re.search(rf"{label} +(\S+) \[(\S+), (\S+)\]", report).groups() == tuple(expected)


def test_repeated_puzzles_count_once_in_an_interval(tmp_path):
    repeated = INPUTS / "duplicates-new-ids.jsonl"
    (tmp_path / "distinct.jsonl").write_text("".join(repeated.read_text().splitlines(keepends=True)[:20]))
    report = get_report("eval", "--puzzles", repeated, "--out", tmp_path / "repeated")
    plyglass("eval", "--puzzles", tmp_path / "distinct.jsonl", "--out", tmp_path / "distinct")
    assert "200 puzzles have 20 distinct positions" in report
    actual, expected = (summary(tmp_path / name)["micro"]["intervals"] for name in ("repeated", "distinct"))
    assert actual["best_legal_move"] == pytest.approx(expected["best_legal_move"])


def test_a_paired_interval_shows_what_int8_costs(tmp_path):
    for precision in ("f32", "int8"):
        plyglass("eval", "--limit", 300, "--precision", precision, "--device", "cpu", "--out", tmp_path / precision)
    report = get_report("compare", tmp_path / "f32", tmp_path / "int8")
    pairs = zip(traces(tmp_path / "f32"), traces(tmp_path / "int8"), strict=True)
    differences = [100 * (b["num_correct"] - a["num_correct"]) / 16 for a, b in pairs]
    plain_half_width = 1.96 * statistics.stdev(differences) / math.sqrt(300)
    low, high = map(float, re.search(r"pass@1 .*\[(\S+), (\S+)\]", report).groups())
    assert plain_half_width <= (high - low) / 2 < 1.25 * plain_half_width
    assert f"A is {tmp_path / 'f32'}" in report and "f32 on CPU" in report and "int8 on CPU" in report
    assert get_report("compare", tmp_path / "f32", tmp_path / "f32").count("+0.00 [+0.00, +0.00]") == 15


def test_traces_of_another_model_are_audited_only_on_request(tmp_path):
    for model in ("lan-causal", "lan-hrm"):
        plyglass("eval", "--model", model, "--limit", 20, "--out", tmp_path / model)
    plyglass("export", tmp_path / "lan-causal", "--out", tmp_path / "traces.jsonl")
    plyglass("score", tmp_path / "traces.jsonl", "--limit", 20, "--out", tmp_path / "scored")
    assert "sampling noise" in get_report("compare", tmp_path / "scored", tmp_path / "lan-causal")
    assert "sampling noise" not in get_report("compare", tmp_path / "scored", tmp_path / "lan-hrm")
    assert "sampling noise" in get_report("compare", tmp_path / "scored", tmp_path / "lan-hrm", "--audit")


def test_filters_settings_and_missing_records_are_shown_with_every_figure(tmp_path):
    run = tmp_path / "run"
    texts = [
        get_report("eval", "--puzzles", "lichess", "--theme", "mateIn1", "--top-k", 2, "--limit", 20, "--out", run)
    ]
    (run / "traces.jsonl").write_text("".join((run / "traces.jsonl").read_text().splitlines(keepends=True)[:7]))
    texts.append(get_report("compare", run, run))
    for extension in ("md", "csv", "jsonl", "svg"):
        assert "7 of 20" in get_report("export", run, "--out", tmp_path / f"export.{extension}")
        texts.append((tmp_path / f"export.{extension}").read_text())
    assert all("theme mateIn1" in text and "top-k 2" in text for text in texts)
    assert all("7 of 20" in text for text in texts[1:])


def test_a_sweep_uses_one_list_of_puzzles_and_draws_the_final_model_last(tmp_path):
    model = tmp_path / "model"
    for directory, context in [(model, 8192), (model / "checkpoint-5", 128)]:
        shutil.copytree(ROOT / "assets/models/lan-causal/step_8", directory)
        config = json.loads((directory / "config.json").read_text())
        (directory / "config.json").write_text(json.dumps(config | {"max_position_embeddings": context}))
    done = subprocess.run(
        ["plyglass", "sweep", "--model", model, "--limit", "10", "--out", tmp_path / "out"],
        capture_output=True,
        text=True,
    )
    ids = [
        [row["puzzle_id"] for row in traces(tmp_path / "out") if row["checkpoint_index"] == index] for index in (0, 1)
    ]
    assert len(ids[0]) == 10 and ids[0] == ids[1]
    assert "rows excluded" in done.stderr and "context of 128" in done.stderr
    assert [point["model"] for point in summary(tmp_path / "out")] == ["model/checkpoint-5", "model"]
    assert ">final<" in (tmp_path / "out/figure.svg").read_text()
    assert plyglass("verify", done.stdout.strip(), "--model", model).count("Identical") == 2


@pytest.mark.parametrize(
    "command",
    [
        ["list"],
        ["completions", "bash"],
        ["eval", "--limit", "2"],
        ["puzzles", "mined"],
        ["problems", "--seed", "1", "--count", "1"],
    ],
)
def test_a_closed_output_is_no_panic(command):
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run(["plyglass", *command], stdout=writer, stderr=writer).returncode == 0
    os.close(writer)


def test_noise_free_pass_at_k_follows_legal_decoding(tmp_path):
    plyglass("eval", "--model", "lan-hrm", "--limit", 20, "--legal-decoding", "--out", tmp_path)
    expected = statistics.mean(row["target_probability"] / row["legal_probability"] for row in traces(tmp_path))
    assert summary(tmp_path)["micro"]["noise_free_pass@1"] == pytest.approx(expected)


def test_a_model_whose_context_holds_no_prompt_does_not_start_a_match(tmp_path):
    model = shutil.copytree(ROOT / "assets/models/lan-causal/step_8", tmp_path / "model")
    config = json.loads((model / "config.json").read_text())
    (model / "config.json").write_text(json.dumps(config | {"max_position_embeddings": 8}))
    assert "context" in plyglass("match", "--model", model, "--random", "--out", tmp_path / "out", ok=False)
    assert not (tmp_path / "out").exists()
