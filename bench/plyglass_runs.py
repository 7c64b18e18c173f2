"""Plyglass's side of each row, with the settings that a user gets by default."""

import json
import shutil
import time
import zipfile
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from browser import Browser
from models import Model
from processes import BenchmarkError, start_process, wait_for_output
from workload import Record

RECORDS_FILE = "traces.jsonl"
POLL_INTERVAL_SECONDS = 0.001


@dataclass
class RunResult:
    """The contents of a run directory."""

    records: list[Record]
    precision: str
    device: str


def read_run(directory: Path | zipfile.Path) -> RunResult:
    records = [json.loads(line) for line in (directory / RECORDS_FILE).read_text().splitlines()]
    compute = json.loads((directory / "evaluation_spec.json").read_text())["compute"]
    return RunResult(sorted(records, key=lambda record: record["index"]), compute["precision"], compute["device"])


class PlyglassRunner(ABC):
    """Runs one model on one puzzle file repeatedly.

    The first run has the default precision, `auto`. Later runs name the precision that it chose, which only skips the
    comparison with f32 while the model loads.
    """

    result: RunResult
    precision = "auto"

    @abstractmethod
    def time_run(self) -> float:
        """Returns the seconds that a run takes once the model is loaded."""

    @abstractmethod
    def read_last_run(self) -> RunResult: ...

    def measure_speed(self) -> float:
        """Returns puzzles a second."""
        seconds = self.time_run()
        if self.precision == "auto":
            self.result = self.read_last_run()
            self.precision = self.result.precision
        return len(self.result.records) / seconds

    def list_notes(self) -> list[str]:
        notes = [] if self.precision == "int8" else [f"Plyglass chose {self.precision}"]
        return notes + ([self.result.device] if "WebGPU" in self.result.device else [])


class CliRunner(PlyglassRunner):
    def __init__(self, model: Model, puzzles: Path, *options: object) -> None:
        self.run_directory = puzzles.parent / "run"
        self.arguments = ["--model", model.checkpoint, "--puzzles", puzzles, "--new-tokens", model.new_tokens, *options]

    def time_run(self) -> float:
        """Times the command from when it creates its records file, which follows loading, until it exits."""
        shutil.rmtree(self.run_directory, ignore_errors=True)
        options = ["--precision", self.precision, "--out", self.run_directory]
        process = start_process("plyglass", "eval", *self.arguments, *options)
        while process.poll() is None and not (self.run_directory / RECORDS_FILE).exists():
            time.sleep(POLL_INTERVAL_SECONDS)
        start_time = time.perf_counter()
        wait_for_output(process)
        return time.perf_counter() - start_time

    def read_last_run(self) -> RunResult:
        return read_run(self.run_directory)


class BrowserRunner(PlyglassRunner):
    def __init__(self, browser: Browser, model: Model, puzzles: Path, device: str, max_worker_count: int) -> None:
        self.browser = browser
        self.device = device
        self.max_worker_count = max_worker_count
        self.worker_count = 0
        self.export_path = puzzles.parent / "run.zip"
        self.tab = browser.call(
            "openPlyglassTab",
            checkpoint=str(model.checkpoint),
            puzzles=str(puzzles),
            newTokens=model.new_tokens,
            device=device,
            maxWorkerCount=max_worker_count,
        )

    def time_run(self) -> float:
        timing = self.browser.call("timePlyglassRun", tabIndex=self.tab, precision=self.precision)
        self.worker_count = timing["workerCount"]
        return float(timing["seconds"])

    def read_last_run(self) -> RunResult:
        self.browser.call("exportPlyglassRun", tabIndex=self.tab, path=str(self.export_path))
        with zipfile.ZipFile(self.export_path) as archive:
            records_name = next(name for name in archive.namelist() if name.endswith(RECORDS_FILE))
            result = read_run(zipfile.Path(archive, records_name.removesuffix(RECORDS_FILE)))
        if self.device == "webgpu" and any("WebGPU" not in record["device"] for record in result.records):
            raise BenchmarkError("the GPU failed, and Plyglass fell back to the CPU")
        return result

    def list_notes(self) -> list[str]:
        notes = super().list_notes()
        if self.worker_count < self.max_worker_count:
            notes.append(f"Plyglass used {self.worker_count} of {self.max_worker_count} workers")
        return notes
