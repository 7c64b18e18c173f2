"""Run directories: shards, resuming, links and exports."""

import json
import subprocess
import time

import pyarrow.parquet as pq
import pytest
from conftest import plyglass, summary, traces

EVAL = ["eval", "--model", "lan-causal", "--device", "cpu", "--limit", 120]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    out = tmp_path_factory.mktemp("whole")
    return out, plyglass(*EVAL, "--threads", 1, "--out", out).strip()


def test_shards_merge_into_exactly_the_whole_run(whole, tmp_path):
    shards = [tmp_path / str(number) for number in (1, 2, 3)]
    for shard in shards:
        plyglass(*EVAL, "--shard", f"{shard.name}/3", "--out", shard)
    assert "shard 3/3 is missing" in plyglass("merge", *shards[:2], "--out", tmp_path / "all", ok=False)
    assert plyglass("merge", *shards, "--out", tmp_path / "all").strip() == whole[1]
    assert traces(tmp_path / "all") == traces(whole[0])


def test_a_killed_run_resumes_to_the_same_result_and_no_other_run_replaces_it(whole, tmp_path):
    records = tmp_path / "traces.jsonl"
    process = subprocess.Popen(["plyglass", *map(str, EVAL), "--out", tmp_path])
    deadline = time.monotonic() + 60
    while not (records.exists() and records.stat().st_size > 20_000):
        assert time.monotonic() < deadline, "the run wrote no records"
        time.sleep(0.002)
    process.kill()
    process.wait()
    records.write_bytes(records.read_bytes()[:19_000])
    assert "differs in settings" in plyglass(*EVAL, "--seed", 1, "--out", tmp_path, ok=False)
    assert plyglass(*EVAL, "--out", tmp_path).strip() == whole[1]
    assert traces(tmp_path) == traces(whole[0])


def test_records_of_another_model_are_not_resumed(whole, tmp_path):
    command = ["eval", "--model", "lan-hrm", "--device", "cpu", "--limit", 120, "--out", tmp_path]
    plyglass(*command)
    (tmp_path / "traces.jsonl").write_bytes((whole[0] / "traces.jsonl").read_bytes())
    assert "a record of another run" in plyglass(*command, ok=False)
    assert traces(tmp_path) == traces(whole[0])


def test_a_link_verifies_with_its_own_model_only(whole):
    assert plyglass("verify", whole[1]).startswith("Identical")
    assert "Not the same model" in plyglass("verify", whole[1], "--model", "lan-hrm", ok=False)
    assert "damaged" in plyglass("verify", whole[1][:-9], ok=False)


def test_exported_traces_score_the_same(whole, tmp_path):
    plyglass("export", whole[0], "--out", tmp_path / "traces.parquet")
    table = pq.read_table(tmp_path / "traces.parquet").to_pylist()
    assert [row["generated_text"] for row in table] == [row["generated_text"] for row in traces(whole[0])]
    plyglass("score", tmp_path / "traces.parquet", "--limit", 120, "--out", tmp_path / "scored")
    assert summary(tmp_path / "scored")["micro"]["pass@4"] == summary(whole[0])["micro"]["pass@4"] > 0


def test_a_sweep_holds_each_checkpoints_own_run(tmp_path):
    link = plyglass("sweep", "--model", "lan-causal", "--limit", 30, "--precision", "int8", "--out", tmp_path / "sweep")
    points = summary(tmp_path / "sweep")
    plyglass("eval", "--model", points[-1]["model"], "--limit", 30, "--precision", "int8", "--out", tmp_path / "one")
    assert points[-1]["micro"] == summary(tmp_path / "one")["micro"]
    assert pq.read_table(tmp_path / "sweep/traces.parquet").num_rows == 30 * len(points)
    assert plyglass("verify", link.strip()).count("Identical") == len(points)


@pytest.mark.parametrize("precision", ["int8", "int4"])
def test_a_gpu_agrees_with_the_cpu(precision, gpu, tmp_path):
    link = plyglass("eval", "--limit", 6, "--precision", precision, "--device", gpu, "--out", tmp_path)
    assert summary(tmp_path)["precision"] == precision
    assert all(row["device"].startswith("WebGPU") for row in traces(tmp_path))
    assert plyglass("verify", link.strip(), "--device", "cpu").startswith(("Identical", "Agrees"))


def test_an_audit_tells_the_same_checkpoint_from_another_sampler(whole, tmp_path):
    def audit(name, *options):
        plyglass(*EVAL, *options, "--out", tmp_path / name)
        renamed = [
            {"which": r["puzzle_id"], "said": r["generated_text"], "prompt_token_ids": r["prompt_token_ids"]}
            for r in traces(tmp_path / name)
        ]
        (tmp_path / "theirs.json").write_text(json.dumps(renamed))
        assert "it has prompttokenids, said, which" in plyglass("score", tmp_path / "theirs.json", ok=False)
        plyglass(
            "score",
            tmp_path / "theirs.json",
            "--id-column",
            "which",
            "--text-column",
            "said",
            "--out",
            tmp_path / f"{name}-scored",
        )
        return subprocess.run(
            ["plyglass", "compare", tmp_path / f"{name}-scored", whole[0]], capture_output=True, text=True
        ).stderr

    same = audit("reseeded", "--seed", 5)
    assert "equal ours on all 120" in same and same.count("within sampling noise") == 2
    assert "beyond sampling noise" in audit("colder", "--temperature", 0.7)


def test_export_knows_a_sweep_by_its_spec_and_not_by_a_chart_in_its_directory(tmp_path):
    run, sweep = tmp_path / "run", tmp_path / "sweep"
    plyglass("eval", "--device", "cpu", "--limit", 5, "--out", run)
    for name in ("figure.svg", "table.md"):
        plyglass("export", run, "--out", run / name)
    assert "pass@1" in (run / "table.md").read_text()
    plyglass("sweep", "--device", "cpu", "--limit", 5, "--out", sweep)
    plyglass("export", sweep, "--out", tmp_path / "curve.svg")
    assert "Training step" in (tmp_path / "curve.svg").read_text()
