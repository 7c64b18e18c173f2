"""Replays a workload on ONNX Runtime or PyTorch, with a batch on each thread."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from networks import load_network
from workload import MoveProbabilities, PassInputs, PuzzleWorkload, create_batch, group_by_length

Array = Any
# Takes a pass's inputs and the KV cache, which is None in a first pass. Returns the logits and the extended cache.
Forward = Callable[[dict[str, Array], list[Array] | None], list[Array]]


def convert_inputs(inputs: PassInputs) -> dict[str, Array]:
    return {name: np.array(rows, np.int32) for name, rows in inputs.items()}


def create_onnx_forward(graph: Path) -> Forward:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options)
    cache_shapes = {value.name: value.shape for value in session.get_inputs() if value.name.startswith("cache_")}
    input_names = [value.name for value in session.get_inputs() if value.name not in cache_shapes]

    def forward(inputs: dict[str, Array], cache: list[Array] | None) -> list[Array]:
        if cache is None:
            batch_size = len(inputs["tokens"])
            cache = [np.zeros((batch_size, shape[1], 0, shape[3]), np.float32) for shape in cache_shapes.values()]
        feeds = {name: inputs[name] for name in input_names} | dict(zip(cache_shapes, cache, strict=True))
        return list(session.run(None, feeds))

    return forward


def create_pytorch_forward(checkpoint: Path, dtype: Any, thread_count: int) -> Forward:
    torch.set_num_threads(thread_count)
    network = load_network(checkpoint).to(dtype)

    def forward(inputs: dict[str, Array], cache: list[Array] | None) -> list[Array]:
        if cache is None:
            batch_size = len(inputs["tokens"])
            cache = [
                torch.zeros(batch_size, heads, 0, size, dtype=dtype) for heads, size in network.list_cache_shapes()
            ]
        with torch.inference_mode():
            return list(network(*map(torch.from_numpy, inputs.values()), *cache))

    return forward


def compute_move_probabilities(
    forward: Forward, workloads: list[PuzzleWorkload], batch_size: int = 1
) -> list[MoveProbabilities]:
    probabilities: list[MoveProbabilities] = [{} for _ in workloads]
    for indices in group_by_length(workloads, batch_size):
        first_pass = create_batch([workloads[index] for index in indices])[0]
        batch_logits = torch.as_tensor(forward(convert_inputs(first_pass), None)[0])
        for index, logits in zip(indices, batch_logits, strict=True):
            rows, tokens = torch.tensor(workloads[index].list_logit_coordinates()).T
            log_probabilities = logits.double().log_softmax(-1)[rows, tokens].tolist()
            probabilities[index] = workloads[index].compute_move_probabilities(log_probabilities)
    return probabilities


class NativePeer:
    def __init__(self, forward: Forward, workloads: list[PuzzleWorkload], batch_size: int, thread_count: int) -> None:
        self.forward = forward
        self.puzzle_count = len(workloads)
        self.batch_size = batch_size
        self.thread_count = thread_count
        self.notes = [f"peer in batches of {batch_size}"] if batch_size > 1 else []
        self.batches = [
            [convert_inputs(inputs) for inputs in create_batch([workloads[index] for index in indices])]
            for indices in group_by_length(workloads, batch_size)
        ]
        # The longest batches make the allocator reach its final size before anything is timed.
        self.time_batches(self.batches[:thread_count])

    def run_batch(self, batch: list[dict[str, Array]]) -> None:
        cache = None
        for inputs in batch:
            cache = self.forward(inputs, cache)[1:]

    def time_batches(self, batches: list[list[dict[str, Array]]]) -> float:
        start_time = time.perf_counter()
        with ThreadPoolExecutor(self.thread_count) as pool:
            list(pool.map(self.run_batch, batches))
        return time.perf_counter() - start_time

    def measure_speed(self) -> float:
        return self.puzzle_count / self.time_batches(self.batches)

    def compute_move_probabilities(self, workloads: list[PuzzleWorkload]) -> list[MoveProbabilities]:
        return compute_move_probabilities(self.forward, workloads, self.batch_size)
