"""Board probes, against transformers' states, python-chess's boards and scikit-learn's logistic regression."""

import json

import chess.pgn
import numpy as np
import pytest
import torch
from conftest import ROOT, plyglass
from safetensors.numpy import load_file
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from transformers import AutoModelForCausalLM

CLASSES = ".PNBRQKpnbrqk"
STAGE = 3


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    directory = tmp_path_factory.mktemp("probe")
    files = ["--out", directory / "probe.safetensors", "--states", directory / "states.safetensors"]
    summary = json.loads(plyglass("probe", "--model", "three-token", "--limit", 100, "--json", *files))
    return summary, load_file(directory / "probe.safetensors"), load_file(directory / "states.safetensors")


def select_examples(states, split, parity):
    is_selected = states[f"{split}.plies"] % 2 == parity
    return states[f"{split}.hidden_states.{STAGE}"][is_selected], states[f"{split}.labels"][is_selected]


def test_the_first_game_is_held_out_with_its_own_states_and_boards(fitted):
    _, _, states = fitted
    checkpoint = ROOT / "assets/models/three-token/step_6400"
    vocabulary = json.loads((checkpoint / "vocab.json").read_text())
    with (ROOT / "assets/puzzles/masters.pgn").open() as file:
        moves = list(chess.pgn.read_game(file).mainline_moves())[:30]
    board = chess.Board()
    names = ["<bos>"]
    for move, labels in zip(moves, states["held_out.labels"], strict=False):
        board.push(move)
        names += [move.uci()[:2], move.uci()[2:4], move.uci()[4:] or "-"]
        assert [CLASSES[label] for label in labels] == [str(board.piece_at(square) or ".") for square in range(64)]
    model = AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32).requires_grad_(False)
    outputs = model(torch.tensor([[vocabulary[name] for name in names]]), output_hidden_states=True)
    expected = outputs.hidden_states[STAGE][0, 3::3]
    np.testing.assert_allclose(states[f"held_out.hidden_states.{STAGE}"][: len(moves)], expected, atol=1e-3, rtol=1e-4)


def test_the_reported_accuracy_is_that_of_the_saved_weights(fitted):
    summary, probe, states = fitted
    is_correct = []
    for parity, weights in enumerate(probe[f"weights.{STAGE}"].astype(np.float32)):
        features, labels = select_examples(states, "held_out", parity)
        logits = np.einsum("nd,scd->nsc", features, weights[..., :-1]) + weights[..., -1]
        is_correct.append(logits.argmax(-1) == labels)
    stage = summary["stages"][STAGE]
    assert stage["trained"]["all_squares"]["value"] == pytest.approx(np.concatenate(is_correct).mean(), abs=1e-4)
    assert stage["trained"]["all_squares"]["value"] > summary["baseline"]["all_squares"]["value"]


def test_accuracy_is_within_a_point_of_scikit_learns(fitted):
    _, probe, states = fitted
    features, labels = select_examples(states, "training", 0)
    held_out_features, held_out_labels = select_examples(states, "held_out", 0)
    scaler = StandardScaler().fit(features)
    differences = []
    for square in range(0, 64, 3):
        regression = LogisticRegression(max_iter=1000).fit(scaler.transform(features), labels[:, square])
        expected = regression.score(scaler.transform(held_out_features), held_out_labels[:, square])
        weights = probe[f"weights.{STAGE}"][0, square].astype(np.float32)
        predicted = (held_out_features @ weights[:, :-1].T + weights[:, -1]).argmax(-1)
        differences.append((predicted == held_out_labels[:, square]).mean() - expected)
    assert abs(np.mean(differences)) < 0.01


def test_a_board_model_and_too_few_games_are_refused():
    assert "nothing to probe" in plyglass("probe", "--model", "control-hrm-2", ok=False)
    assert "at least 20 games" in plyglass("probe", "--limit", 5, ok=False)
