"""Matches and the UCI bridge, against python-chess and real engines."""

import os
import subprocess
import sys

import chess
import chess.engine
import chess.pgn
import pytest
from conftest import ROOT, needs, plyglass, rows, summary, traces

GAMES = int(os.environ.get("PLYGLASS_ENDING_GAMES", 40))
FAULTY = """
import sys, time
for line in sys.stdin:
    word = line.split()[0]
    if word == "go":
        {fault}
    print({{"uci": "uciok", "isready": "readyok"}}.get(word, ""), flush=True)
"""
FIRST_MOVER = """
import sys, chess
for line in sys.stdin:
    word, *rest = line.split()
    if word == "position":
        board = chess.Board()
        for move in rest[2:]:
            board.push_uci(move)
    replies = {"uci": "uciok", "isready": "readyok"}
    print(f"bestmove {next(iter(board.legal_moves))}" if word == "go" else replies.get(word, ""), flush=True)
"""


def test_games_end_just_when_python_chess_says(tmp_path):
    model, seed = ROOT / "tests/stored/1/tiny.plyglass", os.environ.get("PLYGLASS_ENDING_SEED", 1)
    options = ["--games", GAMES, "--helper", "off", "--max-plies", 2000, "--seed", seed]
    plyglass("match", "--model", model, "--random", *options, "--out", tmp_path)
    for record in traces(tmp_path):
        board = chess.Board()
        for move in record["game"]["moves"].split():
            assert board.outcome(claim_draw=board.halfmove_clock > 2) is None
            board.push_uci(move)
        assert board.outcome(claim_draw=True).termination.name.lower() == record["ending"]
    assert len({record["ending"] for record in traces(tmp_path)}) > 2


def test_the_preset_runs_against_the_real_sunfish(tmp_path):
    link = plyglass("match", "--games", 2, "--out", tmp_path)
    figures = summary(tmp_path)
    assert (figures["completed_games"], figures["opponent_requested_nodes"]) == (2, 1000)
    assert figures["opponent_reported_nodes"][1] >= 1000
    with (tmp_path / "games.pgn").open() as file:
        for record in traces(tmp_path):
            assert [move.uci() for move in chess.pgn.read_game(file).mainline_moves()] == record["game"][
                "moves"
            ].split()
    assert plyglass("verify", link.strip(), "--engine", "sunfish-uci").startswith("Identical")


@needs("stockfish")
def test_sprt_stops_a_lopsided_match_early(tmp_path):
    engine = ["--model-engine", "stockfish", "--model-go", "depth 3", "--model-option", "Hash=1"]
    plyglass("match", *engine, "--random", "--games", 200, "--sprt", 0, 200, "--out", tmp_path)
    assert summary(tmp_path)["sprt"]["accepted"] == 200 and summary(tmp_path)["completed_games"] < 40


@pytest.mark.parametrize(
    ("fault", "counted"),
    [("sys.exit()", "failed_games"), ("print('bestmove a1a8')", "failed_games"), ("time.sleep(60)", "timeout_games")],
)
def test_a_faulty_engine_fails_its_games_outside_the_score(fault, counted, tmp_path):
    (tmp_path / "engine.py").write_text(FAULTY.format(fault=fault))
    command = f"{sys.executable} {tmp_path / 'engine.py'}"
    match = ["match", "--engine", command, "--games", 2, "--timeout", 2, "--out", tmp_path / "run"]
    assert "2 of the games failed" in plyglass(*match, ok=False)
    figures = summary(tmp_path / "run")
    assert (figures[counted], figures["score"], figures["complete"]) == (2, None, False)

    (tmp_path / "engine.py").write_text(FIRST_MOVER)
    assert "#/match-result/" in plyglass(*match)
    figures = summary(tmp_path / "run")
    assert (figures["completed_games"], figures["replayed_games"], figures["complete"]) == (2, 2, True)


def test_transposed_openings_count_as_one(tmp_path):
    openings = ROOT / "tests/inputs/transposed-openings.txt"
    plyglass("match", "--opponent", "board-hrm", "--openings", openings, "--games", 12, "--out", tmp_path)
    endings = set()
    for record in traces(tmp_path):
        board = chess.Board()
        for move in record["game"]["moves"].split():
            board.push_uci(move)
        endings.add((record["model_is_white"], board.epd()))
    assert summary(tmp_path)["distinct_games"] == len(endings) == 2
    assert summary(tmp_path)["score"]["high"] - summary(tmp_path)["score"]["low"] > 0.7


def test_python_chess_drives_the_bridge_and_its_helper_finds_known_mates():
    mates = [
        row
        for theme in ("mateIn1", "mateIn2")
        for row in rows(plyglass("puzzles", "lichess", "--theme", theme, "--limit", 60))
    ]
    with chess.engine.SimpleEngine.popen_uci(["plyglass", "uci"]) as engine:
        assert len(engine.analyse(chess.Board(), chess.engine.Limit(white_clock=1, black_clock=1), multipv=3)) == 3
        with engine.analysis(chess.Board()) as endless:
            assert endless.get()["pv"][0] in chess.Board().legal_moves
        engine.configure({"MateHelper": True})
        for puzzle in mates:
            board = chess.Board(puzzle["fen"])
            answer = engine.play(board, chess.engine.Limit(time=1), info=chess.engine.INFO_SCORE)
            board.push(answer.move)
            assert answer.info["score"].relative.is_mate()
            assert board.is_checkmate() or answer.move.uci() in puzzle["accepted"]


def test_the_bridge_survives_bad_commands():
    lines = (
        b"\xff\nposition startpos moves e2e5\ngo\nsetoption name No value 1\nnonsense isready\nposition startpos\ngo\n"
    )
    said = (
        subprocess.run(["plyglass", "uci"], input=lines, capture_output=True, check=True).stdout.decode().splitlines()
    )
    moves = [line.split()[1] for line in said if line.startswith("bestmove")]
    assert "readyok" in said and moves[0] == "0000" and chess.Move.from_uci(moves[1]) in chess.Board().legal_moves


@needs("stockfish")
def test_a_mined_puzzle_has_one_winning_move(tmp_path):
    games = [chess.Board() for _ in range(30)]
    for board, puzzle in zip(games, rows((ROOT / "assets/puzzles/mined.jsonl").read_text()), strict=False):
        for move in f"{puzzle['game']['moves']} {puzzle['solution'].split()[0]}".split():
            board.push_uci(move)
    (tmp_path / "games.pgn").write_text("\n\n".join(str(chess.pgn.Game.from_board(board)) for board in games))
    plyglass("mine", tmp_path / "games.pgn", "--count", 3, "--rated", 100, "--nodes", 50_000, "--out", tmp_path / "out")
    puzzles = rows((tmp_path / "out").read_text())
    assert len(puzzles) == 3
    with chess.engine.SimpleEngine.popen_uci("stockfish") as engine:
        for puzzle in puzzles:
            best, second = engine.analyse(chess.Board(puzzle["fen"]), chess.engine.Limit(nodes=100_000), multipv=2)
            assert [best["pv"][0].uci()] == puzzle["accepted"] and puzzle["rating_is_estimate"]
            assert best["score"].relative > chess.engine.Cp(200) > second["score"].relative
