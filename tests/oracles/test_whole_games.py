"""Runs on whole games, against python-chess, PyTorch and NumPy."""

import csv
import gzip
import io
import json
import math
from collections import defaultdict

import chess
import chess.engine
import chess.pgn
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.stats
import torch
import transformers as T
from conftest import ROOT, needs, plyglass, summary, traces
from test_architectures import CHARACTERS, CONFIGS, GPT2, build_model

TOKEN_IDS = json.loads((ROOT / "assets/models/lan-causal/step_3600/vocab.json").read_text())
# It has both castlings, an en passant capture, a promotion and checks, and takes more than one pass.
MOVETEXT = (
    "1. e4 Nf6 2. e5 d5 3. exd6 Bf5 4. dxc7 Nc6 5. cxd8=Q+ Nxd8 6. Bb5+ Bd7 7. Nf3 Ne6 8. O-O O-O-O 9. Bxd7+ Rxd7 "
    "10. d4 g6 11. c3 Bg7 12. Qa4 a6 13. Be3 Rhd8 14. Nbd2 Nd5 15. Ne5 Nxe3 16. Qxd7+ Rxd7"
)


def read_pgn(text):
    stream = io.StringIO(text)
    return list(iter(lambda: chess.pgn.read_game(stream), None))


def list_turns(game):
    """Each position of a game, with the move that was played in it."""
    return [(node.parent.board(), node.move) for node in game.mainline()]


def evaluate(games, out, *options):
    plyglass("eval", "--games", games, "--out", out, *options)
    return traces(out)


@pytest.fixture(scope="module")
def game_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("game") / "game.pgn"
    path.write_text(MOVETEXT)
    return path


@pytest.fixture(scope="module")
def rated_games():
    games = read_pgn((ROOT / "assets/puzzles/masters.pgn").read_text()[:25_000])
    # These fit the context of three-token.
    games = [game for game in games if game.end().ply() <= 160][:40]
    for index, game in enumerate(games):
        game.headers["Site"] = f"https://example.org/{index}"
        game.headers["WhiteElo"] = str(700 + 57 * index)
        game.headers["BlackElo"] = str(1500 + 7 * index) if index % 5 else "?"
    return games


@pytest.fixture(scope="module")
def rated_file(rated_games, tmp_path_factory):
    path = tmp_path_factory.mktemp("rated") / "rated.pgn"
    path.write_text("\n\n".join(map(str, rated_games)))
    return path


@pytest.fixture(scope="module")
def whole_run(rated_file, tmp_path_factory):
    out = tmp_path_factory.mktemp("whole")
    return out, plyglass(*create_command(rated_file), "--threads", 1, "--out", out).strip()


def create_command(games):
    return ["eval", "--model", "three-token", "--device", "cpu", "--games", games]


def encode_lan(board, move):
    if board.is_castling(move):
        return [TOKEN_IDS["O-O" if board.is_kingside_castling(move) else "O-O-O"]]
    uci = move.uci()
    names = [board.piece_at(move.from_square).symbol().upper(), uci[:2], *["x"] * board.is_capture(move), uci[2:4]]
    return [TOKEN_IDS[name] for name in names + ["=", uci[4:].upper()] * bool(move.promotion)]


def compute_move_probabilities(model, prompt, board):
    """Each legal move's probability, from a sequence of its own with no shared cache."""
    answers = {move.uci(): encode_lan(board, move) for move in board.legal_moves}
    inputs = torch.tensor([prompt + answer + [0] * (6 - len(answer)) for answer in answers.values()])
    is_prompt = (torch.arange(inputs.shape[1]) < len(prompt)).long().expand_as(inputs)
    extra = {"token_type_ids": is_prompt} if getattr(model.config, "prefix_lm", False) else {}
    probabilities = model(inputs, **extra).logits[:, len(prompt) - 1 :].softmax(-1)
    return {
        uci: math.prod(row[step, token].item() for step, token in enumerate(answer))
        for row, (uci, answer) in zip(probabilities, answers.items(), strict=True)
    }


def check_scores(score, probabilities, played):
    assert score["played_probability"] == pytest.approx(probabilities[played.uci()], rel=2e-3)
    assert score["legal_probability"] == pytest.approx(sum(probabilities.values()), rel=2e-3)
    assert probabilities[score["predicted_uci"]] == pytest.approx(max(probabilities.values()), rel=2e-3)
    assert score["is_match"] == (score["predicted_uci"] == played.uci())


