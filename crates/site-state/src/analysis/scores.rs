//! A model's probability for each move of a game, filled in one ply at a time.

use plyglass_eval::model::MovePrediction;
use plyglass_eval::statistics::percent;
use plyglass_games::{Game, san, uci};
use plyglass_runs::ArtifactRef;
use shakmaty::{Chess, Move};

use super::format_move_number;

#[derive(Clone, Debug, PartialEq)]
pub struct MoveScore {
    pub probability: f64,
    /// A sentence with the move, its probability and the model's own choice.
    pub description: String,
}

impl MoveScore {
    /// `prediction` is for `position`.
    pub fn new(position: &Chess, played: Move, prediction: &MovePrediction) -> Self {
        let candidates = &prediction.candidates;
        let probability = candidates.iter().find(|(other, _)| *other == uci(played)).map_or(0.0, |&(_, value)| value);
        let first_choice = prediction.chosen.to_move(position).ok().filter(|&best| best != played);
        let comparison =
            first_choice.map_or("its first choice".into(), |best| format!("it prefers {}", san(position, best)));
        let number = format_move_number(position);
        let description = format!("{number} {}: {}, {comparison}", san(position, played), percent(probability));
        Self { probability, description }
    }
}

/// The scores of the first plies of a game, with the model and the game that they belong to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GameScores {
    model: ArtifactRef,
    game: Game,
    scores: Vec<MoveScore>,
}

impl GameScores {
    /// The scores that hold for `model` on `game`, indexed by ply from 0.
    pub fn get_valid(&self, model: &ArtifactRef, game: &Game) -> &[MoveScore] {
        if self.model != *model || self.game.start() != game.start() {
            return &[];
        }
        let shared_count = self.game.moves().iter().zip(game.moves()).take_while(|(old, new)| old == new).count();
        &self.scores[..shared_count.min(self.scores.len())]
    }

    /// Keeps only the scores that hold for `model` on `game`, and returns their number.
    pub fn rebase(&mut self, model: &ArtifactRef, game: &Game) -> usize {
        self.scores.truncate(self.get_valid(model, game).len());
        self.model = model.clone();
        self.game = game.clone();
        self.scores.len()
    }

    /// Adds the score of the next ply.
    pub fn push(&mut self, score: MoveScore) {
        self.scores.push(score);
    }
}

#[test]
fn scores_hold_only_for_their_model_and_the_shared_plies() {
    let model = ArtifactRef::bundled("first");
    let game = Game::from_movetext("e4 e5 Nf3").unwrap();
    let mut scores = GameScores::default();
    assert_eq!(scores.rebase(&model, &game), 0);
    for probability in [0.1, 0.2, 0.3] {
        scores.push(MoveScore { probability, description: String::new() });
    }
    assert_eq!(scores.get_valid(&ArtifactRef::bundled("second"), &game), []);
    for (movetext, expected_count) in [("e4 e5 Nf3 Nc6", 3), ("e4 c5 Nf3", 1), ("e4 e5 Nf3", 1), ("d4", 0)] {
        assert_eq!(scores.rebase(&model, &Game::from_movetext(movetext).unwrap()), expected_count, "{movetext}");
    }
}
