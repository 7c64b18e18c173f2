"""The models that the benchmark runs, and how many puzzles each is timed on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import random_checkpoints
from cache import BENCH_DIRECTORY, ROOT, get_cached_directory, list_package_versions


@dataclass
class Model:
    name: str
    kind: Literal["causal", "reasoning", "classifier", "hrm", "board"]
    # Both counts are chosen so that a round takes a few seconds on two cores.
    cli_puzzle_count: int
    browser_puzzle_count: int
    # Absent for a bundled model.
    write_checkpoint: Callable[[Path], None] | None = None
    new_tokens: int = 20

    @cached_property
    def checkpoint(self) -> Path:
        if self.write_checkpoint is None:
            step_directories = (ROOT / "assets/models" / self.name).glob("step_*")
            return max(step_directories, key=lambda directory: int(directory.name.removeprefix("step_")))
        dependencies: list[Path | str] = [BENCH_DIRECTORY / "random_checkpoints.py", BENCH_DIRECTORY / "vocabulary.py"]
        dependencies += list_package_versions("torch", "transformers")
        return get_cached_directory(f"checkpoints/{self.name}", dependencies, self.write_checkpoint)


# Random weights rarely complete a move, so their samples are cut at about the length of a trained model's.
RANDOM_SAMPLE_TOKENS = 5
MODELS = {
    model.name: model
    for model in [
        Model("causal-20m", "causal", 60, 24, random_checkpoints.write_causal_20m, RANDOM_SAMPLE_TOKENS),
        Model("hrm-20m", "hrm", 24, 12, random_checkpoints.write_hrm_20m),
        Model("lan-causal", "causal", 500, 240),
        Model("lan-hrm", "hrm", 600, 300),
        Model("board-hrm", "board", 4000, 1600),
        Model("control-hrm", "board", 4000, 1600),
        Model("classifier-9m", "classifier", 240, 100, random_checkpoints.write_classifier_9m),
        Model("causal-135m", "causal", 10, 10, random_checkpoints.write_causal_135m, RANDOM_SAMPLE_TOKENS),
        Model("reasoning-20m", "reasoning", 20, 0, random_checkpoints.write_reasoning_20m, RANDOM_SAMPLE_TOKENS),
    ]
}
