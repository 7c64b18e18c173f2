"""Links through the CLI, with real models. The pipeline's own tests edit every field of today's links."""

import base64
import copy
import json
import subprocess
import zlib

import pytest
from conftest import ROOT, plyglass

STORED = ROOT / "tests/stored/1"
INPUTS = ROOT / "tests/inputs"
LINKS = json.loads((STORED / "links.json").read_text())
# A rerun cannot contradict these: the verdict lists them as unconfirmed, or the edited settings give the same samples.
UNFALSIFIABLE_FIELDS = {
    "format",
    "release",
    "device",
    "limit",
    "max_prompt_tokens",
    "new_tokens",
    "full_generation",
    "temperature",
    "opponent_helper",
    "max_plies",
}
# These links were computed with an earlier int8 arithmetic, so their samples and their drift differ from today's.
INT8_KINDS = {"tactics_bundled", "sweep_filtered"}


def verify(link, *options):
    return subprocess.run(["plyglass", "verify", link, "--device", "cpu", *options], capture_output=True, text=True)


def unpack(link):
    prefix, packed = link.strip().rsplit(".", 1)
    return prefix, json.loads(zlib.decompress(base64.urlsafe_b64decode(packed + "===")))


def pack(prefix, claim):
    return f"{prefix}.{base64.urlsafe_b64encode(zlib.compress(json.dumps(claim).encode())).decode().rstrip('=')}"


def list_leaf_paths(value, path=()):
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from list_leaf_paths(child, (*path, key))
    elif value is not None:
        yield path


def edit_leaf(claim, path):
    edited = parent = copy.deepcopy(claim)
    for key in path[:-1]:
        parent = parent[key]
    value = parent[path[-1]]
    if isinstance(value, bool):
        parent[path[-1]] = not value
    elif isinstance(value, str):
        parent[path[-1]] = ("2" if value.startswith("1") else "1") + value[1:]
    else:
        parent[path[-1]] = value + 1
    return edited


@pytest.mark.parametrize("kind", ["tactics_bundled", "sweep", "sweep_filtered", "match_helper_both", "chat"])
def test_a_version_1_link_verifies(kind):
    verdicts = plyglass("verify", LINKS[kind], "--device", "cpu").splitlines()
    assert len(verdicts) == (3 if "sweep" in kind else 1)
    expected = ("Identical", "Agrees within rounding") if kind in INT8_KINDS else "Identical"
    assert all(verdict.startswith(expected) for verdict in verdicts), verdicts


@pytest.mark.parametrize("kind", ["tactics_bundled", "match_helper_both"])
def test_editing_any_field_of_a_version_1_link_changes_its_verdict(kind):
    prefix, claim = unpack(LINKS[kind])
    honest = verify(LINKS[kind]).stdout
    assert "Not confirmed by this check" in honest
    unnoticed = [
        path for path in list_leaf_paths(claim) if verify(pack(prefix, edit_leaf(claim, path))).stdout == honest
    ]
    rounded_fields = {"digest", "int8_drift"} if kind in INT8_KINDS else set()
    assert {path[-1] for path in unnoticed} <= UNFALSIFIABLE_FIELDS | rounded_fields, unnoticed


def test_editing_a_version_1_chat_links_label_or_accuracy_is_noticed():
    prefix, claim = unpack(LINKS["chat"])
    for path in [("rows", row, column) for row in (0, 1) for column in (0, 1)] + [("moves", 0)]:
        assert verify(pack(prefix, edit_leaf(claim, path))).stderr.count("error: Edited") == 1, path
    assert "Unverified: the cost" in verify(LINKS["chat"]).stdout


@pytest.mark.parametrize("name", ["headlines", "mixed-devices", "sweep"])
@pytest.mark.parametrize("options", [[], ["--spot-check"]])
def test_a_figure_that_its_counts_rule_out_is_called_edited(name, options):
    done = verify((STORED / f"edited/edited-{name}.link").read_text(), *options)
    assert done.returncode == 1 and "error: Edited" in done.stderr


def test_a_spot_check_marks_a_figure_without_every_count_as_unverified():
    link = (STORED / "edited/edited-pass1.link").read_text()
    output = verify(link, "--spot-check").stdout
    assert "Identical" not in output and "Unverified: Micro pass@1," in output
    assert "error: Differs by more than rounding" in verify(link).stderr


def test_an_honest_link_is_clean_and_any_edit_breaks_its_checksum():
    link = plyglass("eval", "--limit", 30, "--device", "cpu")
    assert verify(link).stdout == "Identical: all 30 puzzles gave the claimed samples and figures.\n"
    prefix, sealed = unpack(link)
    assert verify(pack(prefix, sealed)).returncode == 0
    sealed["claim"]["spec"]["compute"]["device"] = "an H200"
    assert "error: Edited" in verify(pack(prefix, sealed)).stderr


def test_a_filtered_sweep_is_identical():
    link = plyglass("sweep", "--limit", 200, "--theme", "mate", "--device", "cpu")
    assert verify(link).stdout.count("Identical") == 3


def test_puzzle_files_verify_in_any_order():
    files = [INPUTS / "a.csv", INPUTS / "b.csv"]
    link = plyglass("eval", "--device", "cpu", "--puzzles", *reversed(files))
    assert verify(link, "--puzzles", *files).stdout.startswith("Identical")


def test_a_game_link_has_nothing_to_verify():
    error = plyglass("verify", LINKS["game"], ok=False)
    assert "claims no result" in error and "damaged" not in error
