"""The figures from move probabilities, Puzzle Elo and the breakdowns, against PyTorch, SciPy and python-chess."""

import json
import math
import shutil
import subprocess

import chess
import numpy as np
import pyarrow.parquet
import pytest
import torch
import transformers
from conftest import ROOT, plyglass, summary, traces
from scipy import optimize, special, stats

LICHESS_LINES = (ROOT / "assets/puzzles/lichess.csv").read_text().splitlines()
MATE_IN_ONE = "6k1/5ppp/8/8/8/8/8/3R2K1 w - - 0 1"


def evaluate(out, *options):
    plyglass("eval", "--device", "cpu", "--out", out, *options)
    return out


def query(*options):
    return json.loads(plyglass("eval", "--device", "cpu", "--json", *options))


def write_lichess_file(path, start, end):
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join([LICHESS_LINES[0], *LICHESS_LINES[1:][start:end]]))
    return path


@pytest.fixture(scope="module")
def puzzle_files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("puzzles")
    return [write_lichess_file(directory / "a.csv", 0, 70), write_lichess_file(directory / "b.csv", 70, 200)]


@pytest.fixture(scope="module")
def run(tmp_path_factory, puzzle_files):
    return evaluate(tmp_path_factory.mktemp("run"), "--model", "board-hrm/step_1000", "--puzzles", *puzzle_files)


def normalize_probabilities(record):
    probabilities = np.array(list(record["move_probabilities"].values()))
    return probabilities / probabilities.sum()


def find_rank(record):
    probabilities = record["move_probabilities"]
    return sorted(probabilities, key=lambda move: (-probabilities[move], move)).index(record["target_uci"]) + 1


def fit_elo(records):
    ratings = np.array([record["rating"] for record in records])
    signs = np.array([1 if record["whole_line"] else -1 for record in records])

    def compute_loss(elo):
        return -special.log_expit(signs * (elo - ratings) * math.log(10) / 400).sum()

    return optimize.minimize_scalar(compute_loss, bounds=(-3000, 6000)).x


def test_every_legal_move_has_the_probability_that_transformers_gives(tmp_path):
    checkpoint = ROOT / "assets/models/lan-causal/step_614"
    model = transformers.AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32).requires_grad_(False)
    ids = json.loads((checkpoint / "vocab.json").read_text())
    options = ["--model", checkpoint, "--precision", "f32", "--limit", 1, "--temperature", 0.8]
    [record] = traces(evaluate(tmp_path, *options))
    board = chess.Board(record["fen"])
    prompt = record["prompt_token_ids"]
    expected = {}
    for move in board.legal_moves:
        piece = board.piece_at(move.from_square).symbol().upper()
        names = [piece, move.uci()[:2], *["x"] * board.is_capture(move), move.uci()[2:4]]
        answer = [ids[name] for name in names]
        logits = model(torch.tensor([prompt + answer])).logits[0, len(prompt) - 1 : -1] / 0.8
        expected[move.uci()] = logits.softmax(-1)[range(len(answer)), answer].prod().item()
    assert record["move_probabilities"] == pytest.approx(expected, rel=2e-3, abs=1e-12)


def test_rank_loss_and_entropy_are_means_over_the_traces(run):
    records = traces(run)
    for record in records:
        assert list(record["move_probabilities"]) == sorted(
            move.uci() for move in chess.Board(record["fen"]).legal_moves
        )
    targets = np.array([record["move_probabilities"][record["target_uci"]] for record in records])
    totals = np.array([sum(record["move_probabilities"].values()) for record in records])
    ranks = np.array([find_rank(record) for record in records])
    columns = {
        "top_5": ranks <= 5,
        "mean_rank": ranks,
        "log_loss": -np.log(targets),
        "legal_log_loss": -np.log(targets / totals),
        "entropy": np.array([stats.entropy(normalize_probabilities(record)) for record in records]),
    }
    micro = summary(run)["micro"]
    for key, values in columns.items():
        assert micro[key] == pytest.approx(values.mean(), rel=1e-5), key
        low, high = micro["intervals"][key]
        assert 0.98 < (high - low) / (2 * 1.96 * stats.sem(values.astype(float))) < 1.5, key


def test_calibration_is_that_of_ten_equal_bins(run):
    records = traces(run)
    confidences = np.array([normalize_probabilities(record).max() for record in records])
    hits = np.array([find_rank(record) == 1 for record in records], dtype=float)
    bins = stats.binned_statistic(confidences, [hits, confidences], bins=10, range=(0, 1)).statistic
    counts = np.histogram(confidences, bins=10, range=(0, 1))[0]
    expected_error = np.nansum(counts * abs(bins[0] - bins[1])) / len(records)
    assert summary(run)["micro"]["calibration_error"] == pytest.approx(expected_error)
    actual = [[row["accuracy"]["value"], row["confidence"], row["count"]] for row in summary(run)["reliability"]]
    assert np.allclose(actual, np.vstack([bins, counts]).T[counts > 0])


