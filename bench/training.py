"""Trains a board-control HRM in PyTorch, with the recipe, batches and optimizer of `plyglass train`.

It reads the output of `plyglass batches RECIPE …` from standard input, writes `step_N` directories, and prints tokens
a second.
"""

import argparse
import shutil
import sys
import time
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from networks import compute_pointer_logits, create_grid_offsets
from safetensors.torch import load_file, save_file

Tensor = Any
LINEAR_LAYERS = ["self_attn.qkv_proj", "self_attn.o_proj", "mlp.gate_up_proj", "mlp.down_proj"]
# The fractions of the time budget at which a checkpoint is saved.
CHECKPOINT_FRACTIONS = [1 / 16, 1 / 4, 1]
LOG_INTERVAL_STEPS = 500


def run_block(x: Tensor, bias: Tensor, *weights: Tensor) -> Tensor:
    qkv_proj, o_proj, gate_up_proj, down_proj = (weight.to(x.dtype) for weight in weights)
    queries, keys, values = F.linear(x, qkv_proj).unflatten(-1, (3, len(bias), -1)).permute(2, 0, 3, 1, 4)
    scores = (queries @ keys.mT).float() * queries.shape[-1] ** -0.5 + bias
    attended = (scores.softmax(-1).to(x.dtype) @ values).transpose(1, 2).flatten(2)
    x = F.rms_norm(x + F.linear(attended, o_proj), x.shape[-1:], eps=1e-5)
    gate, up = F.linear(x, gate_up_proj).chunk(2, -1)
    return F.rms_norm(x + F.linear(F.silu(gate) * up, down_proj), x.shape[-1:], eps=1e-5)


def orthogonalize_matrices(x: Tensor) -> Tensor:
    """Runs Muon's five Newton-Schulz iterations on `x` [count, rows, columns], where rows <= columns."""
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class Trainer:
    def __init__(self, recipe: dict[str, Any], initial_checkpoint: Path, device: str) -> None:
        self.initial_checkpoint = initial_checkpoint
        self.config = recipe["model"]
        self.optimizer_config = recipe["optimizer"]
        stored = load_file(initial_checkpoint / "model.safetensors", device)
        self.weights = {name.removeprefix("inner."): value.float().requires_grad_() for name, value in stored.items()}
        self.first_moments = {name: torch.zeros_like(value) for name, value in self.weights.items()}
        self.second_moments = {name: torch.zeros_like(value) for name, value in self.weights.items()}
        # These are tensors so that a CUDA graph reads their current values.
        self.step_count = torch.zeros(())
        self.lr_multiplier = torch.zeros(())
        self.mean_loss = torch.zeros(())
        self.dtype = torch.bfloat16 if device == "cuda" else torch.float32
        self.run_block = torch.compile(run_block, dynamic=False)
        self.one_hot_offsets = F.one_hot(create_grid_offsets().flatten(), 15 * 15).float()

    def run_level(self, level: str, x: Tensor) -> Tensor:
        for index in range(self.config[f"{level}_layers"]):
            layer = f"{level}_level.layers.{index}"
            bias = F.linear(self.weights[f"{layer}.self_attn.grid_bias"], self.one_hot_offsets).view(-1, 64, 64)
            x = self.run_block(x, bias, *(self.weights[f"{layer}.{name}.weight"] for name in LINEAR_LAYERS))
        return x

    def compute_loss(self, tokens: Tensor, labels: Tensor) -> Tensor:
        one_hot_digits = torch.cat([(tokens >> shift & 15)[..., None] == torch.arange(16) for shift in (0, 4, 8)], -1)
        inputs = F.linear(one_hot_digits.float(), self.weights["embed_digits.weight"])
        inputs = inputs + self.weights["embed_pos.embedding_weight"]
        inputs = (inputs * (self.config["hidden_size"] / 2) ** 0.5).to(self.dtype)
        high = self.weights["H_init"].to(self.dtype)
        low = self.weights["L_init"].to(self.dtype)
        for _ in range(self.config["halt_max_steps"] * self.config["H_cycles"]):
            for _ in range(self.config["L_cycles"]):
                low = self.run_level("L", inputs + high + low)
            high = self.run_level("H", high + low)
        projected = F.linear(high.float(), self.weights["pointer_head.weight"])
        logits = compute_pointer_logits(projected, self.config["pointer"]["size"])
        cross_entropy = F.cross_entropy(logits, labels.long(), reduction="none")
        gce_q = self.optimizer_config.get("greed", 0)
        return ((1 - (-gce_q * cross_entropy).exp()) / gce_q if gce_q else cross_entropy).mean()

    def apply_adam(self, name: str) -> None:
        weight = self.weights[name]
        first_moment = self.first_moments[name].lerp_(weight.grad, 0.1) / (1 - 0.9**self.step_count)
        second_moment = self.second_moments[name].lerp_(weight.grad**2, 0.02) / (1 - 0.98**self.step_count)
        learning_rate = self.lr_multiplier * self.optimizer_config["adam"] * (8 if "bias" in name else 1)
        weight -= first_moment / (second_moment.sqrt() + 1e-8) * learning_rate

    def apply_muon(self, names: list[str]) -> None:
        """`names` are weights of one shape, which are updated as a batch."""
        nesterov_gradients = []
        for name in names:
            gradient = self.weights[name].grad
            momentum = self.first_moments[name].lerp_(gradient, 0.05)
            nesterov_gradients.append(gradient.lerp(momentum, 0.95))
        gradients = torch.stack(nesterov_gradients)
        aspect_ratio = gradients.shape[1] / gradients.shape[2]
        if aspect_ratio > 1:
            updates = orthogonalize_matrices(gradients.mT).mT * aspect_ratio**0.5
        else:
            updates = orthogonalize_matrices(gradients)
        learning_rate = self.lr_multiplier * self.optimizer_config["muon"]
        decay_factor = 1 - learning_rate * self.optimizer_config["weight_decay"]
        for name, update in zip(names, updates * learning_rate, strict=True):
            self.weights[name].mul_(decay_factor).sub_(update)

    def run_step(self, tokens: Tensor, labels: Tensor) -> None:
        for weight in self.weights.values():
            weight.grad = None
        loss = self.compute_loss(tokens, labels)
        loss.backward()
        with torch.no_grad():
            self.step_count += 1
            self.mean_loss.lerp_(loss, 0.02)
            for linear_layer in LINEAR_LAYERS:
                self.apply_muon([name for name in self.weights if linear_layer in name])
            for name in self.weights:
                if "_proj" not in name:
                    self.apply_adam(name)

    def schedule_learning_rate(self, step: int, elapsed_fraction: float) -> None:
        warmup = step / self.optimizer_config["warmup_steps"]
        decay = (1 - elapsed_fraction) / self.optimizer_config["decay_share"]
        self.lr_multiplier.fill_(max(0, min(1, warmup, decay)))

    def save_checkpoint(self, directory: Path) -> None:
        shutil.copytree(self.initial_checkpoint, directory)
        stored = {f"inner.{name}": value.detach().bfloat16().cpu() for name, value in self.weights.items()}
        save_file(stored, directory / "model.safetensors")


