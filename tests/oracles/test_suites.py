"""Suites, and sweeps that grow: their cells equal `eval`'s, and their significance marks equal scipy's."""

import itertools
import json
import shutil
import subprocess

import numpy as np
import pytest
from conftest import ROOT, needs, plyglass, rows, summary, traces
from scipy import stats

OPTIONS = ["--limit", 40, "--samples", 4, "--device", "cpu", "--precision", "int8"]
MODELS = ["control-hrm-2", "control-hrm-2/step_223", "three-token"]
SUITE = ["suite", "--model", *MODELS, "--puzzles", "mined", "lichess", "--metric", "pass@1", "log_loss", *OPTIONS]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("suite")
    return output_directory, plyglass(*SUITE, "--out", output_directory).strip()


def list_evaluated(*arguments):
    """The lines that a successful command prints before its result, one for each part that it computes."""
    done = subprocess.run(["plyglass", *map(str, arguments)], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return [line for line in done.stderr.split("\n\n")[0].splitlines() if not line.startswith("Resuming")]


def compute_p_value(differences, clusters, resolution):
    """A t-test on the clusters' sums, with two pseudo-observations in its variance."""
    sizes = np.bincount(clusters)
    sums = np.bincount(clusters, differences)
    count = sizes.sum() ** 2 / (sizes**2).sum()
    sum_of_squares = ((sums - differences.mean() * sizes) ** 2).sum() * count / (sizes**2).sum()
    scale = max(np.abs(sums / sizes).max(), resolution)
    standard_error = np.sqrt((sum_of_squares + 2 * scale**2) / (count * (count - 1)))
    return 2 * stats.t.sf(abs(differences.mean()) / standard_error, count - 1)


def check_comparisons(output_directory, metric, get_value, resolution):
    """Recomputes every comparison of `metric` from the traces, and returns those of the summary."""
    result = summary(output_directory)
    cells = {}
    for cell in result["results"] + result["baselines"]:
        records = [row for row in traces(output_directory) if row["part_index"] == cell["part_index"]]
        if metric in cell["micro"]:
            cells[cell["puzzles"], cell["model"]] = {row["puzzle_id"]: row for row in records}
    comparisons = [entry for entry in result["comparisons"] if entry["metric"] == metric]
    assert len(comparisons) == sum(a[0] == b[0] for a, b in itertools.combinations(cells, 2))
    p_values = []
    for entry in comparisons:
        first, second = (cells[entry["puzzles"], model] for model in entry["models"])
        common_ids = [key for key in first if key in second]
        differences = np.array([get_value(first[key]) - get_value(second[key]) for key in common_ids])
        _, clusters = np.unique([first[key]["fen"].rsplit(" ", 2)[0] for key in common_ids], return_inverse=True)
        p_values.append(compute_p_value(differences, clusters, resolution))
        assert entry["common_puzzles"] == len(common_ids)
        assert entry["difference"] == pytest.approx(differences.mean())
        assert entry["p_value"] == pytest.approx(p_values[-1], rel=1e-6)
        assert entry["p_value"] >= stats.ttest_1samp(differences, 0).pvalue
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1)).clip(max=1)
    assert [comparisons[index]["adjusted_p_value"] for index in order] == pytest.approx(adjusted, rel=1e-6)
    assert [comparisons[index]["significant"] for index in order] == list(adjusted < 0.05)
    return comparisons


def get_pass_at_1(row):
    return row["num_correct"] / len(row["outcomes"])


def test_each_cell_is_the_run_of_eval_and_a_pair_that_cannot_run_is_empty(whole, tmp_path):
    result = summary(whole[0])
    assert len(result["results"]) == 5
    assert [cell["model"] for cell in result["baselines"]] == ["Random mover"] * 2
    [empty] = result["empty_cells"]
    assert (empty["model"], empty["puzzles"]) == ("three-token", "lichess")
    assert "only positions" in empty["reason"]
    cell = result["results"][-1]
    plyglass("eval", "--model", cell["model"], "--puzzles", cell["puzzles"], *OPTIONS, "--out", tmp_path)
    assert cell == summary(tmp_path) | {"part_index": cell["part_index"]}