def test_puzzle_elo_is_the_maximum_likelihood_with_a_sandwich_interval(run):
    records = traces(run)
    elo = fit_elo(records)
    micro = summary(run)["micro"]
    assert micro["puzzle_elo"] == pytest.approx(elo, abs=0.01)
    slope = math.log(10) / 400
    expected = special.expit(slope * (elo - np.array([record["rating"] for record in records])))
    residuals = np.array([record["whole_line"] for record in records]) - expected
    information = (expected * (1 - expected)).sum()
    half_width = 1.96 * math.sqrt(max(information, (residuals**2).sum())) / information / slope
    low, high = micro["intervals"]["puzzle_elo"]
    assert half_width * 0.98 < min(elo - low, high - elo) <= max(elo - low, high - elo) < half_width * 1.08


def test_puzzle_elo_is_only_a_bound_when_every_puzzle_is_solved_and_absent_without_ratings(tmp_path):
    (tmp_path / "rated.csv").write_text(f"FEN,bm,Rating\n{MATE_IN_ONE},d1d8,1500\n")
    micro = query("--puzzles", tmp_path / "rated.csv")["micro"]
    wilson_low = stats.binomtest(1, 1).proportion_ci(method="wilson").low
    assert (micro["whole_line"], micro["puzzle_elo"]) == (1, None)
    low = 1500 + 400 * math.log10(wilson_low / (1 - wilson_low))
    assert micro["intervals"]["puzzle_elo"] == [pytest.approx(low, abs=0.01), None]
    (tmp_path / "unrated.csv").write_text(f"FEN,bm\n{MATE_IN_ONE},d1d8\n")
    assert "puzzle_elo" not in query("--puzzles", tmp_path / "unrated.csv")["micro"]


