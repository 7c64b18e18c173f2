"""Under seeded damage, no reader loses a row in silence.

Each file is assembled from ROW_COUNT separate rows, so the true rows are known without any reader. A file may be
refused whole. Otherwise every intact row is kept unchanged, and every damaged row is kept or listed as excluded.
"""

import gzip
import json
import os
import random
import re
import subprocess
import zipfile
from dataclasses import dataclass

import chess
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import ROOT, rows

ROW_COUNT = 12
ROUND_COUNT = int(os.environ.get("PLYGLASS_FUZZ_ROUNDS", "60"))
# No character here turns a row into a comment or adds a line, which would change the true row count.
INSERTIONS = ['"', '"', '"', ",", "(", ")", "[", "]", "{", "}", "\\", "x", " ", "\0", "é", "'"]
DELIMITERS = '"()[]{};,'


@dataclass
class Puzzle:
    id: str
    fen: str
    movetext: str
    uci: str
    san: str


def load_puzzles():
    puzzles = []
    for index, row in enumerate(rows((ROOT / "assets/puzzles/mined.jsonl").read_text())[:ROW_COUNT]):
        board = chess.Board()
        for move in row["game"]["moves"].split():
            board.push_uci(move)
        uci = row["solution"].split()[0]
        movetext = chess.Board().variation_san(board.move_stack)
        puzzles.append(Puzzle(f"row{index:02}", board.fen(), movetext, uci, board.san(chess.Move.from_uci(uci))))
    return puzzles


PUZZLES = load_puzzles()


def format_json(puzzle):
    return json.dumps({"id": puzzle.id, "fen": puzzle.fen, "solution": [puzzle.uci]})


def format_sgf(puzzle, root="GM[1]FF[4]SZ[19]"):
    return f"(;{root}GN[{puzzle.id}]AB[aa][ab]AW[ba]C[Black (to play)](;B[cc];W[dd];B[ee]C[RIGHT])(;B[dd]C[No]))"


@dataclass
class Layout:
    format_row: object
    header: str = ""
    separator: str = "\n"
    footer: str = "\n"
    # Whether damage to one row may fail the whole file.
    may_refuse: bool = False

    def assemble(self, row_texts):
        return self.header + self.separator.join(row_texts) + self.footer


LAYOUTS = {
    "csv": Layout(lambda p: f"{p.id},{p.fen},{p.uci},a note", "id,fen,solution,note\n"),
    "csv-quoted": Layout(lambda p: f'"{p.id}","{p.fen}","{p.uci}","a, note"', "id,fen,solution,note\n"),
    "csv-headerless": Layout(lambda p: f"{p.id},{p.fen},{p.uci},1500,80,90,9,fork"),
    "csv-history": Layout(lambda p: f"{p.id};{p.uci};{p.movetext}", "id;solution;movetext\n"),
    "jsonl": Layout(format_json),
    "json": Layout(format_json, "[\n", ",\n", "\n]", may_refuse=True),
    "json-wrapped": Layout(format_json, '{"puzzles": [', ", ", '], "count": 12}', may_refuse=True),
    "epd": Layout(lambda p: f'{p.fen} bm {p.san}; id "{p.id}";'),
    "pgn": Layout(lambda p: f'[Id "{p.id}"]\n[FEN "{p.fen}"]\n\n1. {p.san} {{a note}} (1. a3) *', separator="\n\n"),
    "sgf": Layout(format_sgf),
    "sgf-bare-root": Layout(lambda p: format_sgf(p, root="")),
}