def test_significance_equals_scipys(whole):
    comparisons = check_comparisons(whole[0], "pass@1", get_pass_at_1, 1 / 4)
    assert {entry["significant"] for entry in comparisons} == {True, False}
    check_comparisons(whole[0], "log_loss", lambda row: -np.log(row["target_probability"]), 0)


def test_solvers_are_paired_on_their_common_puzzles_and_a_repeated_position_counts_once(tmp_path):
    originals = rows((ROOT / "assets/puzzles/mined.jsonl").read_text())[:30]
    copies = [row | {"puzzle_id": f"copy-{index}"} for index, row in enumerate(originals[:10])]
    puzzles = tmp_path / "puzzles.jsonl"
    puzzles.write_text("".join(json.dumps(row) + "\n" for row in originals + copies))
    options = ["--max-prompt-tokens", 200, "--samples", 4, "--device", "cpu"]
    plyglass("suite", "--model", "three-token", "--puzzles", puzzles, *options, "--out", tmp_path / "suite")
    [comparison] = check_comparisons(tmp_path / "suite", "pass@1", get_pass_at_1, 1 / 4)
    [cell] = summary(tmp_path / "suite")["results"]
    assert cell["distinct_positions"] < cell["micro"]["puzzles"] == comparison["common_puzzles"] < 40
    assert cell["excluded"] == 40 - cell["micro"]["puzzles"]


def test_adding_a_model_and_a_set_computes_only_the_new_cells(whole, tmp_path):
    plyglass("suite", "--model", *MODELS[1:], "--puzzles", "mined", *OPTIONS, "--out", tmp_path)
    assert list_evaluated(*SUITE, "--out", tmp_path) == [
        "control-hrm-2 on mined",
        "control-hrm-2 on lichess",
        "control-hrm-2/step_223 on lichess",
        "Random mover on lichess",
    ]
    assert traces(tmp_path) == traces(whole[0])
    assert (tmp_path / "link.txt").read_text().strip() == whole[1]


def test_a_later_command_never_loses_records(whole, tmp_path):
    output_directory = shutil.copytree(whole[0], tmp_path / "suite")
    later = ["suite", "--model", "board-hrm", "--puzzles", "mined", *OPTIONS, "--out", output_directory]
    assert "differs in settings" in plyglass(*later, "--seed", 1, ok=False)
    assert list_evaluated(*later) == ["board-hrm on mined"]
    assert len(traces(output_directory)) == len(traces(whole[0])) + 40
    assert len(summary(output_directory)["empty_cells"]) == 2

    # A crash leaves the extended spec beside the records with the earlier indices.
    extended = traces(output_directory)
    shutil.copy(whole[0] / "traces.jsonl", output_directory)
    assert list_evaluated(*later) == ["board-hrm on mined"]
    assert traces(output_directory) == extended


def test_shards_merge_into_the_whole_suite(whole, tmp_path):
    shards = [tmp_path / "1", tmp_path / "2"]
    for shard in shards:
        plyglass(*SUITE, "--shard", f"{shard.name}/2", "--out", shard)
    assert "shard 2/2 is missing" in plyglass("merge", shards[0], "--out", tmp_path / "all", ok=False)
    assert plyglass("merge", *shards, "--out", tmp_path / "all").strip() == whole[1]
    assert summary(tmp_path / "all") == summary(whole[0])


def test_a_link_verifies_each_cell_and_the_marks(whole):
    verdicts = plyglass("verify", whole[1], "--device", "cpu")
    assert verdicts.count("Identical") == 7
    assert "marks equal the rerun's" in verdicts


