"""A Chromium that stays open for all rounds of a row, driven by `browser_driver.js`."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cache import BENCH_DIRECTORY, CACHE_DIRECTORY
from processes import BenchmarkError


class Browser:
    def __init__(self, driver: subprocess.Popen[str]) -> None:
        self.driver = driver

    def call(self, command: str, **parameters: object) -> Any:
        """Returns the result of one of the driver's commands."""
        assert self.driver.stdin and self.driver.stdout
        print(json.dumps({"command": command, "parameters": parameters}), file=self.driver.stdin, flush=True)
        line = self.driver.stdout.readline()
        response = json.loads(line) if line else {"error": "the browser driver exited"}
        if "error" in response:
            raise BenchmarkError(f"{command}: {response['error']}")
        return response.get("result")


@contextmanager
def open_browser() -> Iterator[Browser]:
    command = ["node", str(BENCH_DIRECTORY / "browser_driver.js"), str(CACHE_DIRECTORY)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as driver:
        yield Browser(driver)
