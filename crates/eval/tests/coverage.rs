//! Simulates each kind of interval, and checks that it contains the true value about 95% of the time.
//!
//! `cargo test --release -p plyglass-eval --test coverage -- --nocapture` prints every coverage.

use plyglass_eval::matches::{GameOutcome, GameResult, Standings};
use plyglass_eval::statistics::{Calibration, ClusteredMean, Estimate, Forecast, Mean, PuzzleElo};
use plyglass_eval::tactics::{Average, PuzzleLayout};
use plyglass_games::Bracket;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

const TRIAL_COUNT: usize = 2000;
/// 95%, less three standard errors of the simulation.
const MIN_COVERAGE: f64 = 0.935;
/// With many independent observations, an interval that covers more often than this is needlessly wide.
const MAX_LARGE_SAMPLE_COVERAGE: f64 = 0.985;

fn draw_uniform(rng: &mut ChaCha8Rng) -> f64 {
    (f64::from(rng.next_u32()) + 0.5) / 2f64.powi(32)
}

/// The fraction of 16 samples that succeed.
fn draw_sample_mean(rng: &mut ChaCha8Rng, probability: f64) -> f64 {
    (0..16).filter(|_| draw_uniform(rng) < probability).count() as f64 / 16.0
}

/// pass@1 on a random puzzle. Its probability is Beta(α, 1), which is skewed for a mean near 0 or 1.
fn draw_pass_at_1(rng: &mut ChaCha8Rng, mean: f64) -> f64 {
    let probability = draw_uniform(rng).powf((1.0 - mean) / mean);
    draw_sample_mean(rng, probability)
}

/// `run_trial` returns the true value and its estimate.
fn check_coverage(
    name: &str,
    size: usize,
    has_repeats: bool,
    mut run_trial: impl FnMut(&mut ChaCha8Rng) -> (f64, Estimate),
) {
    let mut rng = ChaCha8Rng::seed_from_u64(size as u64);
    let trials = (0..TRIAL_COUNT).map(|_| run_trial(&mut rng));
    let hit_count = trials.filter(|(truth, estimate)| (estimate.low..=estimate.high).contains(truth)).count();
    let coverage = hit_count as f64 / TRIAL_COUNT as f64;
    let report = format!("{name}, n = {size}, repeats = {has_repeats}: {coverage:.3}");
    println!("{report}");
    assert!(coverage >= MIN_COVERAGE, "{report}");
    assert!(size < 500 || has_repeats || coverage <= MAX_LARGE_SAMPLE_COVERAGE, "{report}");
}

/// For each row, its puzzle's index. With `has_repeats`, a third of the puzzles occur ten times.
fn list_rows(puzzle_count: usize, has_repeats: bool) -> Vec<usize> {
    let count_copies = |puzzle: usize| if has_repeats && puzzle.is_multiple_of(3) { 10 } else { 1 };
    (0..puzzle_count).flat_map(|puzzle| vec![puzzle; count_copies(puzzle)]).collect()
}

/// Simulates runs whose puzzles have `brackets`. `draw_value` takes a puzzle's index.
fn check_puzzle_coverage(
    name: &str,
    brackets: &[Option<Bracket>],
    truth: f64,
    estimate: fn(&Mean) -> Estimate,
    draw_value: impl Fn(&mut ChaCha8Rng, usize) -> f64,
) {
    let average = if brackets[0].is_some() { Average::Macro } else { Average::Micro };
    for has_repeats in [false, true] {
        let rows = list_rows(brackets.len(), has_repeats);
        let fens: Vec<_> = rows.iter().map(usize::to_string).collect();
        let layout = PuzzleLayout::new(rows.iter().zip(&fens).map(|(&puzzle, fen)| (brackets[puzzle], fen.as_str())));
        let weights = layout.assign_weights(average);
        check_coverage(name, brackets.len(), has_repeats, |rng| {
            let by_puzzle: Vec<_> = (0..brackets.len()).map(|puzzle| draw_value(rng, puzzle)).collect();
            let values: Vec<_> = rows.iter().map(|&puzzle| by_puzzle[puzzle]).collect();
            (truth, estimate(&weights.compute_mean(&values).unwrap()))
        });
    }
}

