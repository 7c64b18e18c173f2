"""Evaluate chess language models. Every figure is computed by the `plyglass` command that this package installs."""

from plyglass._command import PlyglassError, run_command
from plyglass._evaluation import Evaluation, EvaluationOptions, evaluate

__all__ = ["Evaluation", "EvaluationOptions", "PlyglassError", "evaluate", "run_command"]
