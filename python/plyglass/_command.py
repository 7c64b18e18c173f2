"""Calls to the `plyglass` command."""

import json
import os
import shutil
import subprocess
import sysconfig
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

StrPath = str | os.PathLike[str]
WARNING_PREFIX = "warning: "


class PlyglassError(RuntimeError):
    """The command failed. The message is its standard error."""


def find_executable() -> str:
    """Return the path of this environment's `plyglass`, which is not on PATH unless the environment is activated."""
    executable = shutil.which("plyglass", path=os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]))
    if executable is None:
        raise PlyglassError("the plyglass command is not on PATH: reinstall the wheel")
    return executable


def iter_flags(options: Mapping[str, object]) -> Iterator[str]:
    """Yield `--name=value` for each value, so that a value that begins with `-` is never read as a flag."""
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            yield flag
        elif isinstance(value, list | tuple):
            yield from (f"{flag}={item}" for item in value)
        elif value is not None and value is not False:
            yield f"{flag}={value}"


def run_command(command: str, /, *arguments: StrPath, **options: object) -> dict[str, Any]:
    """Run a command that takes `--json`, and return its summary.

    Each keyword is a flag: `top_k=5` is `--top-k 5`, `True` is a flag without a value, and a list repeats the flag.

        run_command("suite", model=["lan-causal", "three-token"], puzzles="mined", out="runs/table")
        run_command("compare", "runs/a", "runs/b")
    """
    command_line = [find_executable(), command, "--json", *iter_flags(options), "--", *arguments]
    process = subprocess.run(command_line, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    if process.returncode != 0:
        raise PlyglassError(process.stderr.strip() or f"plyglass {command} exited with status {process.returncode}")
    for line in process.stderr.splitlines():
        if line.startswith(WARNING_PREFIX):
            warnings.warn(line.removeprefix(WARNING_PREFIX), stacklevel=2)
    summary: dict[str, Any] = json.loads(process.stdout)
    return summary