#[test]
fn one_run() {
    for puzzle_count in [10, 40, 500] {
        let brackets = vec![None; puzzle_count];
        for mean in [0.03, 0.3, 0.8] {
            let name = format!("pass@1 of {mean}");
            check_puzzle_coverage(&name, &brackets, mean, Mean::estimate_proportion, |rng, _| {
                draw_pass_at_1(rng, mean)
            });
        }
        // For zeros and ones, any interval's coverage oscillates with the true value: Wilson's is 92.4% at n = 10 and
        // p = 0.7. So this case draws the true value too.
        check_coverage("zeros and ones", puzzle_count, false, |rng| {
            let truth = draw_uniform(rng);
            (
                truth,
                (0..puzzle_count).map(|_| f64::from(draw_uniform(rng) < truth)).collect::<Mean>().estimate_proportion(),
            )
        });
    }
}

#[test]
fn log_loss() {
    for puzzle_count in [10, 40, 500] {
        let estimate = |mean: &Mean| mean.estimate_number(0.0);
        check_puzzle_coverage("log-loss", &vec![None; puzzle_count], 1.0, estimate, |rng, _| -draw_uniform(rng).ln());
    }
}

#[test]
fn puzzle_elo() {
    for puzzle_count in [10, 40, 500] {
        // With a scale of 1,000 the curve is flatter than Elo's, as a model's is. By symmetry, its fit is still 1500.
        for scale in [400.0, 1000.0] {
            check_coverage(&format!("Puzzle Elo at scale {scale}"), puzzle_count, false, |rng| {
                let draw_result = |_| {
                    let rating = 600 + rng.next_u32() % 61 * 30;
                    (rating, draw_uniform(rng) < 1.0 / (1.0 + 10f64.powf((f64::from(rating) - 1500.0) / scale)))
                };
                let [low, high] = PuzzleElo::fit((0..puzzle_count).map(draw_result)).unwrap().get_bounds();
                (1500.0, Estimate { value: f64::NAN, low: low.unwrap_or(f64::MIN), high: high.unwrap_or(f64::MAX) })
            });
        }
    }
}

/// The interval allows for the largest bias that noise can cause, so it covers more often than 95%.
#[test]
fn calibration_error() {
    for puzzle_count in [10, 40, 400] {
        for slope in [1.0, 0.8] {
            check_coverage(&format!("calibration at slope {slope}"), puzzle_count, false, |rng| {
                let draw_forecast = |_| {
                    let confidence = draw_uniform(rng);
                    [Forecast { confidence, is_correct: draw_uniform(rng) < slope * confidence }]
                };
                let forecasts: Vec<_> = (0..puzzle_count).map(draw_forecast).collect();
                ((1.0 - slope) / 2.0, Calibration::measure(&forecasts).unwrap().error)
            });
        }
    }
}

#[test]
fn macro_average() {
    let all_brackets = [Bracket::B1, Bracket::B2, Bracket::B3, Bracket::B4, Bracket::B5];
    for sizes in [[5; 5], [2, 30, 100, 100, 10], [150, 150, 150, 100, 40]] {
        for means in [[0.9, 0.85, 0.75, 0.7, 0.6], [0.2, 0.1, 0.05, 0.03, 0.02]] {
            let strata: Vec<_> = (0..5).flat_map(|stratum| vec![stratum; sizes[stratum]]).collect();
            let brackets: Vec<_> = strata.iter().map(|&stratum| Some(all_brackets[stratum])).collect();
            let truth = means.iter().sum::<f64>() / 5.0;
            check_puzzle_coverage(
                &format!("macro of {truth:.2}"),
                &brackets,
                truth,
                Mean::estimate_proportion,
                |rng, puzzle| draw_pass_at_1(rng, means[strata[puzzle]]),
            );
        }
    }
}

