"""Exported files and `--json`, read by the programs that they are for."""

import contextlib
import csv
import fcntl
import json
import os
import pty
import re
import shutil
import struct
import subprocess
import termios
from xml.etree import ElementTree

import pytest
from conftest import needs, plyglass, summary

SPECIAL_NAME = "[a_b] & 50% #1 {x} ~^\\$ <i>|β模型"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A run of each kind. `copy` is `causal` again, so that a table must name both by their directories."""
    root = tmp_path_factory.mktemp("runs")
    commands = {
        "causal": ["eval", "--model", "lan-causal", "--limit", 30],
        "hrm": ["eval", "--model", "lan-hrm", "--limit", 30],
        "sweep": ["sweep", "--limit", 5],
        "match": ["match", "--random", "--games", 2, "--max-plies", 20],
    }
    for name, command in commands.items():
        printed = plyglass(*command, "--device", "cpu", "--json", "--out", root / name)
        (root / f"{name}.json").write_text(printed)
    directories = {name: root / name for name in commands}
    return directories | {"copy": shutil.copytree(root / "causal", root / SPECIAL_NAME)}


def run_program(*arguments, cwd=None):
    done = subprocess.run(arguments, cwd=cwd, capture_output=True, text=True, errors="replace", timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def list_svg_texts(path):
    return [element.text for element in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize("name", ["causal", "sweep", "match"])
def test_json_is_the_summary_with_the_link(runs, name):
    printed = json.loads(runs[name].with_suffix(".json").read_text())
    assert printed.pop("link") + "\n" == (runs[name] / "link.txt").read_text()
    assert (printed["results"] if name == "sweep" else printed) == summary(runs[name])


def test_list_names_the_same_items_in_json():
    items = [item for group in json.loads(plyglass("list", "--json")).values() for item in group]
    assert {item["name"] for item in items} == set(re.findall(r"^  (\S+)", plyglass("list"), re.MULTILINE))


def test_a_csv_table_has_the_numbers_and_bounds_of_the_summary(runs, tmp_path):
    plyglass("export", runs["causal"], runs["hrm"], "--metric", "pass@4,log_loss", "--out", tmp_path / "table.csv")
    with open(tmp_path / "table.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    for row, name in zip(rows, ["causal", "hrm"], strict=True):
        figures = summary(runs[name])["micro"]
        for label, key, factor in [("pass@4", "pass@4", 100), ("Log-loss", "log_loss", 1)]:
            actual = [float(row[label + suffix]) for suffix in ("", " low", " high")]
            assert actual == pytest.approx([factor * part for part in (figures[key], *figures["intervals"][key])])


def test_several_runs_share_a_chart_with_axis_titles_and_whole_names(runs, tmp_path):
    plyglass("export", runs["causal"], runs["copy"], "--metric", "whole_line", "--out", tmp_path / "chart.svg")
    texts = list_svg_texts(tmp_path / "chart.svg")
    assert {"Puzzle rating", "Whole line right (%)"} <= set(texts)
    assert any(text.startswith(f"{SPECIAL_NAME}: lan-causal") for text in texts)
    plyglass("export", runs["sweep"], "--metric", "entropy", "--no-caption", "--out", tmp_path / "curve.svg")
    texts = list_svg_texts(tmp_path / "curve.svg")
    assert {"Training step", "Entropy"} <= set(texts) and not any("Puzzles:" in text for text in texts)


@needs("pdflatex")
def test_latex_of_every_kind_compiles(runs, tmp_path):
    for name, directory in runs.items():
        plyglass("export", directory, "--out", tmp_path / f"{name}.tex")
    plyglass("export", runs["causal"], runs["copy"], "--out", tmp_path / "both.tex")
    plyglass("export", runs["copy"], runs["match"], "--out", tmp_path / "mixed.tex")
    plyglass("export", runs["causal"], runs["copy"], "--no-caption", "--out", tmp_path / "bare.tex")
    plyglass("compare", runs["copy"], runs["hrm"], "--out", tmp_path / "comparison.tex")
    inputs = "".join(f"\\input{{{path.name}}}\\clearpage" for path in tmp_path.iterdir())
    preamble = "\\documentclass{article}\\usepackage{booktabs}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\\begin{{document}}{inputs}\\end{{document}}")
    run_program("pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex", cwd=tmp_path)
    assert "Missing character" not in (tmp_path / "paper.log").read_text(errors="replace")


@needs("pdftotext")
def test_a_pdf_is_small_and_has_the_text_of_the_svg(runs, tmp_path):
    for extension in ("pdf", "svg"):
        plyglass("export", runs["causal"], runs["copy"], "--no-caption", "--out", tmp_path / f"chart.{extension}")
    extracted = run_program("pdftotext", "-raw", tmp_path / "chart.pdf", "-")
    assert "Error" not in extracted.stderr and (tmp_path / "chart.pdf").stat().st_size < 20_000
    for text in list_svg_texts(tmp_path / "chart.svg"):
        assert "".join(text.replace("模型", "[U+6A21][U+578B]").split()) in "".join(extracted.stdout.split())


@pytest.mark.parametrize(
    ("name", "options", "extension", "expected"),
    [
        ("causal", ["--table", "absent"], "md", "1  pass@k by bracket"),
        ("causal", ["--metric", "pass@3"], "svg", "They have: pass@1, pass@2"),
        ("causal", ["--metric", "pass@1"], "jsonl", "take no --metric"),
        ("causal", ["--chart", "1"], "tex", "--chart needs"),
        ("causal", [], "docx", "must end in"),
        ("match", ["--metric", "pass@1"], "md", "no metric to choose"),
        ("match", [], "parquet", "no puzzle traces"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(runs, tmp_path, name, options, extension, expected):
    assert expected in plyglass("export", runs[name], "--out", tmp_path / f"file.{extension}", *options, ok=False)
    assert not list(tmp_path.iterdir())


def test_a_terminal_gets_short_lines_and_the_path_of_the_link(runs, tmp_path):
    reader, writer = pty.openpty()
    fcntl.ioctl(writer, termios.TIOCSWINSZ, struct.pack("4H", 40, 80, 0, 0))
    command = ["plyglass", "eval", "--model", "lan-causal", "--limit", "30", "--device", "cpu", "--out", "run"]
    shutil.copytree(runs["causal"], tmp_path / "run")
    subprocess.run(command, cwd=tmp_path, stdout=writer, stderr=writer, check=True, timeout=60)
    os.close(writer)
    chunks = []
    # Linux reports the end of a terminal's output as an error.
    with contextlib.suppress(OSError):
        while chunk := os.read(reader, 4096):
            chunks.append(chunk)
    os.close(reader)
    text = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", b"".join(chunks).decode())
    assert max(map(len, text.splitlines())) <= 80
    assert "run/link.txt" in text and "plyglass view run" in text and "#/result/" not in text
    assert "The chance that at least one" in text
    assert plyglass("verify", tmp_path / "run/link.txt").startswith("Identical")


def test_a_comparison_has_a_link_that_verifies(runs):
    printed = json.loads(plyglass("compare", runs["causal"], runs["hrm"], "--json"))
    first, second = (summary(runs[name])["micro"]["pass@1"] for name in ("causal", "hrm"))
    assert printed["differences"]["pass@1"]["difference"]["value"] == pytest.approx(second - first)
    assert plyglass("compare", runs["causal"], runs["hrm"]) == printed["link"] + "\n"
    result = json.loads(plyglass("verify", printed["link"], "--json"))
    assert result["verified"] and [verdict.split(":")[0] for verdict in result["verdicts"]] == ["Identical"] * 3
    assert "Unverified: the paired differences" in plyglass("verify", printed["link"], "--spot-check")
