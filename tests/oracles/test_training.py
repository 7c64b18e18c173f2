"""Labels and batches against python-chess, and the board-control network against PyTorch."""

import array
import importlib
import json
import subprocess
import tomllib

import chess
import pytest
import torch
from conftest import ROOT, needs, plyglass, rows, traces

RECIPE = (ROOT / "assets/recipes/control-hrm.toml").read_text().replace("12288", "256")
PUZZLE = "PuzzleId,FEN,Moves\na,5k2/p4ppp/8/2n5/8/1B6/8/1R2R1K1 b - - 0 1,a7a6 b3f7"
POSITION = "5k2/5ppp/p7/2n5/8/1B6/8/1R2R1K1 w - - 0 2"


def compute_control(board, side, square):
    kinds = sorted(board.piece_type_at(attacker) for attacker in board.attackers(side, square))
    first, last = [(1, 3), (4, 6), (7, 9), (10, 12), (13, 14), (15, 15)][kinds[0] - 1] if kinds else (1, 0)
    return min(first + len(kinds) - 1, last)


def encode_board(board):
    """For a position with no castling rights and no en passant square."""
    board = board if board.turn else board.mirror()
    pieces = [".PNBRQKCpnbrqk".index(str(board.piece_at(square) or ".")) for square in chess.SQUARES]
    return [
        piece + 16 * compute_control(board, chess.WHITE, square) + 256 * compute_control(board, chess.BLACK, square)
        for square, piece in enumerate(pieces)
    ]


@pytest.fixture
def inputs(tmp_path):
    (tmp_path / "recipe.toml").write_text(RECIPE.replace("puzzle_share = 0.9", "puzzle_share = 1.0"))
    (tmp_path / "puzzle.csv").write_text(PUZZLE)
    return [tmp_path / "recipe.toml", "--puzzles", tmp_path / "puzzle.csv"]


@pytest.fixture
def reference(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    monkeypatch.setattr(torch, "compile", lambda function, **_: function)
    return importlib.import_module("training")


def test_batches_hold_a_position_and_its_mirror_image(inputs):
    words = array.array("I", subprocess.check_output(["plyglass", "batches", *inputs, "--steps", "3"])).tolist()
    actual = set()
    for batch in (words[start : start + 263] for start in range(0, len(words), 263)):
        assert batch[:3] == [64, 256, 4]
        actual |= {(*batch[3 + 64 * index :][:64], batch[259 + index]) for index in range(4)}
    board = chess.Board(POSITION)
    image = board.transform(chess.flip_horizontal)
    assert actual == {
        (*encode_board(board), chess.B3 * 64 + chess.F7),
        (*encode_board(image), chess.G3 * 64 + chess.C7),
    }


def test_a_trained_control_model_computes_what_pytorch_does(inputs, device, reference, tmp_path):
    plyglass("train", *inputs, "--steps", 3, "--checkpoints", 1, "--device", "cpu", "--out", tmp_path / "out")
    options = ["--puzzles", "lichess", "--limit", 3, "--precision", "f32", "--device", device]
    plyglass("eval", "--model", tmp_path / "out/step_3", *options, "--out", tmp_path / "run")
    trainer = reference.Trainer(tomllib.loads(RECIPE), tmp_path / "out/step_3", "cpu")
    for record in traces(tmp_path / "run"):
        move, flip = chess.Move.from_uci(record["target_uci"]), 0 if chess.Board(record["fen"]).turn else 56
        label = torch.tensor([(move.from_square ^ flip) * 64 + (move.to_square ^ flip)])
        loss = trainer.compute_loss(torch.tensor([record["prompt_token_ids"]]), label)
        assert record["target_probability"] == pytest.approx((-loss).exp().item(), rel=1e-3)
    assert json.loads((tmp_path / "out/step_3/config.json").read_text())["notation"] == "board-control"


def test_training_starts_from_a_checkpoint_and_scores_it_as_pytorch_does(inputs, reference, tmp_path):
    recipe = inputs[0].read_text().replace("mirror = true", "").replace("muon = 0.005", "muon = 0.0\ngreed = 0.5")
    inputs[0].write_text(recipe.replace("adam = 0.002", "adam = 0.0"))
    command = ["train", *inputs, "--steps", 1, "--checkpoints", 1, "--device", "cpu", "--out", tmp_path / "out"]
    assert "config.json is not the recipe's" in plyglass(*command, "--from", "board-hrm", ok=False)
    assert not (tmp_path / "out").exists()
    plyglass(*command, "--from", "control-hrm/step_796")
    assert "another recipe, start" in plyglass(*command, "--from", "control-hrm", ok=False)
    start = ROOT / "assets/models/control-hrm/step_796"
    assert (tmp_path / "out/step_1/model.safetensors").read_bytes() == (start / "model.safetensors").read_bytes()
    tokens = torch.tensor([encode_board(chess.Board(POSITION))])
    trainer = reference.Trainer(tomllib.loads(recipe), start, "cpu")
    loss = trainer.compute_loss(tokens, torch.tensor([chess.B3 * 64 + chess.F7]))
    assert rows((tmp_path / "out/log.jsonl").read_text())[0]["training_loss"] == pytest.approx(loss.item(), rel=1e-3)


@needs("stockfish")
def test_labels_are_legal_find_mates_and_ignore_the_thread_count(tmp_path):
    for threads in (1, 3):
        starts = ["--puzzles", ROOT / "assets/puzzles/lichess.csv"]
        plyglass("label", *starts, "--count", 300, "--threads", threads, "--out", tmp_path / str(threads))
    labels = rows((tmp_path / "1").read_text())
    assert len(labels) == 300 and labels == rows((tmp_path / "3").read_text())
    for label in labels:
        board = chess.Board(label["fen"])
        mates = [move.uci() for move in board.legal_moves if board.san(move).endswith("#")]
        assert label["solution"] in (mates or [move.uci() for move in board.legal_moves])
