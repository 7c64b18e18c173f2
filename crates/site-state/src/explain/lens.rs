//! The moves that a chart of the logit lens follows.

use plyglass_interpret::LensStage;
use shakmaty::uci::UciMove;

const MAX_TRACKED_MOVES: usize = 5;

/// The probability of `played` among `candidates`, which is 0 if it is not legal.
pub fn find_probability(candidates: &[(UciMove, f64)], played: UciMove) -> f64 {
    candidates.iter().find(|(candidate, _)| *candidate == played).map_or(0.0, |&(_, probability)| probability)
}

/// The model's final choice, then `target`, and then the moves with the highest probability at any stage.
pub fn list_tracked_moves(lens: &[LensStage], target: Option<UciMove>) -> Vec<UciMove> {
    let mut peaks: Vec<_> = lens.iter().flat_map(|stage| &stage.candidates).collect();
    peaks.sort_by(|a, b| b.1.total_cmp(&a.1));
    let choice = lens.last().and_then(|stage| stage.candidates.first()).map(|&(played, _)| played);
    let mut tracked = Vec::new();
    for played in choice.into_iter().chain(target).chain(peaks.into_iter().map(|&(played, _)| played)) {
        if tracked.len() < MAX_TRACKED_MOVES && !tracked.contains(&played) {
            tracked.push(played);
        }
    }
    tracked
}

#[test]
fn a_move_that_led_early_is_tracked_after_the_choice_and_the_target() {
    let parse = |text: &str| text.parse::<UciMove>().unwrap();
    let create_stage = |moves: [(&str, f64); 3]| LensStage {
        kind: plyglass_interpret::StageKind::Embedding,
        candidates: moves.map(|(text, probability)| (parse(text), probability)).into(),
    };
    let lens = [
        create_stage([("a2a3", 0.9), ("b2b3", 0.1), ("c2c3", 0.0)]),
        create_stage([("b2b3", 0.5), ("a2a3", 0.3), ("c2c3", 0.2)]),
    ];
    assert_eq!(list_tracked_moves(&lens, Some(parse("c2c3"))), ["b2b3", "c2c3", "a2a3"].map(parse));
}