def damage_text(text, rng):
    kind = rng.choice(["insert", "insert_at_field", "delete_delimiter", "delete", "truncate"])
    delimiter_indices = [index for index, character in enumerate(text) if character in DELIMITERS]
    index = rng.randrange(len(text))
    if kind == "insert":
        return text[:index] + rng.choice(INSERTIONS) + text[index:]
    if kind == "truncate":
        return text[: max(index, len(text) // 2)]
    if kind != "delete" and delimiter_indices:
        index = rng.choice(delimiter_indices)
    if kind == "insert_at_field":
        return text[: index + 1] + rng.choice('""({') + text[index + 1 :]
    return text[:index] + text[index + 1 :]


def damage_rows(row_texts, rng):
    """Returns the rows, and the indices of the damaged ones."""
    indices = set(rng.sample(range(len(row_texts)), rng.choice([1, 1, 2, 3])))
    return [damage_text(text, rng) if index in indices else text for index, text in enumerate(row_texts)], indices


def run_plyglass(*arguments):
    process = subprocess.run(["plyglass", *map(str, arguments)], capture_output=True, timeout=60)
    stderr = process.stderr.decode(errors="replace")
    assert process.returncode == 0 or (process.returncode == 1 and "error:" in stderr), stderr
    assert "panicked" not in stderr, stderr
    return process.returncode == 0, process.stdout.decode(), stderr


def read_puzzle_file(path):
    """The kept rows and the exclusion count, or None if the file is refused."""
    is_accepted, stdout, stderr = run_plyglass("puzzles", path)
    if not is_accepted:
        return None
    counts = re.search(r"^(\d+) of (\d+) rows excluded", stderr, re.MULTILINE)
    kept = [json.loads(line) for line in stdout.split("\n") if line]
    assert not counts or int(counts[1]) + len(kept) == int(counts[2])
    return kept, int(counts[1]) if counts else 0


@pytest.mark.parametrize("name", LAYOUTS)
def test_text_readers_account_for_every_row(name, tmp_path):
    layout = LAYOUTS[name]
    path = tmp_path / "puzzles"
    row_texts = [layout.format_row(puzzle) for puzzle in PUZZLES]
    path.write_text(layout.assemble(row_texts))
    expected, excluded_count = read_puzzle_file(path)
    assert ([row["puzzle_id"] for row in expected], excluded_count) == ([puzzle.id for puzzle in PUZZLES], 0)
    for seed in range(ROUND_COUNT):
        damaged_texts, damaged_indices = damage_rows(row_texts, random.Random(f"{name} {seed}"))
        path.write_text(layout.assemble(damaged_texts))
        context = (seed, {index: damaged_texts[index] for index in damaged_indices})
        result = read_puzzle_file(path)
        if result is None:
            assert layout.may_refuse, context
            continue
        kept, excluded_count = result
        assert all(row in kept for index, row in enumerate(expected) if index not in damaged_indices), context
        assert len(kept) + excluded_count == ROW_COUNT, context


def write_parquet(path, compression):
    table = pa.Table.from_pylist([json.loads(format_json(puzzle)) for puzzle in PUZZLES])
    pq.write_table(table, path, compression=compression, row_group_size=5)


def write_zip(path, text):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("puzzles.csv", text)


CSV_TEXT = LAYOUTS["csv"].assemble(map(LAYOUTS["csv"].format_row, PUZZLES))
BINARY_WRITERS = {
    "none.parquet": lambda path: write_parquet(path, "none"),
    "snappy.parquet": lambda path: write_parquet(path, "snappy"),
    "zstd.parquet": lambda path: write_parquet(path, "zstd"),
    "gzip.parquet": lambda path: write_parquet(path, "gzip"),
    "brotli.parquet": lambda path: write_parquet(path, "brotli"),
    "lz4.parquet": lambda path: write_parquet(path, "lz4"),
    "csv.gz": lambda path: path.write_bytes(gzip.compress(CSV_TEXT.encode(), mtime=0)),
    "csv.zip": lambda path: write_zip(path, CSV_TEXT),
}


@pytest.mark.parametrize("name", BINARY_WRITERS)
def test_binary_readers_account_for_every_row(name, tmp_path):
    path = tmp_path / name
    BINARY_WRITERS[name](path)
    intact = path.read_bytes()
    assert [row["accepted"] for row in read_puzzle_file(path)[0]] == [[puzzle.uci] for puzzle in PUZZLES]
    for seed in range(ROUND_COUNT):
        rng = random.Random(f"{name} {seed}")
        damaged = bytearray(intact)
        index = rng.randrange(len(damaged))
        if seed % 10:
            damaged[index] ^= 1 << rng.randrange(8)
        else:
            del damaged[index:]
        path.write_bytes(damaged)
        result = read_puzzle_file(path)
        assert result is None or len(result[0]) + result[1] == ROW_COUNT, seed


TRACE_LAYOUTS = {
    "csv": Layout(lambda p: f"{p.id},{p.uci}", "puzzle_id,generated_text\n"),
    "csv-lists": Layout(lambda p: f"{p.id},\"['{p.san}', '{p.san}']\"", "puzzle_id,generated_text\n"),
    "jsonl": Layout(lambda p: json.dumps({"puzzle_id": p.id, "generated_text": [p.uci, p.uci]})),
}


@pytest.mark.parametrize("name", TRACE_LAYOUTS)
def test_score_accounts_for_every_trace_row(name, tmp_path):
    layout = TRACE_LAYOUTS[name]
    (tmp_path / "puzzles.csv").write_text(CSV_TEXT)
    row_texts = [layout.format_row(puzzle) for puzzle in PUZZLES]
    for seed in range(ROUND_COUNT):
        damaged_texts, damaged_indices = damage_rows(row_texts, random.Random(f"{name} {seed}"))
        (tmp_path / "traces").write_text(layout.assemble(damaged_texts))
        context = (seed, {index: damaged_texts[index] for index in damaged_indices})
        out = tmp_path / str(seed)
        is_accepted, _, stderr = run_plyglass(
            "score", tmp_path / "traces", "--puzzles", tmp_path / "puzzles.csv", "--out", out
        )
        assert is_accepted, (context, stderr)
        manifest = json.loads((out / "benchmark_manifest.json").read_text())
        records = [json.loads(line) for line in (out / "traces.jsonl").read_text().split("\n") if line]
        correct_ids = {record["puzzle_id"] for record in records if record["pass_at_k"]["pass@1"] == 1}
        assert all(p.id in correct_ids for index, p in enumerate(PUZZLES) if index not in damaged_indices), context
        excluded_lines = {row["place"] for row in manifest["excluded"] if row["place"].startswith("traces, line")}
        assert len(records) + len(excluded_lines) == ROW_COUNT, context
        assert manifest["rows_read"] == len(records) + len(manifest["excluded"])


OPENINGS = [line.split() for line in (ROOT / "assets/openings.txt").read_text().splitlines()[:4]]


def format_opening(words):
    board = chess.Board()
    for word in words:
        board.push_san(word)
    return chess.Board().variation_san(board.move_stack)


BOOK_LAYOUTS = {
    "lines": Layout(lambda words: format_opening(words) + " {a note}"),
    "wrapped": Layout(lambda words: format_opening(words).replace(" 2.", " {a note}\n2.") + " *", separator="\n\n"),
    "pgn": Layout(lambda words: f'[Event "a"]\n\n{format_opening(words)} {{a note}} *', separator="\n\n"),
    "table": Layout(lambda words: f"a name,{format_opening(words)}", "name,pgn\n"),
}


@pytest.mark.parametrize("name", BOOK_LAYOUTS)
def test_a_damaged_book_is_refused_or_keeps_every_opening(name, tmp_path):
    layout = BOOK_LAYOUTS[name]
    row_texts = [layout.format_row(words) for words in OPENINGS]
    accepted_count = 0
    for seed in range(ROUND_COUNT):
        rng = random.Random(f"{name} {seed}")
        index = rng.randrange(len(row_texts))
        damaged = damage_text(row_texts[index], rng)
        (tmp_path / "book").write_text(layout.assemble([*row_texts[:index], damaged, *row_texts[index + 1 :]]))
        out = tmp_path / str(seed)
        options = ["--random", "--helper", "off", "--max-plies", 2, "--threads", 1, "--precision", "f32"]
        if run_plyglass("match", *options, "--openings", tmp_path / "book", "--out", out)[0]:
            accepted_count += 1
            openings = json.loads((out / "evaluation_spec.json").read_text())["settings"]["openings"]
            assert len(openings) == len(OPENINGS), (seed, damaged)
    assert accepted_count > 0
