"""Each kind of row: which Plyglass path is timed, against which peer, and on how many puzzles."""

import json
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from accuracy import compute_error, get_reference
from browser import open_browser
from browser_peer import BrowserPeer, get_graph_url
from llama_cpp_peer import SAMPLE_COUNT, LlamaCppPeer, install_llama_cpp
from models import Model
from native_peers import NativePeer, create_onnx_forward, create_pytorch_forward
from onnx_export import GraphFormat, get_graph
from peers import Peer, choose_fastest
from plyglass_runs import BrowserRunner, CliRunner, PlyglassRunner
from processes import BenchmarkError
from puzzles import write_puzzles
from table import Row
from transformers_peer import TransformersPeer
from workload import MoveProbabilities, PuzzleWorkload, Record, create_batch, create_workload

MAX_ERROR_PUZZLES = 200
# A larger error is a defect in one side, and not rounding.
MAX_ERROR = 0.3
TRACE_TOKENS = 1000
GPU_PUZZLE_COUNT = 1500
SOFTWARE_GPU_PUZZLE_COUNT = 8
GPU_BATCH_SIZES = [1, 4, 16, 64, 256]
CPU_GRAPH = GraphFormat("f32", "int8", "cpu")


@dataclass
class Context:
    """The settings of one row."""

    model: Model
    work_directory: Path
    puzzle_source: str
    puzzle_scale: float
    round_count: int
    thread_count: int
    llama_cpp_directory: Path | None

    def write_puzzles(self, count: int) -> Path:
        path = self.work_directory / f"{count}.jsonl"
        write_puzzles(self.puzzle_source, max(1, round(count * self.puzzle_scale)), path)
        return path

    def create_cli_runner(self, puzzle_count: int, *options: object, device: str = "cpu") -> CliRunner:
        puzzles = self.write_puzzles(puzzle_count)
        return CliRunner(self.model, puzzles, "--device", device, "--threads", self.thread_count, *options)

    def create_workloads(self, records: list[Record]) -> list[PuzzleWorkload]:
        return [create_workload(self.model, record) for record in records]


def measure_errors(context: Context, records: list[Record], peer: Peer) -> list[float]:
    records = records[:MAX_ERROR_PUZZLES]
    workloads = context.create_workloads(records)
    expected = get_reference(context.model, workloads)
    actual: list[MoveProbabilities] = [record["move_probabilities"] for record in records]
    errors = [compute_error(actual, expected), compute_error(peer.compute_move_probabilities(workloads), expected)]
    if not all(error <= MAX_ERROR for error in errors):
        raise BenchmarkError(f"a side disagrees with f32: Plyglass by {errors[0]:.1%}, the peer by {errors[1]:.1%}")
    return errors


def alternate_rounds(
    context: Context,
    title: str,
    runner: PlyglassRunner,
    create_peer: Callable[[list[Record]], Peer],
    error_runner: PlyglassRunner | None = None,
) -> Row:
    """Times the sides alternately. The peer is created from the records of Plyglass's first round.

    The errors are those of the timed runs, or of `error_runner`'s run if the timed ones have no move probabilities.
    """
    plyglass_speeds = [runner.measure_speed()]
    peer = create_peer(runner.result.records)
    if error_runner:
        error_runner.measure_speed()
    # This also warms up the peer.
    errors = measure_errors(context, (error_runner or runner).result.records, peer)
    peer_speeds = [peer.measure_speed()]
    for _ in range(context.round_count - 1):
        plyglass_speeds.append(runner.measure_speed())
        peer_speeds.append(peer.measure_speed())
    return Row(title, plyglass_speeds, peer_speeds, errors, runner.list_notes() + peer.notes)


def compare_with_onnx_runtime(context: Context) -> list[Row]:
    model = context.model
    forward = create_onnx_forward(get_graph(model.name, model.checkpoint, CPU_GRAPH))

    def create_peer(records: list[Record]) -> Peer:
        return NativePeer(forward, context.create_workloads(records), 1, context.thread_count)

    runner = context.create_cli_runner(model.cli_puzzle_count)
    return [alternate_rounds(context, "CLI: ONNX Runtime int8", runner, create_peer)]