@pytest.mark.parametrize("name", ["qwen3", "mistral", "gpt2", "prefix_lm"])
def test_one_pass_gives_the_probabilities_of_transformers(name, device, game_file, tmp_path):
    model = build_model(CONFIGS[name]())
    model.save_pretrained(tmp_path / "model")
    options = ["--model", tmp_path / "model", "--precision", "f32", "--device", device]
    [record] = evaluate(game_file, tmp_path / "run", *options)
    prompt = [TOKEN_IDS["<bos>"]]
    for score, (board, played) in zip(record["plies"], list_turns(read_pgn(MOVETEXT)[0]), strict=True):
        check_scores(score, compute_move_probabilities(model, prompt, board), played)
        prompt = prompt + encode_lan(board, played) + [TOKEN_IDS["+"]] * board.gives_check(played)


def save_character_model(directory, template, context=300):
    build_model(T.GPT2Config(**GPT2 | dict(vocab_size=33, n_positions=context))).save_pretrained(directory)
    notation = {"notation": "pgn", "template": template, "tight_numbers": True, "characters": CHARACTERS + ":"}
    (directory / "notation.json").write_text(json.dumps(notation))
    return directory


@pytest.mark.parametrize("model", ["lan-hrm", "control-hrm-2", "lan-causal", ";{moves}", "{moves} : "])
def test_each_position_scores_as_it_does_as_a_puzzle(model, game_file, tmp_path):
    if "{" in model:
        model = save_character_model(tmp_path / "model", model)
    turns = list_turns(read_pgn(MOVETEXT)[0])
    puzzles = [
        {"game": {"moves": " ".join(move.uci() for move in board.move_stack)}, "solution": played.uci()}
        for board, played in turns
    ]
    (tmp_path / "puzzles.jsonl").write_text("\n".join(map(json.dumps, puzzles)))
    options = ["--model", model, "--precision", "f32", "--device", "cpu"]
    plyglass("eval", *options, "--puzzles", tmp_path / "puzzles.jsonl", "--samples", 1, "--out", tmp_path / "puzzles")
    [record] = evaluate(game_file, tmp_path / "games", *options)
    for score, puzzle, (_, played) in zip(record["plies"], traces(tmp_path / "puzzles"), turns, strict=True):
        check_scores(score, puzzle["move_probabilities"], played)


def test_positions_past_the_context_are_counted(game_file, tmp_path):
    model = save_character_model(tmp_path / "model", ";{moves}", context=60)
    [record] = evaluate(game_file, tmp_path / "run", "--model", model)
    prompts = []
    for board, _ in list_turns(read_pgn(MOVETEXT)[0]):
        number = f" {board.fullmove_number}." if board.turn == chess.WHITE else ""
        prompts.append(";" + (chess.Board().variation_san(board.move_stack).replace(". ", ".") + number).strip())
    fitting_count = sum(len(prompt) + 20 <= 60 for prompt in prompts)
    assert [score["ply"] for score in record["plies"]] == list(range(1, fitting_count + 1))
    result = summary(tmp_path / "run")
    assert (result["skipped_positions"], result["partial_games"]) == (len(prompts) - fitting_count, {"over_context": 1})
    assert 0 < result["skipped_positions"] < len(prompts)


def compute_interval(clusters, is_proportion):
    """Student's cluster-robust interval at Kish's effective count, as Wilson's interval for a proportion."""
    counts = np.array(list(map(len, clusters)))
    values = np.concatenate(clusters).astype(float)
    mean = values.mean()
    cluster_count = counts.sum() ** 2 / (counts**2).sum()
    residuals = np.array(list(map(sum, clusters))) - mean * counts
    variance = (residuals**2).sum() / len(values) ** 2 * cluster_count / (cluster_count - 1)
    variance = max(variance, (values.var() + 1 / len(values)) / len(values))
    squared_half_width = variance * scipy.stats.t.ppf(0.975, cluster_count - 1) ** 2
    if not is_proportion:
        return mean + np.array([-1, 1]) * math.sqrt(squared_half_width)
    ratio = squared_half_width / (mean * (1 - mean) + 1 / len(values))
    return np.sort(np.roots([1 + ratio, -2 * mean - ratio, mean**2]))


