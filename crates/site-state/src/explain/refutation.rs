//! An engine's verdict on one move.

use plyglass_eval::engine_output::{EngineScore, MainLine};
use plyglass_eval::tactics::{Grade, compute_win_probability};
use plyglass_games::Game;
use shakmaty::{Color, Position};

/// The most plies of an engine's line that are shown.
const MAX_LINE_PLIES: usize = 10;

/// A move, and the engine's main line after it.
#[derive(Clone)]
pub struct MoveAnalysis {
    /// The game up to the move, the move, and the line.
    pub line: Game,
    /// For the side that made the move, from 0 to 1.
    pub win_probability: f64,
    /// From White's side, as in `+1.2`, or a mate in words.
    pub score_text: String,
}

impl MoveAnalysis {
    /// `game` ends with the move. `reply` is the search of its last position, or `None` if the game is over.
    pub fn new(game: &Game, reply: Option<MainLine>) -> Self {
        let centipawns = Grade::score_last_move(game, reply.as_ref());
        let sign = game.position().turn().fold_wb(1, -1);
        let score_text = match reply.as_ref().map(|reply| reply.score) {
            Some(EngineScore::Centipawns(score)) => format!("{:+.1}", f64::from(sign * score) / 100.0),
            Some(EngineScore::Mate(move_count)) => {
                let winner = if move_count > 0 { game.position().turn() } else { !game.position().turn() };
                format!("{} mates in {}", winner.fold_wb("White", "Black"), move_count.abs())
            }
            None if game.position().is_checkmate() => "Checkmate".into(),
            None => "Draw".into(),
        };
        let mut line = game.clone();
        for played in reply.iter().flat_map(|reply| &reply.moves).take(MAX_LINE_PLIES) {
            let Ok(played) = played.to_move(line.position()) else { break };
            line.play(played);
        }
        Self { line, win_probability: compute_win_probability(centipawns), score_text }
    }

    pub fn get_white_win_probability(&self, mover: Color) -> f64 {
        mover.fold_wb(self.win_probability, 1.0 - self.win_probability)
    }
}

#[test]
fn a_score_is_shown_from_whites_side_and_weighed_from_the_movers() {
    let game = Game::from_movetext("f3 e5 g4").unwrap();
    let analysis = MoveAnalysis::new(&game, MainLine::find_final(&["info score mate 1 pv d8h4".into()]));
    assert_eq!(analysis.score_text, "Black mates in 1");
    assert!(analysis.win_probability < 0.03 && analysis.line.position().is_checkmate());
    assert!(MoveAnalysis::new(&analysis.line, None).get_white_win_probability(Color::Black) < 0.03);
}
