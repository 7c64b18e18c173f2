"""The Models page's results and the example runs belong to the bundled weights. `cargo xtask gallery` writes them."""

import base64
import json
import zlib

import pytest
from conftest import ROOT, plyglass

GALLERY = ROOT / "assets/gallery"
LINKS = (GALLERY / "leaderboard.txt").read_text().splitlines()


def read_spec(link):
    payload = link.split("/2.")[1]
    return json.loads(zlib.decompress(base64.urlsafe_b64decode(payload + "==")))["claim"]["spec"]


def list_artifacts(value):
    """Every bundled model and puzzle set that `value` names, each with its hash."""
    if isinstance(value, dict) and value.get("bundled"):
        return {(value["name"], value["sha256"])}
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return {artifact for child in children for artifact in list_artifacts(child)}


def format_id(link):
    return "-".join(sorted(name for name, _ in list_artifacts(read_spec(link))))


@pytest.mark.parametrize("link", [link for link in LINKS if link.startswith("#/result/")], ids=format_id)
def test_a_leaderboard_row_passes_a_spot_check(link):
    plyglass("verify", link, "--spot-check", "--device", "cpu")


def test_every_result_has_the_hashes_of_the_bundled_files(tmp_path):
    specs = [json.loads(path.read_text()) for path in GALLERY.glob("*/evaluation_spec.json")]
    assert len(specs) == 3
    claimed = list_artifacts([*specs, *map(read_spec, LINKS)])
    set_names = {"mined", "lichess"}
    commands = [["--model", name] for name, _ in claimed if name not in set_names]
    commands += [["--puzzles", name] for name in set_names]
    actual = set()
    for index, arguments in enumerate(commands):
        output_directory = tmp_path / str(index)
        plyglass("eval", *arguments, "--limit", 1, "--precision", "f32", "--device", "cpu", "--out", output_directory)
        actual |= list_artifacts(json.loads((output_directory / "evaluation_spec.json").read_text()))
    assert claimed == actual
