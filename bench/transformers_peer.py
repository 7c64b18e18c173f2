"""The published method: transformers' `generate` in bf16, on 16 copies of each prompt, for 20 tokens."""

import time
from typing import Any

import torch
import transformers
from models import Model
from native_peers import Array, compute_move_probabilities
from networks import create_attention_mask, select_rows
from vocabulary import LAN_IDS
from workload import MoveProbabilities, PuzzleWorkload

SAMPLE_COUNT = 16
NEW_TOKENS = 20
PAD_ID = LAN_IDS["<bos>"]


class TransformersPeer:
    def __init__(self, model: Model, prompts: list[list[int]], device: str, thread_count: int) -> None:
        torch.set_num_threads(thread_count)
        # cuDNN's attention would be planned anew for every length.
        torch.backends.cuda.enable_cudnn_sdp(False)
        self.network = transformers.AutoModelForCausalLM.from_pretrained(model.checkpoint, dtype=torch.bfloat16)
        self.network.to(device)
        # Batches of similar lengths have the least padding.
        self.prompts = sorted(prompts, key=len)
        self.device = device
        self.batch_size = 1
        self.notes: list[str] = []
        self.generate_samples(self.prompts[:1])

    def generate_samples(self, prompts: list[list[int]]) -> None:
        width = max(map(len, prompts))
        ids = [[PAD_ID] * (width - len(prompt)) + prompt for prompt in prompts]
        mask = [[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts]
        samples = self.network.generate(
            torch.tensor(ids, device=self.device),
            attention_mask=torch.tensor(mask, device=self.device),
            num_return_sequences=SAMPLE_COUNT,
            do_sample=True,
            top_k=0,
            max_new_tokens=NEW_TOKENS,
            pad_token_id=PAD_ID,
        )
        # The copy waits for the GPU.
        samples.cpu()

    def measure_speed(self) -> float:
        start_time = time.perf_counter()
        for start in range(0, len(self.prompts), self.batch_size):
            self.generate_samples(self.prompts[start : start + self.batch_size])
        return len(self.prompts) / (time.perf_counter() - start_time)

    def measure_speed_in_batches(self, batch_size: int) -> float:
        """Sets the batch size, and returns 0 if a batch does not fit in the GPU's memory."""
        self.batch_size = batch_size
        try:
            return self.measure_speed()
        except torch.OutOfMemoryError:
            return 0

    def run_tree_pass(self, inputs: dict[str, Array], _cache: Any) -> list[Array]:
        tensors = {name: torch.from_numpy(array).long() for name, array in inputs.items()}
        mask = create_attention_mask(tensors["query_ranks"], tensors["key_ranks"], tensors["key_ends"], torch.bfloat16)
        with torch.inference_mode():
            output = self.network(
                tensors["tokens"].to(self.device),
                position_ids=tensors["positions"].to(self.device),
                attention_mask=mask[:, None].to(self.device),
            )
        return [select_rows(output.logits.cpu(), tensors["logit_indices"])]

    def compute_move_probabilities(self, workloads: list[PuzzleWorkload]) -> list[MoveProbabilities]:
        return compute_move_probabilities(self.run_tree_pass, workloads)