def check_figures(figures, games):
    """`games` has each game's scores."""
    assert (figures["games"], figures["positions"]) == (len(games), sum(map(len, games)))
    getters = {
        "move_match": lambda score: score["is_match"],
        "loss": lambda score: -math.log(score["played_probability"]),
        "legal_probability": lambda score: min(score["legal_probability"], 1),
    }
    for key, get_value in getters.items():
        clusters = [list(map(get_value, scores)) for scores in games]
        assert figures[key] == pytest.approx(np.concatenate(clusters).mean(), rel=1e-5)
        if len(games) >= 6:
            assert figures["intervals"][key] == pytest.approx(compute_interval(clusters, key != "loss"), abs=2e-3)


def test_the_summary_groups_positions_by_the_movers_rating_and_by_ply(whole_run, rated_games):
    records = traces(whole_run[0])
    by_rating = defaultdict(lambda: defaultdict(list))
    by_ply = defaultdict(lambda: defaultdict(list))
    for index, (game, record) in enumerate(zip(rated_games, records, strict=True)):
        for score, (board, _) in zip(record["plies"], list_turns(game), strict=True):
            rating = game.headers["WhiteElo" if board.turn == chess.WHITE else "BlackElo"]
            band = None if rating == "?" else min(max(int(rating) // 200 * 200, 600), 2800)
            bounds = {None: (None, None), 600: (None, 799), 2800: (2800, None)}.get(band) or (band, band + 199)
            by_rating[bounds][index].append(score)
            by_ply[min(board.ply() // 10 * 10 + 1, 151)][index].append(score)
    result = summary(whole_run[0])
    check_figures(result, [record["plies"] for record in records])
    assert (len(result["by_rating"]), len(result["by_ply"])) == (len(by_rating), len(by_ply))
    for group in result["by_rating"]:
        check_figures(group, list(by_rating[group["min_rating"], group["max_rating"]].values()))
    for group in result["by_ply"]:
        check_figures(group, list(by_ply[group["first_ply"]].values()))


def test_shards_and_a_resumed_run_equal_the_whole_run(whole_run, rated_file, tmp_path):
    shards = [tmp_path / "1", tmp_path / "2"]
    for shard in shards:
        plyglass(*create_command(rated_file), "--shard", f"{shard.name}/2", "--out", shard)
    assert plyglass("merge", *shards, "--out", tmp_path / "all").strip() == whole_run[1]
    records = tmp_path / "all/traces.jsonl"
    records.write_bytes(records.read_bytes()[:-15_000])
    assert "differs in games" in plyglass(*create_command(rated_file), "--limit", 3, "--out", records.parent, ok=False)
    assert plyglass(*create_command(rated_file), "--out", records.parent).strip() == whole_run[1]
    assert traces(records.parent) == traces(whole_run[0])


def test_a_link_verifies_with_its_own_inputs_only(whole_run, rated_file, game_file):
    link = whole_run[1]
    assert plyglass("verify", link, "--games", rated_file).startswith("Identical")
    assert plyglass("verify", link, "--games", rated_file, "--spot-check").startswith("Partly verified: 20 of 40 games")
    assert "give it with --games" in plyglass("verify", link, ok=False)
    assert "Not the same games" in plyglass("verify", link, "--games", game_file, ok=False)
    assert "Not the same model" in plyglass("verify", link, "--games", rated_file, "--model", "lan-hrm", ok=False)


def test_exports_have_a_row_for_each_position(whole_run, rated_games, tmp_path):
    for name in ("rows.parquet", "rows.csv"):
        plyglass("export", whole_run[0], "--out", tmp_path / name)
    expected = [(board.fen(), played.uci()) for game in rated_games for board, played in list_turns(game)]
    rows = pq.read_table(tmp_path / "rows.parquet").to_pylist()
    for table in (rows, csv.DictReader((tmp_path / "rows.csv").read_text().splitlines())):
        assert [(row["fen"], row["played_uci"]) for row in table] == expected
    assert np.mean([row["loss"] for row in rows]) == pytest.approx(summary(whole_run[0])["loss"])


def format_movetext(game):
    return game.accept(chess.pgn.StringExporter(headers=False, columns=None))


def format_uci(game):
    return " ".join(move.uci() for move in game.mainline_moves())


def write_layouts(games, directory):
    """Returns each file's path, with whether it has ratings."""
    rows = [{"WhiteElo": game.headers["WhiteElo"], "movetext": format_movetext(game)} for game in games]
    pq.write_table(pa.Table.from_pylist(rows), directory / "hub.parquet")
    with open(directory / "cells.csv", "w", newline="") as file:
        csv.writer(file).writerows([["number", "pgn"], *enumerate(map(str, games))])
    (directory / "games.pgn.gz").write_bytes(gzip.compress("\n\n".join(map(str, games)).encode()))
    rows = [{"white_elo": int(game.headers["WhiteElo"]), "moves": format_uci(game).split()} for game in games]
    (directory / "lists.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (directory / "uci.txt").write_text("\n".join(map(format_uci, games)))
    (directory / "tight.txt").write_text("\n".join(";" + format_movetext(game).replace(". ", ".") for game in games))
    return [(path, path.suffix != ".txt") for path in sorted(directory.iterdir())]


def test_every_layout_gives_the_same_games(rated_games, tmp_path):
    games = rated_games[:3]
    for path, has_ratings in write_layouts(games, tmp_path):
        records = evaluate(path, tmp_path / f"{path.name}.run", "--model-random")
        assert [record["game"]["moves"] for record in records] == list(map(format_uci, games)), path.name
        assert records[1]["white_rating"] == (757 if has_ratings else None), path.name


def test_every_game_of_a_file_is_accounted_for(tmp_path):
    set_up = '[FEN "4k3/8/8/8/8/8/4P3/4K3 b - - 0 12"]\n[BlackElo "1650"]\n12... Kd7'
    texts = ["1. e4 e5", "1. e4 e5", "1. e4 Ke7", "", '[Variant "Atomic"]\n1. e4', set_up]
    (tmp_path / "games.pgn").write_text("".join(f'[Event "a"]\n{text} *\n\n' for text in texts))
    evaluate(tmp_path / "games.pgn", tmp_path / "history", "--model", "three-token")
    manifest = json.loads((tmp_path / "history/benchmark_manifest.json").read_text())
    assert (manifest["rows_read"], manifest["rows_kept"]) == (6, 1)
    causes = ["repeats games.pgn, game 1", "Ke7 is illegal", "no moves", "Atomic", "set-up position"]
    assert all(cause in row["reason"] for cause, row in zip(causes, manifest["excluded"], strict=True))
    evaluate(tmp_path / "games.pgn", tmp_path / "board")
    groups = summary(tmp_path / "board")["by_rating"]
    assert [(group["min_rating"], group["positions"]) for group in groups] == [(1600, 1), (None, 2)]


def test_filters_apply_to_both_players_and_puzzle_options_are_refused(rated_file, rated_games, tmp_path):
    records = evaluate(rated_file, tmp_path, "--model-random", "--min-rating", 1600, "--max-rating", 2000)
    ratings = set(map(str, range(1600, 2001)))
    kept = [game for game in rated_games if {game.headers["WhiteElo"], game.headers["BlackElo"]} <= ratings]
    assert [record["game_id"] for record in records] == [game.headers["Site"] for game in kept] != []
    for option in (["--temperature", 2], ["--theme", "fork"], ["--puzzles", "lichess"]):
        assert "cannot be used with" in plyglass("eval", "--games", rated_file, *option, ok=False)


@needs("stockfish")
def test_an_engine_gives_the_moves_that_python_chess_gets_from_it_and_no_probability(game_file, tmp_path):
    [record] = evaluate(game_file, tmp_path, "--model-engine", "stockfish", "--go", "nodes 60")
    turns = list_turns(read_pgn(MOVETEXT)[0])
    with chess.engine.SimpleEngine.popen_uci("stockfish") as engine:
        expected = [engine.play(board, chess.engine.Limit(nodes=60)).move for board, _ in turns]
    assert [score["predicted_uci"] for score in record["plies"]] == [move.uci() for move in expected]
    result = summary(tmp_path)
    assert result["move_match"] == np.mean([move == played for move, (_, played) in zip(expected, turns, strict=True)])
    assert "loss" not in result and list(result["intervals"]) == ["move_match"]
