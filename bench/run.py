"""Times Plyglass and its peers alternately, checks that both agree with f32, and prints the ratios as Markdown.

Rows go to standard output as they finish, and progress to standard error. Generated models, exported graphs and f32
references are cached in `bench` under the target directory.
"""

import argparse
import logging
import os
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import comparisons
import torch
import transformers
from models import MODELS
from processes import BenchmarkError
from table import HEADER, Row, format_row


@dataclass
class RowKind:
    compare: Callable[[comparisons.Context], list[Row]]
    default_models: list[str]
    supported_models: list[str]


DIRECT_MODELS = [name for name, model in MODELS.items() if model.kind != "reasoning"]
CAUSAL_MODELS = [name for name, model in MODELS.items() if model.kind == "causal"]
# `board-hrm` has the shape of `control-hrm`, apart from its embeddings.
MAIN_MODELS = [name for name in DIRECT_MODELS if name != "board-hrm"]
CUDA_MODELS = ["causal-20m", "lan-causal"] if torch.cuda.is_available() else []
ROW_KINDS = {
    "cli": RowKind(comparisons.compare_with_onnx_runtime, MAIN_MODELS, DIRECT_MODELS),
    "browser": RowKind(comparisons.compare_in_browser, MAIN_MODELS, DIRECT_MODELS),
    "generation": RowKind(comparisons.compare_with_llama_cpp, ["reasoning-20m"], ["reasoning-20m"]),
    "webgpu": RowKind(comparisons.compare_on_webgpu, ["control-hrm"], DIRECT_MODELS),
    "cuda": RowKind(comparisons.compare_with_cuda, CUDA_MODELS, CAUSAL_MODELS),
    "pytorch": RowKind(comparisons.compare_with_pytorch, ["lan-causal"], DIRECT_MODELS),
    "published": RowKind(comparisons.compare_with_published_method, ["lan-causal"], CAUSAL_MODELS),
    "workers": RowKind(comparisons.compare_worker_counts, [], DIRECT_MODELS),
    "first-move": RowKind(comparisons.compare_first_moves, ["control-hrm"], ["control-hrm"]),
}


def select_rows(kind_names: list[str] | None, model_names: list[str] | None) -> list[tuple[str, str]]:
    """Returns pairs of a row kind and a model. One list filters the default table, and both give every pair."""
    if kind_names and model_names:
        return [
            (kind, model) for kind in kind_names for model in model_names if model in ROW_KINDS[kind].supported_models
        ]
    default_rows = [(kind, model) for kind in kind_names or ROW_KINDS for model in ROW_KINDS[kind].default_models]
    return [(kind, model) for kind, model in default_rows if model in (model_names or MODELS)]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cargo xtask bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=ROW_KINDS, help="keep these kinds of row")
    parser.add_argument(
        "--models", nargs="+", choices=MODELS, help="keep these models; with --only, also outside the default table"
    )
    parser.add_argument("--rounds", type=int, default=5, help="default: 5")
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="default: every core")
    parser.add_argument("--puzzles", default="mined", help="puzzles with their games; default: mined")
    parser.add_argument("--scale", type=float, default=1, help="multiplies each row's puzzle count")
    parser.add_argument(
        "--llama-cpp", type=Path, metavar="DIRECTORY", help="llama.cpp's programs; default: conda-forge's build"
    )
    arguments = parser.parse_args()
    if min(arguments.rounds, arguments.threads, arguments.scale) <= 0:
        parser.error("--rounds, --threads and --scale must be positive")
    arguments.rows = select_rows(arguments.only, arguments.models)
    if not arguments.rows:
        parser.error("no row is selected: a row outside the default table needs both --only and --models")
    return arguments


def measure_rows(kind_name: str, model_name: str, arguments: argparse.Namespace) -> list[Row]:
    with tempfile.TemporaryDirectory() as work_directory:
        context = comparisons.Context(
            model=MODELS[model_name],
            work_directory=Path(work_directory),
            puzzle_source=arguments.puzzles,
            puzzle_scale=arguments.scale,
            round_count=arguments.rounds,
            thread_count=arguments.threads,
            llama_cpp_directory=arguments.llama_cpp,
        )
        return ROW_KINDS[kind_name].compare(context)


def main() -> None:
    arguments = parse_arguments()
    transformers.logging.disable_progress_bar()
    logging.disable(logging.WARNING)
    print(HEADER, flush=True)
    failure_count = 0
    for kind_name, model_name in arguments.rows:
        start_time = time.perf_counter()
        try:
            for row in measure_rows(kind_name, model_name, arguments):
                print(format_row(row, model_name), flush=True)
        except BenchmarkError as error:
            print(f"error: {error}", file=sys.stderr)
            failure_count += 1
        print(f"{kind_name} {model_name} took {time.perf_counter() - start_time:.0f} s", file=sys.stderr, flush=True)
    if failure_count:
        sys.exit(f"{failure_count} of {len(arguments.rows)} rows failed")


if __name__ == "__main__":
    main()
