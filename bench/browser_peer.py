"""Replays a workload on onnxruntime-web, in as many workers as Plyglass may use."""

import json
from pathlib import Path

from browser import Browser
from cache import CACHE_DIRECTORY
from models import Model
from onnx_export import GraphFormat, get_graph
from workload import MoveProbabilities, PuzzleWorkload, create_batch, group_by_length


def get_graph_url(model: Model, graph_format: GraphFormat) -> str:
    graph: Path = get_graph(model.name, model.checkpoint, graph_format)
    return f"/cache/{graph.relative_to(CACHE_DIRECTORY).as_posix()}"


class BrowserPeer:
    """A browser holds one peer, so creating another closes this one."""

    def __init__(
        self, browser: Browser, model: Model, graph_format: GraphFormat, device: str, worker_count: int
    ) -> None:
        self.browser = browser
        self.notes: list[str] = []
        self.puzzle_count = 0
        self.batch_size = 1
        browser.call(
            "openPeerTab", graphUrl=get_graph_url(model, graph_format), device=device, workerCount=worker_count
        )

    def load_workloads(self, workloads: list[PuzzleWorkload], batch_size: int) -> None:
        """Gives each worker the batches that `measure_speed` runs, and runs one as a warm-up."""
        self.puzzle_count = len(workloads)
        self.batch_size = batch_size
        groups = group_by_length(workloads, batch_size)
        batches = [create_batch([workloads[index] for index in indices]) for indices in groups]
        # Playwright passes a string to a page much faster than nested arrays.
        self.browser.call("loadPeerBatches", batchesJson=json.dumps(batches))

    def measure_speed(self) -> float:
        return self.puzzle_count / float(self.browser.call("timePeerBatches"))

    def compute_move_probabilities(self, workloads: list[PuzzleWorkload]) -> list[MoveProbabilities]:
        groups = group_by_length(workloads, self.batch_size)
        queries = [
            {
                "inputs": create_batch([workloads[index] for index in indices])[0],
                "coordinates": [workloads[index].list_logit_coordinates() for index in indices],
            }
            for indices in groups
        ]
        results = self.browser.call("computePeerLogProbabilities", queriesJson=json.dumps(queries))
        probabilities: list[MoveProbabilities] = [{} for _ in workloads]
        for indices, batch_result in zip(groups, results, strict=True):
            for index, log_probabilities in zip(indices, batch_result, strict=True):
                probabilities[index] = workloads[index].compute_move_probabilities(log_probabilities)
        return probabilities
