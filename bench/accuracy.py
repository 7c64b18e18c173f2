"""The error column: the distance of a side's move probabilities from those of PyTorch in f32."""

import json
import os
from pathlib import Path

import torch
from cache import BENCH_DIRECTORY, get_cached_directory, list_package_versions
from models import Model
from native_peers import compute_move_probabilities, create_pytorch_forward
from workload import MoveProbabilities, PuzzleWorkload

REFERENCE_FILE = "probabilities.json"


def get_reference(model: Model, workloads: list[PuzzleWorkload]) -> list[MoveProbabilities]:
    def write_reference(directory: Path) -> None:
        thread_count = torch.get_num_threads()
        forward = create_pytorch_forward(model.checkpoint, torch.float32, os.cpu_count() or 1)
        (directory / REFERENCE_FILE).write_text(json.dumps(compute_move_probabilities(forward, workloads)))
        torch.set_num_threads(thread_count)

    # Samples change the later passes and the ranks, but not the probabilities.
    queries = [
        ([token.id for token in workload.passes[0]], sorted(workload.move_paths.items())) for workload in workloads
    ]
    dependencies: list[Path | str] = [model.checkpoint, json.dumps(queries), *list_package_versions("torch")]
    dependencies += [BENCH_DIRECTORY / name for name in ("networks.py", "native_peers.py", "workload.py")]
    directory = get_cached_directory(f"references/{model.name}-{len(workloads)}", dependencies, write_reference)
    return list(json.loads((directory / REFERENCE_FILE).read_text()))


def compute_error(actual: list[MoveProbabilities], expected: list[MoveProbabilities]) -> float:
    """Returns the sum of `|actual - expected|` over every legal move of every puzzle, over the sum of `expected`."""
    difference = sum(
        abs(actual_moves[move] - probability)
        for actual_moves, expected_moves in zip(actual, expected, strict=True)
        for move, probability in expected_moves.items()
    )
    return difference / sum(sum(moves.values()) for moves in expected)
