"""Directories that earlier releases stored. `test_links.py` has their links."""

import json
import shutil

import pytest
from conftest import ROOT, plyglass, rows, traces

STORED = ROOT / "tests/stored/1"


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_stored_run_exports_whole(tmp_path, version):
    run = STORED.with_name(version) / "run"
    plyglass("export", run, "--out", tmp_path / "rows.jsonl")
    exported = rows((tmp_path / "rows.jsonl").read_text())
    assert [row["predicted_uci"] for row in exported] == [row["predicted_uci"] for row in traces(run)] != []


@pytest.mark.parametrize("version", ["1", "2"])
def test_stored_links_verify_with_a_version_1_model(version):
    links = json.loads((STORED.with_name(version) / "links.json").read_text())
    inputs = ["--model", STORED / "tiny.plyglass", "--puzzles", STORED / "puzzles.jsonl"]
    for kind in ("tactics", "match"):
        assert plyglass("verify", links[kind], *inputs).startswith(("Identical", "Agrees"))


def test_a_version_1_sweep_is_not_replaced_by_this_release(tmp_path):
    out = shutil.copytree(STORED / "sweep", tmp_path / "sweep")
    error = plyglass("sweep", "--limit", 4, "--samples", 4, "--device", "cpu", "--out", out, ok=False)
    assert "differs in release" in error
    assert traces(out) == traces(STORED / "sweep")


def test_version_1_training_resumes(tmp_path):
    out = shutil.copytree(STORED / "training/interrupted", tmp_path / "out")
    data = [STORED / "training/recipe.toml", "--games", STORED / "training/games.pgn"]
    options = ["--steps", 400, "--checkpoints", 2, "--device", "cpu", "--threads", 1]
    plyglass("train", *data, *options, "--out", out)
    log = rows((out / "log.jsonl").read_text())
    assert log[0] == rows((STORED / "training/interrupted/log.jsonl").read_text())[0]
    assert [line["step"] for line in log] == [100, 400]
    assert log[1]["validation_loss"] < log[0]["validation_loss"] - 1


@pytest.mark.parametrize("kind", ["suite", "tournament", "games"])
def test_a_stored_run_of_a_later_kind_exports_and_its_link_verifies(tmp_path, kind):
    run = STORED.with_name("2") / kind
    plyglass("export", run, "--out", tmp_path / "report.md")
    report = (tmp_path / "report.md").read_text()
    assert "tiny" in report and "unfinished" not in report.lower()
    puzzles = ["--puzzles", STORED / "puzzles.jsonl"] if kind == "suite" else []
    verdicts = plyglass("verify", run / "link.txt", "--model", STORED / "tiny.plyglass", *puzzles)
    assert "Identical" in verdicts or "Agrees" in verdicts
