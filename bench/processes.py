"""Running the programs that are measured."""

import subprocess


class BenchmarkError(Exception):
    """A row cannot be measured. The other rows still run."""


def start_process(*command: object) -> subprocess.Popen[str]:
    """Starts a program whose output is captured until `wait_for_output`."""
    return subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def wait_for_output(process: subprocess.Popen[str]) -> subprocess.CompletedProcess[str]:
    stdout, stderr = process.communicate()
    if process.returncode:
        raise BenchmarkError(f"{process.args!r} exited with status {process.returncode}:\n{stderr}")
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def run_command(*command: object) -> str:
    """Returns the program's standard output."""
    return wait_for_output(start_process(*command)).stdout
