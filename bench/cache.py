"""Generated files under the target directory, each keyed by a hash of everything that it is made from."""

import hashlib
import importlib.metadata
import os
import shutil
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

BENCH_DIRECTORY = Path(__file__).resolve().parent
ROOT = BENCH_DIRECTORY.parent
CACHE_DIRECTORY = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "bench"


def list_package_versions(*packages: str) -> list[str]:
    return [f"{package} {importlib.metadata.version(package)}" for package in packages]


def compute_key(dependencies: Iterable[Path | str]) -> str:
    """Hashes each string, the contents of each file, and the contents of each directory's files."""
    digest = hashlib.sha256()
    for dependency in dependencies:
        if isinstance(dependency, str):
            contents = dependency.encode()
        elif dependency.is_dir():
            contents = compute_key(sorted(dependency.iterdir())).encode()
        else:
            contents = dependency.read_bytes()
        digest.update(hashlib.sha256(contents).digest())
    return digest.hexdigest()[:16]


def get_cached_directory(name: str, dependencies: Iterable[Path | str], write: Callable[[Path], object]) -> Path:
    """Returns a directory that `write` has filled. It is written again whenever one of `dependencies` changes."""
    entry_directory = CACHE_DIRECTORY / name
    key = compute_key(dependencies)
    directory = entry_directory / entry_directory.name
    # The key is written last, so an interrupted entry is not reused.
    key_file = entry_directory / "key"
    if not key_file.exists() or key_file.read_text() != key:
        print(f"Preparing {name}", file=sys.stderr, flush=True)
        shutil.rmtree(entry_directory, ignore_errors=True)
        directory.mkdir(parents=True)
        write(directory)
        key_file.write_text(key)
    return directory
