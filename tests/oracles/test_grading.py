"""`plyglass grade`, against python-chess driving the same engine."""

import json
import math
import shutil
import sys

import chess.engine
import pytest
from conftest import needs, plyglass, summary, traces

# Reports a constant score, and exits at the search whose number its argument gives.
ENGINE_SOURCE = """
import sys
search_count = 0
for line in sys.stdin:
    search_count += line.startswith("go")
    if search_count == int(sys.argv[1]):
        break
    answers = {"uci": "id name Constant\\nuciok", "isready": "readyok", "go": sys.argv[2] + "\\nbestmove 0000"}
    print(answers.get(line.split()[0], ""), flush=True)
"""


@pytest.fixture(scope="module")
def ungraded_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    plyglass(
        "eval", "--model", "board-hrm/step_1000", "--puzzles", "lichess", "--limit", 20, "--samples", 4, "--out", out
    )
    return out


@pytest.fixture
def run(ungraded_run, tmp_path):
    return shutil.copytree(ungraded_run, tmp_path / "run")


def create_engine_command(directory, exit_search=-1, info="info score cp 5"):
    (directory / "engine.py").write_text(ENGINE_SOURCE)
    return f"{sys.executable} {directory / 'engine.py'} {exit_search} '{info}'"


def compute_win_probability(engine, record, move):
    board = chess.Board(record["game"]["start"])
    for played in [*record["game"]["moves"].split(), move]:
        board.push_uci(played)
    # A new `game` sends ucinewgame.
    score = engine.analyse(board, chess.engine.Limit(depth=5), game=object())["score"].pov(not board.turn)
    centipawns = max(-1000, min(1000, score.score(mate_score=100_000)))
    return 1 / (1 + math.exp(-0.00368208 * centipawns))


@needs("stockfish")
def test_losses_are_those_of_lichess_formula(run, ungraded_run):
    graded = json.loads(plyglass("grade", run, "--go", "depth 5", "--threads", 2, "--json"))
    losses = {"wrong_samples": [], "wrong_best_legal_moves": []}
    with chess.engine.SimpleEngine.popen_uci("stockfish") as engine:
        for record in traces(ungraded_run):
            moves = {
                "wrong_samples": zip(record["predicted_uci"], record["outcomes"], strict=True),
                "wrong_best_legal_moves": [(record["best_legal_uci"], record["best_legal_outcome"])],
            }
            target = compute_win_probability(engine, record, record["target_uci"])
            for kind, pairs in moves.items():
                wrong_moves = [move for move, outcome in pairs if outcome == "wrong"]
                losses[kind] += [max(0, target - compute_win_probability(engine, record, move)) for move in wrong_moves]
    for kind, values in losses.items():
        actual = graded["grading"][kind]
        assert actual["moves"] == len(values) > 3
        assert actual["win_probability_lost"]["value"] == pytest.approx(sum(values) / len(values))
        for key, low, high in [("inaccuracies", 0.05, 0.1), ("mistakes", 0.1, 0.15), ("blunders", 0.15, 1)]:
            assert actual[key]["value"] == pytest.approx(sum(low <= value < high for value in values) / len(values))
    assert graded["micro"] == summary(ungraded_run)["micro"]
    assert graded["link"] == (ungraded_run / "link.txt").read_text().strip()


def test_grading_resumes_after_the_engine_exits(run, ungraded_run, tmp_path):
    error = plyglass("grade", run, "--engine", create_engine_command(tmp_path, 12), "--threads", 1, ok=False)
    assert "the engine exited" in error and 0 < summary(run)["grading"]["puzzles"] < 20
    plyglass("grade", run, "--engine", create_engine_command(tmp_path))
    whole = shutil.copytree(ungraded_run, tmp_path / "whole")
    plyglass("grade", whole, "--engine", create_engine_command(tmp_path))
    assert traces(run) == traces(whole) and summary(run)["grading"]["puzzles"] == 20
    # Nothing is left to search, so an engine that would exit at its first search succeeds.
    plyglass("grade", run, "--engine", create_engine_command(tmp_path, 1))


def test_other_grades_are_replaced_only_on_request(run, tmp_path):
    engine = ["--engine", create_engine_command(tmp_path)]
    plyglass("grade", run, *engine, "--go", "depth 1")
    assert "--overwrite" in plyglass("grade", run, *engine, "--go", "depth 2", ok=False)
    assert summary(run)["grading"]["go"] == "depth 1"
    plyglass("grade", run, *engine, "--go", "depth 2", "--overwrite")
    assert {record["grade"]["go"] for record in traces(run)} == {"depth 2"}


def test_an_engine_without_scores_and_a_missing_run_are_refused(run, tmp_path):
    engine = create_engine_command(tmp_path, info="info depth 1")
    assert "reported no score" in plyglass("grade", run, "--engine", engine, ok=False)
    assert "not a run directory" in plyglass("grade", tmp_path / "missing", ok=False)
    assert not (tmp_path / "missing").exists()


def test_merging_again_keeps_the_grades(run, tmp_path):
    plyglass("merge", run, "--out", tmp_path / "whole")
    plyglass("grade", tmp_path / "whole", "--engine", create_engine_command(tmp_path))
    graded = traces(tmp_path / "whole")
    plyglass("merge", run, "--out", tmp_path / "whole")
    assert traces(tmp_path / "whole") == graded != traces(run)