def test_estimated_ratings_are_marked(tmp_path):
    command = ["plyglass", "eval", "--puzzles", "mined", "--limit", "5", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Puzzle Elo (estimated ratings)" in done.stderr and json.loads(done.stdout)["estimated_ratings"] == 5


def test_breakdowns_are_the_means_of_their_groups(run):
    groups = {"themes": {}, "solution_lengths": {}, "files": {}}
    for record in traces(run):
        for theme in record["themes"]:
            groups["themes"].setdefault(theme, []).append(record)
        groups["solution_lengths"].setdefault(str(len(record["solution"].split()[::2])), []).append(record)
        groups["files"].setdefault("a.csv" if record["index"] < 70 else "b.csv", []).append(record)
    for kind, records_by_name in groups.items():
        actual = summary(run)[kind]
        assert actual.keys() == records_by_name.keys()
        for name, records in records_by_name.items():
            assert actual[name]["puzzles"] == len(records)
            assert actual[name]["pass@1"] == pytest.approx(np.mean([record["num_correct"] / 16 for record in records]))
            solved_count = sum(record["whole_line"] for record in records)
            interval = stats.binomtest(solved_count, len(records)).proportion_ci(method="wilson")
            assert actual[name]["intervals"]["whole_line"] == pytest.approx(list(interval), abs=1e-9)
            has_maximum = 0 < solved_count < len(records)
            assert actual[name]["puzzle_elo"] == (pytest.approx(fit_elo(records), abs=0.1) if has_maximum else None)


def test_files_keep_their_puzzles_in_a_sample_and_in_scored_traces(tmp_path):
    files = [write_lichess_file(tmp_path / "1/p.csv", 0, 10), write_lichess_file(tmp_path / "2/p.csv", 10, 30)]
    sample = evaluate(tmp_path / "sample", "--model-random", "--puzzles", *files, "--limit", 12, "--sample-seed", 1)
    first_count = sum(record["puzzle_id"] in files[0].read_text() for record in traces(sample))
    plyglass("score", sample / "traces.jsonl", "--puzzles", *files, "--out", tmp_path / "scored")
    for directory in [sample, tmp_path / "scored"]:
        counts = {name: figures["puzzles"] for name, figures in summary(directory)["files"].items()}
        assert counts == {"p.csv": first_count, "p.csv (2)": 12 - first_count}


def test_compare_gives_the_kl_divergence_in_both_directions(run, puzzle_files, tmp_path):
    other = evaluate(tmp_path, "--puzzles", puzzle_files[0])
    pairs = list(zip(traces(run)[:70], traces(other), strict=True))
    first, second = [[normalize_probabilities(pair[side]) for pair in pairs] for side in [0, 1]]
    comparison = json.loads(plyglass("compare", run, other, "--json"))
    assert comparison["kl_a_b"]["value"] == pytest.approx(np.mean(list(map(stats.entropy, first, second))))
    assert comparison["kl_b_a"]["value"] == pytest.approx(np.mean(list(map(stats.entropy, second, first))))
    agreement = np.mean([a["best_legal_uci"] == b["best_legal_uci"] for a, b in pairs])
    assert comparison["same_best_legal_move"]["value"] == pytest.approx(agreement)
    assert json.loads(plyglass("compare", run, run, "--json"))["kl_a_b"] == {"value": 0, "low": 0, "high": 0}


def test_records_without_move_probabilities_lack_only_their_figures(run, tmp_path):
    old = shutil.copytree(run, tmp_path / "old")
    records = traces(old)
    for record in records:
        del record["move_probabilities"]
    (old / "traces.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    plyglass("merge", old, "--out", tmp_path / "merged")
    micro = summary(tmp_path / "merged")["micro"]
    assert summary(run)["micro"].keys() - micro.keys() == {"top_5", "mean_rank", "entropy", "calibration_error"}
    assert json.loads(plyglass("compare", run, old, "--json"))["kl_a_b"] is None


def test_parquet_holds_the_probabilities_as_json(run, tmp_path):
    plyglass("export", run, "--out", tmp_path / "traces.parquet")
    column = pyarrow.parquet.read_table(tmp_path / "traces.parquet")["move_probabilities"].to_pylist()
    assert list(map(json.loads, column)) == [record["move_probabilities"] for record in traces(run)]


def test_an_id_and_its_fen_give_the_moves_of_the_whole_run_in_san(run, puzzle_files):
    record = traces(run)[150]
    model = ["--model", "board-hrm/step_1000"]
    by_id = query(*model, "--puzzles", *puzzle_files, "--id", record["puzzle_id"])
    by_fen = query(*model, "--fen", record["fen"])
    board = chess.Board(record["fen"])
    expected = {board.san(chess.Move.from_uci(move)): value for move, value in record["move_probabilities"].items()}
    for result in [by_id, by_fen]:
        assert {row["san"]: row["probability"] for row in result["moves"]} == expected
        assert result["moves"][0]["uci"] == record["best_legal_uci"]
    assert all(row["samples"] == record["predicted_uci"].count(row["uci"]) for row in by_id["moves"])
    assert by_fen["link"] is None and "micro" not in by_fen
    plyglass("verify", by_id["link"], "--puzzles", *puzzle_files)


def test_a_derived_id_selects_its_puzzle(tmp_path):
    path = tmp_path / "puzzles.csv"
    path.write_text(f"id,FEN,bm\nx,{MATE_IN_ONE},d1d8\nx,{chess.STARTING_FEN},e2e4\n,{chess.STARTING_FEN},d2d4\n")
    for index, record in enumerate(traces(evaluate(tmp_path / "all", "--model-random", "--puzzles", path))):
        out = evaluate(tmp_path / str(index), "--model-random", "--puzzles", path, "--id", record["puzzle_id"])
        assert [row["predicted_uci"] for row in traces(out)] == [record["predicted_uci"]]


def test_moves_give_a_game_model_its_history():
    result = query("--model", "lan-hrm", "--moves", "1. e4 e5")
    assert result["fen"] == "rnbqkbnr/pppp1ppp/8/4p3/4P3/8/PPPP1PPP/RNBQKBNR w KQkq - 0 2"
    assert sum(row["probability"] for row in result["moves"]) == pytest.approx(result["legal_probability"])


@pytest.mark.parametrize(
    "options, message",
    [
        (["--id", "missing"], 'no puzzle has the id "missing"'),
        (["--model", "lan-hrm", "--puzzles", "lichess", "--id", "00008"], "it has only a position"),
        (["--model", "lan-hrm", "--fen", MATE_IN_ONE], "--moves"),
        (["--fen", "8/8"], "not a chess position"),
        (["--moves", "f3 e5 g4 Qh4#"], "no legal move"),
        (["--fen", MATE_IN_ONE, "--limit", 3], "cannot be used with"),
        (["--fen", MATE_IN_ONE, "--model-random", "--top-k", 1], "top-k"),
    ],
)
def test_a_query_that_cannot_be_answered_names_its_cause(options, message):
    assert message in plyglass("eval", *options, ok=False)
