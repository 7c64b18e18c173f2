"""A callback for transformers' Trainer."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Unpack

from transformers import Trainer, TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from plyglass._command import PlyglassError, run_command
from plyglass._evaluation import EvaluationOptions, Paths

__all__ = ["PlyglassCallback"]

logger = logging.getLogger(__name__)


class PlyglassCallback(TrainerCallback):  # type: ignore[misc]
    """Evaluates the model when training begins, every `interval_steps` steps, and at the last step.

    The figures go through `trainer.log`, so every logger in `report_to` gets them, as `eval/NAME/pass@1` and so on.
    A failure when training begins is raised. A later one is logged, and training continues.

        trainer.add_callback(PlyglassCallback(trainer, interval_steps=500, limit=500))

    Args:
        trainer: The trainer to log through. Its `processing_class` is the model's tokenizer.
        interval_steps: The number of optimizer steps between evaluations.
        name: The prefix of the logged keys, which tells two callbacks apart.
        with_files: Notation, config or vocabulary files to use with the model, as `--with` takes them.
        options: Other flags of `plyglass eval`. `device` defaults to "cpu", which leaves the GPU's memory to training.
    """

    def __init__(
        self,
        trainer: Trainer,
        *,
        interval_steps: int = 500,
        name: str = "plyglass",
        with_files: Paths | None = None,
        **options: Unpack[EvaluationOptions],
    ) -> None:
        if interval_steps < 1:
            raise ValueError(f"interval_steps must be at least 1; found {interval_steps}")
        self.trainer = trainer
        self.interval_steps = interval_steps
        self.name = name
        self.options: dict[str, object] = {"device": "cpu", "with": with_files, **options}

    def on_train_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self._log_figures(state, control)

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        if state.global_step % self.interval_steps != 0 and not control.should_training_stop:
            return
        try:
            self._log_figures(state, control)
        except (PlyglassError, OSError) as error:
            logger.error("plyglass could not evaluate step %d: %s", state.global_step, error)

    def _log_figures(self, state: TrainerState, control: TrainerControl) -> None:
        accelerator = self.trainer.accelerator
        model = accelerator.unwrap_model(self.trainer.model, keep_torch_compile=False)
        # Every process takes part in gathering sharded weights.
        is_sharded = self.trainer.is_fsdp_enabled or self.trainer.is_deepspeed_enabled
        state_dict = accelerator.get_state_dict(self.trainer.model_wrapped) if is_sharded else None
        if not state.is_world_process_zero:
            return
        with TemporaryDirectory(prefix="plyglass-") as temporary_directory:
            checkpoint = Path(temporary_directory, f"step_{state.global_step}")
            # `trainer.save_model` would also upload these weights if `push_to_hub` is set.
            model.save_pretrained(checkpoint, state_dict=state_dict)
            if self.trainer.processing_class is not None:
                self.trainer.processing_class.save_pretrained(checkpoint)
            summary = run_command("eval", model=checkpoint, **self.options)
        figures = summary.get("micro", summary)
        # Logging clears `should_log`, which would drop this step's training loss.
        should_log = control.should_log
        self.trainer.log({f"eval_{self.name}/{key}": value for key, value in figures.items() if type(value) is float})
        control.should_log = should_log