def read_integers(count: int) -> Tensor:
    return torch.frombuffer(bytearray(sys.stdin.buffer.read(4 * count)), dtype=torch.int32)


def read_batch() -> tuple[Tensor, Tensor]:
    """Returns the tokens and the labels."""
    sequence_length, token_count, label_count = read_integers(3).tolist()
    tokens = read_integers(token_count).view(-1, sequence_length)
    return tokens, read_integers(label_count)


def compile_step(run_step: Callable[[], None], device: str) -> Callable[[], None]:
    """Calls `run_step` until it is compiled. On a GPU, the result replays it as one CUDA graph."""
    if device == "cpu":
        run_step()
        return run_step
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            run_step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run_step()
    return lambda: graph.replay()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", type=Path)
    parser.add_argument("initial_checkpoint", type=Path)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("seconds", type=float, help="the time budget")
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("threads", type=int)
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    torch.set_num_threads(arguments.threads)
    torch.set_default_device(arguments.device)
    torch.set_float32_matmul_precision("high")
    trainer = Trainer(tomllib.loads(arguments.recipe.read_text()), arguments.initial_checkpoint, arguments.device)
    tokens, labels = (tensor.to(arguments.device) for tensor in read_batch())
    run_step = compile_step(lambda: trainer.run_step(tokens, labels), arguments.device)
    start_time = time.perf_counter()
    step = 0
    pending_fractions = list(CHECKPOINT_FRACTIONS)
    while pending_fractions:
        next_tokens, next_labels = read_batch()
        tokens.copy_(next_tokens)
        labels.copy_(next_labels)
        step += 1
        elapsed_seconds = time.perf_counter() - start_time
        trainer.schedule_learning_rate(step, elapsed_seconds / arguments.seconds)
        run_step()
        if step % LOG_INTERVAL_STEPS == 0:
            print(f"step {step}, {elapsed_seconds:.0f} s, loss {trainer.mean_loss:.4f}", file=sys.stderr)
        if elapsed_seconds >= pending_fractions[0] * arguments.seconds:
            trainer.save_checkpoint(arguments.output_directory / f"step_{step}")
            del pending_fractions[0]
    print(step * tokens.numel() / (time.perf_counter() - start_time))


if __name__ == "__main__":
    main()
