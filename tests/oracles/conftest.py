"""These tests hold the built `plyglass`, which must be on PATH, to independent programs."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# In CI, a missing oracle fails its tests.
MAY_SKIP = not os.environ.get("CI")


def plyglass(*arguments, ok=True):
    done = subprocess.run(["plyglass", *map(str, arguments)], capture_output=True, text=True, timeout=600)
    assert (done.returncode == 0) == ok and "panicked" not in done.stderr, done.stderr
    return done.stdout if ok else done.stderr


def rows(text):
    return [json.loads(line) for line in text.splitlines()]


def traces(run):
    return rows((run / "traces.jsonl").read_text())


def summary(run):
    return json.loads((run / "summary.json").read_text())


def needs(program):
    return pytest.mark.skipif(MAY_SKIP and not shutil.which(program), reason=f"{program} is not installed")


@pytest.fixture(scope="session")
def gpu():
    probe = ["plyglass", "logits", "--model", "lan-hrm", "--precision", "f32", "--device", "gpu", "0"]
    if MAY_SKIP and "no usable GPU" in subprocess.run(probe, capture_output=True, text=True).stderr:
        pytest.skip("there is no GPU, real or in software")
    return "gpu"


@pytest.fixture(scope="session", params=["cpu", "gpu"])
def device(request):
    return request.getfixturevalue("gpu") if request.param == "gpu" else "cpu"