@needs("stockfish")
def test_a_file_names_engines_and_paths_and_flags_extend_it(tmp_path):
    shutil.copytree(ROOT / "assets/models/board-hrm/step_1000", tmp_path / "mine")
    shutil.copy(ROOT / "tests/inputs/a.csv", tmp_path)
    path = tmp_path / "suite.toml"
    path.write_text(
        'model = ["mine"]\npuzzles = ["a.csv"]\nlimit = 3\ndevice = "cpu"\n'
        '[[engine]]\ncommand = "stockfish"\ngo = "depth 1"\noptions = { Hash = 1 }\n'
    )
    result = json.loads(plyglass("suite", path, "--limit", 5, "--engine", "stockfish", "--random", "--json"))
    assert [cell["micro"]["puzzles"] for cell in result["results"]] == [5] * 4
    assert [cell["settings"]["samples"] for cell in result["results"]] == [16, 1, 1, 16]
    assert result["results"][1]["model"].endswith("(depth 1, Hash=1)")
    inputs = ["--model", tmp_path / "mine", "--puzzles", tmp_path / "a.csv", "--engine", "stockfish", "--device", "cpu"]
    assert "give them with --option" in plyglass("verify", result["link"], *inputs, ok=False)
    assert plyglass("verify", result["link"], *inputs, "--option", "Hash=1").count("Identical") == 4
    path.write_text("limt = 3\n")
    assert "--limt" in plyglass("suite", path, ok=False)


@needs("stockfish")
def test_the_bundled_suite_runs():
    result = json.loads(plyglass("suite", "bundled", "--limit", 2, "--json"))
    assert (len(result["results"]), len(result["empty_cells"])) == (9, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--metric", "pass@32"], "needs k from 1 to 16"),
        (["--model", "lan-hrm", "lan-hrm"], "lan-hrm is given twice"),
        (["--go", "depth 1"], "--go applies to engines"),
        (["--model", "lan-hrm", "--puzzles", "lichess", "--no-baseline"], "no solver can run"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, message):
    assert message in plyglass("suite", *arguments, "--limit", 2, "--device", "cpu", ok=False)


def test_a_sweep_computes_only_new_checkpoints_and_keeps_deleted_ones(tmp_path):
    source = ROOT / "assets/models/board-hrm"
    training = tmp_path / "training"
    sweep = ["sweep", "--limit", 10, "--device", "cpu", "--out", tmp_path / "sweep", "--model", training]
    shutil.copytree(source / "step_4000", training / "step_4000")
    plyglass(*sweep)
    shutil.rmtree(training / "step_4000")
    for name in ("step_1000", "step_16000"):
        shutil.copytree(source / name, training / name)
    assert list_evaluated(*sweep) == ["training/step_1000", "training/step_16000"]
    points = summary(tmp_path / "sweep")
    assert [point["model"] for point in points] == [f"training/step_{step}" for step in (1000, 4000, 16000)]
    assert len(list((tmp_path / "sweep/metrics").iterdir())) == 3

    records = traces(tmp_path / "sweep")
    shutil.copy(ROOT / "assets/models/control-hrm/step_796/model.safetensors", training / "step_1000")
    shutil.copy(ROOT / "assets/models/control-hrm/step_796/config.json", training / "step_1000")
    assert "contents of training/step_1000" in plyglass(*sweep, ok=False)
    assert traces(tmp_path / "sweep") == records


def test_an_export_with_other_metrics_keeps_the_grid(tmp_path):
    command = ["suite", "--model", "lan-causal", "three-token", "--limit", 12, "--out", tmp_path / "run"]
    plyglass(*command, "--metric", "log_loss")
    plyglass(*command)
    assert json.loads((tmp_path / "run/evaluation_spec.json").read_text())["metrics"] == ["pass@1", "log_loss"]
    plyglass("export", tmp_path / "run", "--metric", "top_5", "--out", tmp_path / "table.md")
    assert "share no letter" in (tmp_path / "table.md").read_text()
    assert "--limit" in plyglass(*command, "--min-rating", 1000, ok=False)
