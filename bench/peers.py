"""What all peers have in common: a speed on a workload, and move probabilities for the error column."""

import sys
from collections.abc import Callable, Iterable
from typing import Protocol, TypeVar

from workload import MoveProbabilities, PuzzleWorkload

Setting = TypeVar("Setting")


class Peer(Protocol):
    # The settings that were chosen by timing, if there was a choice.
    notes: list[str]

    def measure_speed(self) -> float:
        """Returns puzzles a second."""

    def compute_move_probabilities(self, workloads: list[PuzzleWorkload]) -> list[MoveProbabilities]: ...


def choose_fastest(settings: Iterable[Setting], measure_speed: Callable[[Setting], float]) -> Setting:
    """Times each of `settings` once, unless there is only one."""
    candidates = list(settings)
    if len(candidates) == 1:
        return candidates[0]
    speeds = []
    for candidate in candidates:
        speeds.append(measure_speed(candidate))
        print(f"  peer trial {candidate}: {speeds[-1]:.3g}", file=sys.stderr, flush=True)
    return candidates[speeds.index(max(speeds))]
