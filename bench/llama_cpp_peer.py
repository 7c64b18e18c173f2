"""Long generation on llama.cpp in Q8_0, with a prompt that a batch of sequences shares."""

import itertools
import json
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
from cache import get_cached_directory
from gguf_export import get_gguf
from models import Model
from peers import choose_fastest
from processes import BenchmarkError, run_command, start_process, wait_for_output
from workload import MoveProbabilities, PuzzleWorkload

CONDA_PACKAGE = "llama.cpp=9222=cpu*"
SAMPLE_COUNT = 16
TRIAL_TOKENS = 32
SERVER_START_TIMEOUT_SECONDS = 60


def install_llama_cpp() -> Path:
    """Returns the directory of conda-forge's programs."""

    def create_environment(directory: Path) -> None:
        installer = next(filter(shutil.which, ["micromamba", "mamba", "conda"]), None)
        if installer is None:
            raise BenchmarkError("llama.cpp is missing: install micromamba, or pass --llama-cpp DIRECTORY")
        directory.rmdir()
        run_command(installer, "create", "--yes", "--prefix", directory, "--channel", "conda-forge", CONDA_PACKAGE)

    return get_cached_directory("llama.cpp", [CONDA_PACKAGE], create_environment) / "bin"


@dataclass(frozen=True)
class LlamaSettings:
    """A unified KV cache is not among these: each sequence would attend over the masked cells of all the others."""

    flash_attention: str
    cache_type: str
    # The threads are divided among this many processes, each with a puzzle of its own.
    process_count: int

    def list_attention_options(self) -> list[str]:
        return ["--flash-attn", self.flash_attention, "-ctk", self.cache_type, "-ctv", self.cache_type]


def list_settings(thread_count: int) -> list[LlamaSettings]:
    # A quantized cache requires flash attention.
    attention_settings = [("off", "f16"), ("off", "f32"), ("on", "f16"), ("on", "q8_0")]
    return [
        LlamaSettings(flash_attention, cache_type, process_count)
        for (flash_attention, cache_type), process_count in itertools.product(attention_settings, {1, thread_count})
    ]


class LlamaCppPeer:
    def __init__(self, programs: Path, model: Model, prompt_length: int, new_tokens: int, thread_count: int) -> None:
        self.programs = programs
        self.model_options = ["--model", get_gguf(model), "--device", "none"]
        self.prompt_length = prompt_length
        self.new_tokens = new_tokens
        self.thread_count = thread_count
        self.settings = choose_fastest(list_settings(thread_count), self.measure_trial_speed)
        self.notes = [
            f"peer with {self.detect_instruction_set()}, flash attention {self.settings.flash_attention}, "
            f"{self.settings.cache_type} KV cache, {self.settings.process_count} × "
            f"{thread_count // self.settings.process_count} threads"
        ]

    def detect_instruction_set(self) -> str:
        """Returns the widest SIMD extension that this build uses. conda-forge's x86 builds stop at SSE3."""
        command = [self.programs / "llama-completion", *self.model_options, "--prompt", "x", "--predict", 1, "-no-cnv"]
        log = wait_for_output(start_process(*command)).stderr
        extensions = re.findall(r"\b(SSE3|AVX|AVX2|AVX512|NEON) = 1", log)
        return str(extensions[-1]) if extensions else "unknown SIMD"

    def time_generation(self, settings: LlamaSettings, prompt_length: int, new_tokens: int, field: str) -> float:
        """Returns the largest value of `field`, which is a time in seconds, among the concurrent processes."""
        command = [self.programs / "llama-batched-bench", *self.model_options, *settings.list_attention_options()]
        command += ["-pps", "-npp", prompt_length, "-ntg", new_tokens, "-npl", SAMPLE_COUNT]
        command += ["--ctx-size", SAMPLE_COUNT * (prompt_length + new_tokens), "--output-format", "jsonl"]
        command += ["--threads", self.thread_count // settings.process_count]
        processes = [start_process(*command) for _ in range(settings.process_count)]
        return max(float(json.loads(wait_for_output(process).stdout)[field]) for process in processes)

    def measure_trial_speed(self, settings: LlamaSettings) -> float:
        """Returns tokens a second at the mean context length. Each sequence has its own copy of the prompt's cache."""
        seconds = self.time_generation(settings, self.prompt_length + self.new_tokens // 2, TRIAL_TOKENS, "t_tg")
        return settings.process_count * SAMPLE_COUNT * TRIAL_TOKENS / seconds

    def measure_speed(self) -> float:
        seconds = self.time_generation(self.settings, self.prompt_length, self.new_tokens, "t")
        return self.settings.process_count / seconds

    @contextmanager
    def start_server(self) -> Iterator[httpx2.Client]:
        """Yields a client of llama-server, which listens on a Unix socket in a temporary directory."""
        with tempfile.TemporaryDirectory() as directory:
            socket_path = f"{directory}/llama.sock"
            command = [self.programs / "llama-server", *self.model_options, *self.settings.list_attention_options()]
            command += ["--host", socket_path, "--parallel", 1, "--threads", 1, "--cache-ram", 0]
            with (
                subprocess.Popen(list(map(str, command)), stderr=subprocess.DEVNULL) as server,
                httpx2.Client(transport=httpx2.HTTPTransport(uds=socket_path), base_url="http://localhost") as client,
            ):
                try:
                    deadline = time.monotonic() + SERVER_START_TIMEOUT_SECONDS
                    while not (Path(socket_path).exists() and client.get("/health").is_success):
                        if server.poll() is not None or time.monotonic() > deadline:
                            raise BenchmarkError(f"llama-server did not start: {server.args!r}")
                        time.sleep(0.1)
                    yield client
                finally:
                    server.terminate()

    def compute_move_probabilities(self, workloads: list[PuzzleWorkload]) -> list[MoveProbabilities]:
        with self.start_server() as client:
            return [query_move_probabilities(client, workload) for workload in workloads]


def query_move_probabilities(client: httpx2.Client, workload: PuzzleWorkload) -> MoveProbabilities:
    """Requests the next token's distribution at each node of the tree of legal moves."""
    first_pass = workload.passes[0]
    rows = []
    for node in (token for token in first_pass if token.has_logits):
        prompt = [token.id for token in first_pass if token.rank <= node.rank < token.end]
        # `n_probs` exceeds the vocabulary's size, so that every token is listed.
        response = client.post("/completion", json={"prompt": prompt, "n_predict": 1, "n_probs": 1000}, timeout=None)
        candidates = response.raise_for_status().json()["completion_probabilities"][0]["top_logprobs"]
        rows.append({candidate["id"]: candidate["logprob"] for candidate in candidates})
    return workload.compute_move_probabilities([rows[row][token] for row, token in workload.list_logit_coordinates()])
