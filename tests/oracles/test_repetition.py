"""Repetition avoidance, against the same rule written with python-chess."""

import chess
import chess.engine
from conftest import plyglass, summary, traces

VALUES = {chess.PAWN: 1, chess.KNIGHT: 3, chess.BISHOP: 3, chess.ROOK: 5, chess.QUEEN: 9, chess.KING: 0}
LIMIT = chess.engine.Limit(time=1)
# White leads by a rook, and the locked pawns make the model shuffle it.
OPENING = "6k1/8/1p1p1p1p/pPpPpPpP/P1P1P1P1/8/8/R5K1 w - - 0 1"


def is_repetition(board, move):
    board.push(move)
    result = board.is_repetition(2) or board.can_claim_threefold_repetition()
    board.pop()
    return result


def choose_expected_move(board, ranked_moves):
    lead = sum(
        VALUES[piece.piece_type] * (1 if piece.color == board.turn else -1) for piece in board.piece_map().values()
    )
    new_moves = [move for move in ranked_moves if not is_repetition(board, move)]
    return new_moves[0] if lead >= 2 and new_moves else ranked_moves[0]


def test_a_match_and_the_uci_option_replace_exactly_the_repetitions(tmp_path):
    (tmp_path / "openings.txt").write_text(OPENING)
    run = tmp_path / "run"
    options = ["--random", "--openings", tmp_path / "openings.txt", "--helper", "off", "--max-plies", 40]
    output = plyglass("match", *options, "--precision", "int8", "--avoid-repetition", "--out", run)
    replaced_count = 0
    with chess.engine.SimpleEngine.popen_uci(["plyglass", "uci", "--precision", "int8"]) as engine:
        for record in traces(run):
            board = chess.Board(OPENING)
            for text, note in zip(record["game"]["moves"].split(), record["notes"], strict=True):
                if note["by_model"]:
                    ranked_moves = [line["pv"][0] for line in engine.analyse(board, LIMIT, multipv=256)]
                    expected = choose_expected_move(board, ranked_moves)
                    assert text == expected.uci()
                    assert note.get("avoided_repetition", False) == (expected != ranked_moves[0])
                    assert engine.play(board, LIMIT, options={"AvoidRepetition": True}).move == expected
                    replaced_count += expected != ranked_moves[0]
                board.push_uci(text)
    assert summary(run)["avoided_repetitions"] == replaced_count > 0
    pgn = (run / "games.pgn").read_text()
    assert "Avoid repetition: on" in pgn
    assert pgn.count("played instead of a repetition") == replaced_count
    assert plyglass("verify", output.split()[-1]).startswith("Identical")


def test_the_option_is_refused_for_an_engine():
    error = plyglass("match", "--model-engine", "plyglass uci", "--random", "--avoid-repetition", ok=False)
    assert "needs move probabilities" in error
