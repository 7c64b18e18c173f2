//! What the page shows of a reasoning model's traces.

use plyglass_eval::reasoning::{InspectedTrace, Trace};
use plyglass_games::{Game, san};
use shakmaty::uci::UciMove;

use crate::drawing::{ArrowColor, Drawing};
use crate::inspection::{InspectionRequest, MoveVerdict, format_answer};

#[derive(Clone, Debug, PartialEq)]
pub struct TraceStatus {
    /// The first move.
    pub text: String,
    /// Absent until the first move is known.
    pub verdict: Option<MoveVerdict>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CandidateLine {
    /// The line alone, in SAN.
    pub text: String,
    /// The inspected game, continued by the line.
    pub game: Game,
}

pub fn describe_trace(request: &InspectionRequest, trace: &Trace) -> TraceStatus {
    let first_move = trace.get_first_move();
    if first_move.is_none() && !trace.is_finished {
        return TraceStatus { text: "…".into(), verdict: None };
    }
    let text = format_answer(request.game.position(), first_move);
    TraceStatus { text, verdict: Some(request.judge_move(first_move)) }
}

/// An arrow for each distinct first move, weighted by its fraction of the traces.
pub fn draw_first_moves(traces: &[InspectedTrace], color: ArrowColor) -> Drawing {
    let first_moves: Vec<_> = traces.iter().map(|sample| sample.trace.get_first_move()).collect();
    Drawing::from_samples(&first_moves, UciMove::Null, color)
}

/// Leaves out a line that is not legal after `game`.
pub fn list_candidate_lines(game: &Game, lines: &[Vec<UciMove>]) -> Vec<CandidateLine> {
    let replay_line = |line: &Vec<UciMove>| {
        let mut game = game.clone();
        let mut words = Vec::new();
        for uci in line {
            let played = uci.to_move(game.position()).ok()?;
            words.push(san(game.position(), played));
            game.play(played);
        }
        Some(CandidateLine { text: words.join(" "), game })
    };
    lines.iter().filter_map(replay_line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{BACK_RANK_FEN, create_game, create_puzzle};
    use crate::inspection::Goal;

    #[test]
    fn a_trace_has_no_verdict_until_it_moves_or_ends() {
        let goal = Goal::from_puzzle(Some(create_puzzle(BACK_RANK_FEN, "e1e8")));
        let request = InspectionRequest { game: create_game(BACK_RANK_FEN), goal, settings: Default::default() };
        let describe = |text: &str, is_finished| {
            let status =
                describe_trace(&request, &Trace { moves: vec![text.parse().ok()], is_finished, ..Trace::default() });
            (status.text, status.verdict.map(MoveVerdict::label))
        };
        assert_eq!(describe("", false), ("…".into(), None));
        assert_eq!(describe("", true), ("no move".into(), Some("no move")));
        assert_eq!(describe("e1e8", false), ("Re8#".into(), Some("correct")));
        assert_eq!(describe("e1d8", true), ("Re1-d8".into(), Some("illegal")));
    }

    #[test]
    fn a_candidate_line_continues_the_game() {
        let lines = [["e7e5", "g1f3"], ["e2e4", "e7e5"]].map(|line| line.map(|text| text.parse().unwrap()).to_vec());
        let game = Game::from_movetext("e4").unwrap();
        let expected = CandidateLine { text: "e5 Nf3".into(), game: Game::from_movetext("e4 e5 Nf3").unwrap() };
        assert_eq!(list_candidate_lines(&game, &lines), [expected]);
    }
}
