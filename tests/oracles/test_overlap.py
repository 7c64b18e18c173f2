"""`plyglass overlap`, against python-chess."""

import gzip
import json
import lzma

import chess
import chess.pgn
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import ROOT, plyglass, traces
from scipy.stats import binomtest
from test_whole_games import format_movetext, list_turns, read_pgn


def find_overlap(*arguments):
    return json.loads(plyglass("overlap", *arguments, "--json"))


def collect_positions(games):
    return {node.board().epd() for game in games for node in [game, *game.mainline()]}


def create_game(record):
    board = chess.Board()
    for move in record["game"]["moves"].split() + record["solution"].split():
        board.push_uci(move)
    return chess.pgn.Game.from_board(board)


@pytest.fixture(scope="module")
def puzzle_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("puzzles")
    plyglass("eval", "--limit", 60, "--out", out)
    return out


def test_scores_are_split_by_the_positions_that_python_chess_finds(puzzle_run, tmp_path):
    records = traces(puzzle_run)
    games = [create_game(record) for record in records[::3]]
    (tmp_path / "a.pgn.gz").write_bytes(gzip.compress("\n\n".join(map(str, games[:12])).encode()))
    pq.write_table(pa.table({"movetext": list(map(format_movetext, games[12:]))}), tmp_path / "b.parquet")
    (tmp_path / "README.md").write_text("# Training data")
    result = find_overlap(puzzle_run, "--corpus", tmp_path)
    positions = collect_positions(games)
    is_seen = np.array([chess.Board(record["fen"]).epd() in positions for record in records])
    assert [row["id"] for row in result["seen"]] == [record["puzzle_id"] for record in np.array(records)[is_seen]]
    assert result["seen"][1]["location"].startswith("a.pgn.gz, game 2, line")
    assert result["corpus"]["positions"] == sum(game.end().ply() + 1 for game in games)
    for name, is_kept in [("all", is_seen | ~is_seen), ("seen", is_seen), ("unseen", ~is_seen)]:
        kept = np.array(records)[is_kept]
        figures = result["scores"][name]["micro"]
        assert figures["pass@1"] == pytest.approx(np.mean([record["num_correct"] / 16 for record in kept]))
        test = binomtest(sum(record["best_legal_outcome"] == "correct" for record in kept), len(kept))
        assert figures["intervals"]["best_legal_move"] == pytest.approx(tuple(test.proportion_ci(method="wilson")))


def test_a_run_on_whole_games_is_split_by_position(tmp_path):
    games = read_pgn((ROOT / "assets/puzzles/masters.pgn").read_text()[:25_000])[:30]
    (tmp_path / "corpus.pgn").write_text("\n\n".join(map(str, games[3:])))
    plyglass("eval", "--model", "three-token", "--games", "masters", "--limit", 4, "--out", tmp_path / "run")
    result = find_overlap(tmp_path / "run", "--corpus", tmp_path / "corpus.pgn")
    positions = collect_positions(games[3:])
    is_seen = np.array([board.epd() in positions for game in games[:4] for board, _ in list_turns(game)])
    is_match = np.array([score["is_match"] for record in traces(tmp_path / "run") for score in record["plies"]])
    assert (result["positions"], result["seen_positions"]) == (len(is_seen), is_seen.sum())
    assert result["scores"]["seen"]["move_match"] == pytest.approx(is_match[is_seen].mean())
    assert result["scores"]["unseen"]["move_match"] == pytest.approx(is_match[~is_seen].mean())


def test_positions_differ_by_turn_castling_and_legal_en_passant_only(tmp_path):
    castling = "4k3/8/8/8/8/8/8/R3K2R"
    capture = "4k3/8/8/3pP3/8/8/8/4K3"
    no_capture = "4k3/8/8/3p4/8/8/8/4K3"
    pairs = [
        (f"{castling} w KQ - 0 1", f"{castling} w KQ - 17 60"),
        (f"{castling} w KQ - 0 1", f"{castling} b KQ - 0 1"),
        (f"{castling} w KQ - 0 1", f"{castling} w K - 0 1"),
        (f"{capture} w - d6 0 2", f"{capture} w - - 0 2"),
        (f"{no_capture} w - - 0 2", f"{no_capture} w - d6 0 2"),
    ]
    for puzzle_fen, corpus_fen in pairs:
        (tmp_path / "puzzle.epd").write_text(f"{puzzle_fen} bm Kd1;")
        (tmp_path / "corpus.xz").write_bytes(lzma.compress(corpus_fen.encode()))
        result = find_overlap("--puzzles", tmp_path / "puzzle.epd", "--corpus", tmp_path / "corpus.xz")
        assert result["seen_positions"] == (chess.Board(puzzle_fen).epd() == chess.Board(corpus_fen).epd())
        assert "scores" not in result


def test_a_puzzle_file_holds_the_positions_of_its_lines(tmp_path):
    lines = (ROOT / "assets/puzzles/lichess.csv").read_text().splitlines()
    (tmp_path / "corpus.csv").write_text("\n".join(lines[:1] + lines[11:21]))
    result = find_overlap("--puzzles", "lichess", "--limit", 40, "--corpus", tmp_path / "corpus.csv")
    assert [row["id"] for row in result["seen"]] == [line.split(",")[0] for line in lines[11:21]]


def test_a_damaged_game_is_counted_and_a_damaged_file_is_an_error(puzzle_run, tmp_path):
    text = format_movetext(create_game(traces(puzzle_run)[0])).removesuffix("*")
    (tmp_path / "corpus.pgn").write_text(f'[Event "a"]\n{text} Kz9 *')
    result = find_overlap(puzzle_run, "--corpus", tmp_path / "corpus.pgn")
    assert (result["seen_positions"], result["corpus"]["unreadable_entries"]) == (1, 1)
    (tmp_path / "cut.gz").write_bytes(gzip.compress((ROOT / "assets/puzzles/masters.pgn").read_bytes())[:-99])
    (tmp_path / "notes.txt").write_text("Nothing about chess.")
    for name, cause in [("cut.gz", "cut short"), ("notes.txt", "holds no games"), ("absent", "there is nothing at")]:
        assert cause in plyglass("overlap", puzzle_run, "--corpus", tmp_path / name, ok=False)