def compare_with_pytorch(context: Context) -> list[Row]:
    def create_peer(records: list[Record]) -> Peer:
        forward = create_pytorch_forward(context.model.checkpoint, torch.bfloat16, thread_count=1)
        return NativePeer(forward, context.create_workloads(records), 1, context.thread_count)

    runner = context.create_cli_runner(context.model.cli_puzzle_count // 4)
    return [alternate_rounds(context, "CLI: PyTorch bf16", runner, create_peer)]


def select_prompts(records: list[Record], count: int) -> list[list[int]]:
    """Returns about `count` prompts at even quantiles of length, for a peer that is too slow to run them all."""
    prompts = sorted((record["prompt_token_ids"] for record in records), key=len)
    stride = max(1, len(prompts) // count)
    return prompts[stride // 2 :: stride]


def compare_with_published_method(context: Context) -> list[Row]:
    def create_peer(records: list[Record]) -> Peer:
        return TransformersPeer(context.model, select_prompts(records, 3), "cpu", context.thread_count)

    runner = context.create_cli_runner(context.model.cli_puzzle_count)
    return [alternate_rounds(context, "CLI: the published method", runner, create_peer)]


def compare_with_cuda(context: Context) -> list[Row]:
    if not torch.cuda.is_available():
        raise BenchmarkError("PyTorch finds no CUDA device")

    def create_peer(records: list[Record]) -> Peer:
        peer = TransformersPeer(context.model, select_prompts(records, 256), "cuda", context.thread_count)
        peer.batch_size = choose_fastest([4, 16, 64, 256], peer.measure_speed_in_batches)
        peer.notes = [f"peer in batches of {peer.batch_size} puzzles"]
        return peer

    runner = context.create_cli_runner(GPU_PUZZLE_COUNT, device="gpu")
    return [alternate_rounds(context, "CLI on a GPU: transformers' `generate` on CUDA", runner, create_peer)]


def compare_with_llama_cpp(context: Context) -> list[Row]:
    programs = context.llama_cpp_directory or install_llama_cpp()
    trace_tokens = max(1, round(TRACE_TOKENS * min(1, context.puzzle_scale)))

    def create_peer(records: list[Record]) -> Peer:
        if any(record["trace_tokens"] != [trace_tokens] * SAMPLE_COUNT for record in records):
            raise BenchmarkError(f"expected {SAMPLE_COUNT} samples of {trace_tokens} tokens for each puzzle")
        prompt_length = round(statistics.mean(record["prompt_tokens"] for record in records))
        return LlamaCppPeer(programs, context.model, prompt_length, trace_tokens, context.thread_count)

    # Each thread gets one puzzle, whatever the scale.
    puzzles = context.write_puzzles(round(context.thread_count / context.puzzle_scale))
    options = ["--device", "cpu", "--threads", context.thread_count, "--trace-tokens", trace_tokens]
    runner = CliRunner(context.model, puzzles, *options)
    # Only a model that answers at once has move probabilities, so the errors come from the same weights used that way.
    notation = context.work_directory / "notation.json"
    notation.write_text(json.dumps({"notation": "lan", "reasoning": False}))
    error_runner = context.create_cli_runner(context.model.cli_puzzle_count, "--with", notation)
    title = f"CLI, tokens a second in {SAMPLE_COUNT} samples of {trace_tokens:,}: llama.cpp Q8_0"
    row = alternate_rounds(context, title, runner, create_peer, error_runner)
    row.plyglass_values = [speed * SAMPLE_COUNT * trace_tokens for speed in row.plyglass_values]
    row.peer_values = [speed * SAMPLE_COUNT * trace_tokens for speed in row.peer_values]
    return [row]


def compare_in_browser(context: Context) -> list[Row]:
    model = context.model
    with open_browser() as browser:

        def create_peer(records: list[Record]) -> Peer:
            peer = BrowserPeer(browser, model, CPU_GRAPH, "cpu", context.thread_count)
            peer.load_workloads(context.create_workloads(records), batch_size=1)
            return peer

        puzzles = context.write_puzzles(model.browser_puzzle_count)
        runner = BrowserRunner(browser, model, puzzles, "cpu", context.thread_count)
        return [alternate_rounds(context, "Browser CPU: onnxruntime-web int8", runner, create_peer)]


def list_webgpu_formats(has_f16: bool) -> list[GraphFormat]:
    formats = [
        GraphFormat(float_type, quantization, "webgpu")
        for float_type in ("f32", "f16")
        for quantization in (None, "q8", "q8-dot")
    ]
    return [graph_format for graph_format in formats if has_f16 or graph_format.float_type == "f32"]


def compare_on_webgpu(context: Context) -> list[Row]:
    with open_browser() as browser:
        adapter = browser.call("describeAdapter")

        def create_peer(records: list[Record]) -> Peer:
            workloads = context.create_workloads(records)
            batch_sizes = sorted({min(size, len(workloads)) for size in GPU_BATCH_SIZES})

            def open_peer(graph_format: GraphFormat, batch_size: int) -> BrowserPeer:
                peer = BrowserPeer(browser, context.model, graph_format, "webgpu", worker_count=1)
                peer.load_workloads(workloads, batch_size)
                peer.notes = [f"peer in {graph_format.get_name()}, {batch_size} puzzles a batch"]
                return peer

            def measure_trial_speed(graph_format: GraphFormat, batch_size: int) -> float:
                """Returns 0 if the adapter cannot run this variant, such as a batch that exceeds its buffer limit."""
                try:
                    return open_peer(graph_format, batch_size).measure_speed()
                except BenchmarkError as error:
                    print(f"  {error}", file=sys.stderr)
                    return 0

            middle_size = batch_sizes[len(batch_sizes) // 2]
            formats = list_webgpu_formats(adapter["hasF16"])
            best_format = choose_fastest(formats, lambda candidate: measure_trial_speed(candidate, middle_size))
            return open_peer(best_format, choose_fastest(batch_sizes, partial(measure_trial_speed, best_format)))

        puzzles = context.write_puzzles(SOFTWARE_GPU_PUZZLE_COUNT if adapter["isSoftware"] else GPU_PUZZLE_COUNT)
        runner = BrowserRunner(browser, context.model, puzzles, "webgpu", max_worker_count=1)
        title = f"Browser WebGPU{', in software' if adapter['isSoftware'] else ''}: onnxruntime-web"
        return [alternate_rounds(context, title, runner, create_peer)]


def compare_worker_counts(context: Context) -> list[Row]:
    puzzles = context.write_puzzles(context.model.browser_puzzle_count)
    row = Row("Browser: two workers, to one", [], [])
    with open_browser() as browser:
        two_workers = BrowserRunner(browser, context.model, puzzles, "cpu", max_worker_count=2)
        one_worker = BrowserRunner(browser, context.model, puzzles, "cpu", max_worker_count=1)
        for _ in range(context.round_count):
            row.plyglass_values.append(two_workers.measure_speed())
            row.peer_values.append(one_worker.measure_speed())
    row.notes = two_workers.list_notes()
    return [row]


def compare_first_moves(context: Context) -> list[Row]:
    """Plyglass's side is the landing page with its default model, so `context.model` must have that model's shape."""
    runner = context.create_cli_runner(1)
    runner.measure_speed()
    batches_json = json.dumps([create_batch(context.create_workloads(runner.result.records[:1]))])
    graph_url = get_graph_url(context.model, CPU_GRAPH)
    rows = {
        "megabytes": Row("First move, gzipped MB: onnxruntime-web", [], [], is_lower_better=True),
        "seconds": Row("First move, seconds: onnxruntime-web", [], [], is_lower_better=True),
    }
    with open_browser() as browser:
        for _ in range(context.round_count):
            plyglass_result = browser.call("measurePlyglassFirstMove")
            peer_result = browser.call("measurePeerFirstMove", graphUrl=graph_url, batchesJson=batches_json)
            for unit, row in rows.items():
                row.plyglass_values.append(plyglass_result[unit])
                row.peer_values.append(peer_result[unit])
    return list(rows.values())
