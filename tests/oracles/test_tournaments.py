"""Tournaments: ratings and intervals equal scipy's, from the PGN as python-chess reads it."""

import itertools
import shutil

import chess.pgn
import numpy as np
import pytest
from conftest import needs, plyglass, summary, traces
from scipy import optimize, special, stats

PLAYERS = ["control-hrm-2", "board-hrm"]
OPTIONS = ["--games", 6, "--helper", "on", "--precision", "int8"]
ENGINE = ["--engine", "stockfish", "--go", "nodes 1000"]
ELO_PER_LOGIT = 400 / np.log(10)

pytestmark = needs("stockfish")


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("tournament")
    link = plyglass("tournament", "--model", *PLAYERS, *ENGINE, "--random", *OPTIONS, "--out", output_directory)
    return output_directory, link.strip()


def read_points(path):
    """For each pair of players in sorted order, the first one's points in each opening's scored games."""
    points = {}
    with open(path) as file:
        while game := chess.pgn.read_game(file):
            assert not game.errors
            white, black, result = (game.headers[name] for name in ("White", "Black", "Result"))
            if result != "*":
                assert result == game.end().board().result(claim_draw=True)
                white_points = {"1-0": 1, "1/2-1/2": 0.5, "0-1": 0}[result]
                opening = (int(game.headers["Round"].split(".")[1]) - 1) // 2
                games = points.setdefault(tuple(sorted([white, black])), {}).setdefault(opening, [])
                games.append(white_points if white < black else 1 - white_points)
    return {pair: list(openings.values()) for pair, openings in points.items()}


def compute_design_effect(clusters):
    sizes = np.array([len(games) for games in clusters])
    sums = np.array([sum(games) for games in clusters])
    mean = sums.sum() / sizes.sum()
    count = sizes.sum() ** 2 / (sizes**2).sum()
    sum_of_squares = ((sums - mean * sizes) ** 2).sum() * count / (sizes**2).sum()
    return sizes.sum() / count * min(1, (sum_of_squares + 1) / (count * mean * (1 - mean) + 1))


def test_ratings_and_intervals_equal_scipys(whole):
    result = summary(whole[0])
    points = read_points(whole[0] / "games.pgn")
    names = sorted(entry["player"] for entry in result["ratings"])
    pairs = list(itertools.combinations(names, 2))
    design = np.array([[(name == first) - (name == second) for name in names] for first, second in pairs])
    virtual_games = 1 / (len(names) - 1)
    games = np.array([sum(map(len, points[pair])) for pair in pairs]) + virtual_games
    scores = np.array([sum(map(sum, points[pair])) for pair in pairs]) + virtual_games / 2
    design_effects = np.array([compute_design_effect(points[pair]) for pair in pairs])
    anchor_weights = np.isin(names, result["anchors"]) / len(result["anchors"])

    def compute_deviance(strengths):
        gaps = design @ strengths
        return -2 * (scores @ special.log_expit(gaps) + (games - scores) @ special.log_expit(-gaps))

    def fit_strengths(rows, targets):
        constraint = optimize.LinearConstraint(rows, targets, targets)
        return optimize.minimize(compute_deviance, np.zeros(len(names)), constraints=constraint, tol=1e-12)

    def compute_excess(logit, unit_vector, threshold):
        return fit_strengths([anchor_weights, unit_vector], [0, logit]).fun - threshold

    best = fit_strengths([anchor_weights], [0])
    information = games * special.expit(design @ best.x) * special.expit(-design @ best.x)
    covariance = np.linalg.pinv(design.T * information @ design)
    assert len(result["anchors"]) > 1
    for entry in result["ratings"]:
        index = names.index(entry["player"])
        assert entry["elo"] == pytest.approx(ELO_PER_LOGIT * best.x[index], abs=0.1)
        unit_vector = np.eye(len(names))[index]
        variances = information * (design @ covariance @ (unit_vector - anchor_weights)) ** 2
        threshold = best.fun + stats.chi2.ppf(0.95, 1) * np.average(design_effects, weights=variances)
        for bound, step in zip(entry["interval"], (-10, 10), strict=True):
            if bound is not None:
                logit = optimize.brentq(compute_excess, best.x[index], best.x[index] + step, (unit_vector, threshold))
                assert bound == pytest.approx(ELO_PER_LOGIT * logit, abs=0.1)


def test_a_player_that_loses_everything_has_only_an_upper_bound(tmp_path):
    plyglass("tournament", "--engine", "stockfish", "--go", "depth 6", "--games", 4, "--out", tmp_path)
    winner, loser = summary(tmp_path)["ratings"]
    assert (winner["wins"], winner["elo"]) == (4, 0)
    assert loser["elo"] == pytest.approx(ELO_PER_LOGIT * special.logit(0.5 / 5))
    assert loser["interval"][0] is None
    # Two openings cannot show which player is stronger.
    assert loser["interval"][1] > 0


def test_adding_a_player_plays_only_its_games(tmp_path):
    options = ["--games", 2, "--max-plies", 30, "--out", tmp_path / "run"]
    plyglass("tournament", "--model", PLAYERS[0], "--random", *options)
    before = traces(tmp_path / "run")
    plyglass("tournament", "--model", *reversed(PLAYERS), "--random", *options)
    after = traces(tmp_path / "run")
    # A game that was played again would have other timings.
    assert after[:2] == before and len(after) == 6
    assert "a tournament with board-hrm" in plyglass(
        "tournament", "--model", PLAYERS[0], "--random", *options, ok=False
    )
    assert traces(tmp_path / "run") == after


def test_an_interrupted_tournament_resumes_to_the_same_link_which_verifies(whole, tmp_path):
    output_directory = shutil.copytree(whole[0], tmp_path / "run")
    records = output_directory / "traces.jsonl"
    records.write_bytes(records.read_bytes()[:-20_000])
    link = plyglass("tournament", "--model", *PLAYERS, *ENGINE, "--random", *OPTIONS, "--out", output_directory)
    assert link.strip() == whole[1]
    assert "with --engine" in plyglass("verify", whole[1], ok=False)
    assert plyglass("verify", whole[1], "--engine", "stockfish").count("Identical") == 6
