"""`plyglass eval`, for a checkpoint or a model in memory."""

from __future__ import annotations

import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypedDict, Unpack

from plyglass._command import StrPath, run_command

if TYPE_CHECKING:
    import pandas as pd

Paths = StrPath | list[str] | list[Path]


class Saveable(Protocol):
    """A transformers model or tokenizer."""

    def save_pretrained(self, save_directory: str, /) -> object: ...


class EvaluationOptions(TypedDict, total=False):
    """The flags of `plyglass eval`. The defaults are the published protocol."""

    puzzles: Paths
    games: Paths
    limit: int
    sample_seed: int
    min_rating: int
    max_rating: int
    theme: str
    first_move: Literal["solver", "opponent"]
    samples: int
    temperature: float
    seed: int
    new_tokens: int
    trace_tokens: int
    max_prompt_tokens: int
    top_k: int
    top_p: float
    segments: int
    legal_decoding: bool
    full_generation: bool
    precision: Literal["auto", "f32", "int8", "int4"]
    device: Literal["auto", "cpu", "gpu"]
    threads: int
    shard: str
    site: str


class Evaluation(NamedTuple):
    """The result of `evaluate`."""

    summary: dict[str, Any]
    """The run's `summary.json`, with its link as `link`."""
    traces: pd.DataFrame
    """The run's `traces.jsonl`, with a row for each puzzle or game."""


def read_traces(run_directory: Path) -> pd.DataFrame:
    # Importing pandas takes longer than a small evaluation, and the Trainer callback does not need it.
    import pandas as pd

    with (run_directory / "traces.jsonl").open(encoding="utf-8") as lines:
        return pd.DataFrame([json.loads(line) for line in lines])


def evaluate(
    model: StrPath | Saveable,
    *,
    tokenizer: Saveable | None = None,
    with_files: Paths | None = None,
    out: StrPath | None = None,
    **options: Unpack[EvaluationOptions],
) -> Evaluation:
    """Evaluate `model`, and return the summary and the traces.

    Args:
        model: A checkpoint's path, a Hub id, a bundled name, or a transformers model in memory.
        tokenizer: The tokenizer of a model in memory.
        with_files: Notation, config or vocabulary files to use with the model, as `--with` takes them.
        out: A run directory to keep. The same call resumes an interrupted run.
        options: Other flags of `plyglass eval`.

    Raises:
        PlyglassError: An input cannot be used. The message names the cause.
    """
    with TemporaryDirectory(prefix="plyglass-") as temporary_directory:
        if isinstance(model, str | os.PathLike):
            if tokenizer is not None:
                raise TypeError("tokenizer is for a model in memory: give a checkpoint's tokenizer file in with_files")
            checkpoint = model
        else:
            checkpoint = os.path.join(temporary_directory, type(model).__name__)
            model.save_pretrained(checkpoint)
            if tokenizer is not None:
                tokenizer.save_pretrained(checkpoint)
        run_directory = Path(temporary_directory, "run") if out is None else Path(out)
        summary = run_command("eval", model=checkpoint, out=run_directory, **{"with": with_files}, **options)
        return Evaluation(summary, read_traces(run_directory))