#[test]
fn paired_difference() {
    let in_sixteenths: fn(&Mean) -> Estimate = |mean| mean.estimate_difference(1.0 / 16.0);
    for puzzle_count in [10, 40, 500] {
        let brackets = vec![None; puzzle_count];
        check_puzzle_coverage("rounding flips", &brackets, -0.002, in_sixteenths, |rng, _| {
            draw_sample_mean(rng, 0.004) - draw_sample_mean(rng, 0.006)
        });
        check_puzzle_coverage("two models", &brackets, 0.5, in_sixteenths, |rng, _| {
            draw_pass_at_1(rng, 0.6) - draw_pass_at_1(rng, 0.1)
        });
        check_puzzle_coverage("rare disagreement", &brackets, 0.03, Mean::difference, |rng, _| {
            f64::from(draw_uniform(rng) < 0.04) - f64::from(draw_uniform(rng) < 0.01)
        });
    }
}

/// Each opening shifts both of its games' expected scores, and a fifth of the games are drawn.
fn simulate_match(rng: &mut ChaCha8Rng, game_count: usize, win_rate: f64, repeat_rate: f64) -> Vec<GameOutcome> {
    let mut outcomes: Vec<GameOutcome> = Vec::new();
    let mut opening_bias = 0.0;
    for index in 0..game_count {
        if index.is_multiple_of(2) {
            opening_bias = (2.0 * draw_uniform(rng) - 1.0) * win_rate.min(0.8 - win_rate);
        }
        if index >= 2 && draw_uniform(rng) < repeat_rate {
            let opening = (draw_uniform(rng) * (index / 2) as f64) as usize;
            let earlier = outcomes[2 * opening + index % 2];
            outcomes.push(GameOutcome { index, repeats: earlier.repeats.or(Some(earlier.index)), ..earlier });
            continue;
        }
        let result = match draw_uniform(rng) {
            0.8.. => GameResult::Draw,
            draw if draw < win_rate + opening_bias => GameResult::Win,
            _ => GameResult::Loss,
        };
        outcomes.push(GameOutcome { index, result, repeats: None });
    }
    outcomes
}

#[test]
fn match_score() {
    for game_count in [20, 100, 500] {
        for win_rate in [0.05, 0.4] {
            for repeat_rate in [0.0, 0.2] {
                let name = format!("match with win rate {win_rate}");
                check_coverage(&name, game_count, repeat_rate > 0.0, |rng| {
                    (
                        win_rate + 0.1,
                        Standings::new(&simulate_match(rng, game_count, win_rate, repeat_rate)).score.unwrap(),
                    )
                });
            }
        }
    }
}

/// Games of 20 to 119 plies, each of which scales its plies' mean by a factor from 0.6 to 1.4.
fn draw_games(rng: &mut ChaCha8Rng, game_count: usize, scale_to_value: fn(f64, f64) -> f64) -> ClusteredMean {
    let mut mean = ClusteredMean::default();
    for _ in 0..game_count {
        let ply_count = 20 + rng.next_u32() % 100;
        let scale = 0.6 + 0.8 * draw_uniform(rng);
        mean.add_cluster((0..ply_count).map(|_| scale_to_value(scale, draw_uniform(rng))));
    }
    mean
}

#[test]
fn move_match_and_loss_over_games() {
    for game_count in [1, 3, 6, 30, 500] {
        check_coverage("move match", game_count, false, |rng| {
            let games = draw_games(rng, game_count, |scale, uniform| f64::from(uniform < 0.35 * scale));
            (0.35, games.estimate_proportion().unwrap())
        });
        if game_count < 100 {
            check_coverage("loss over games", game_count, false, |rng| {
                (
                    2.5,
                    draw_games(rng, game_count, |scale, uniform| -2.5 * scale * uniform.ln())
                        .estimate_number()
                        .unwrap(),
                )
            });
        }
    }
}
