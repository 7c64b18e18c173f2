"""Plyglass as a UCI engine and as an engine's client, against python-chess."""

import subprocess
import sys

import chess
import chess.engine
import pytest
from conftest import plyglass, rows

LIMIT = chess.engine.Limit(time=1)
MEASURE_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // (1024 if sys.platform == "darwin" else 1))
"""


def request_output(commands):
    command = ["plyglass", "uci", "--model", "lan-causal"]
    return subprocess.run(command, input=commands, capture_output=True, text=True, check=True).stdout.splitlines()


def play_moves(moves):
    board = chess.Board()
    for move in moves.split():
        board.push_uci(move)
    return board


def list_probabilities(output):
    return [line for line in output if "has probability" in line]


def test_a_history_model_answers_any_fen_with_a_legal_move():
    with chess.engine.SimpleEngine.popen_uci(["plyglass", "uci", "--model", "lan-causal"]) as engine:
        for puzzle in rows(plyglass("puzzles", "lichess", "--limit", 5)):
            board = chess.Board(puzzle["fen"])
            assert engine.play(board, LIMIT).move in board.legal_moves


def test_a_history_model_reads_an_opening_fen_as_its_moves():
    moves = "e2e4 d7d5 e4d5 d8d5"
    [expected] = list_probabilities(request_output(f"position startpos moves {moves}\ngo\n"))
    assert list_probabilities(request_output(f"position fen {play_moves(moves).fen()}\ngo\n")) == [expected]


def test_a_fen_that_continues_the_previous_position_keeps_its_history():
    previous = "g1f3 g8f6 f3g1 f6g8"
    moves = f"{previous} e2e4 e7e5"
    [expected] = list_probabilities(request_output(f"position startpos moves {moves}\ngo\n"))
    commands = f"position startpos moves {previous}\nposition fen {play_moves(moves).fen()}\ngo\n"
    assert list_probabilities(request_output(commands)) == [expected]


def test_a_mate_score_comes_with_its_whole_line():
    with chess.engine.SimpleEngine.popen_uci(["plyglass", "uci"]) as engine:
        engine.configure({"MateHelper": True})
        for theme in ("mateIn1", "mateIn2"):
            for puzzle in rows(plyglass("puzzles", "lichess", "--theme", theme, "--limit", 10)):
                board = chess.Board(puzzle["fen"])
                info = engine.analyse(board, LIMIT)
                assert len(info["pv"]) == 2 * info["score"].relative.mate() - 1
                for move in info["pv"]:
                    board.push(move)
                assert board.is_checkmate()


@pytest.mark.parametrize(
    ("text", "expected"), [("x" * 4096, "line over the limit of 64 KB"), ("x" * 4096 + "\n", "no uciok")], ids=len
)
def test_endless_engine_output_takes_bounded_memory(text, expected, tmp_path):
    (tmp_path / "engine.py").write_text(f"import sys\nwhile True: sys.stdout.write({text!r} * 256)\n")
    command = ["plyglass", "match", "--engine", f"{sys.executable} {tmp_path / 'engine.py'}", "--timeout", "2"]
    # A child's peak memory starts at its parent's, so a small process starts the command and measures it.
    result = subprocess.run([sys.executable, "-c", MEASURE_MEMORY, *command], capture_output=True, text=True)
    assert expected in result.stderr and int(result.stdout) < 150_000
