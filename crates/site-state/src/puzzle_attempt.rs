//! The user's attempt at one chess puzzle.

use plyglass_games::{Game, Puzzle, after, san};
use serde::{Deserialize, Serialize};
use shakmaty::{Move, Position, Square};

use crate::feedback::Feedback;
use crate::formatting::format_line;

/// What the board shows after a move that was accepted.
#[derive(Debug, PartialEq)]
pub struct Continuation {
    pub game: Game,
    /// The opponent's move, which follows after a delay.
    pub reply: Option<Move>,
}

/// How an attempt counts in the tally. The first event that decides it is final.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AttemptOutcome {
    /// The whole line was played at the first try.
    Solved,
    /// A move was wrong, or a hint or the solution was shown.
    Missed,
    /// The model's answer was shown first, so the puzzle counts for neither side.
    Revealed,
}

/// Each `game` parameter is the game up to the position on the board.
#[derive(Clone, Debug, PartialEq)]
pub struct PuzzleAttempt {
    puzzle: Puzzle,
    feedback: Feedback,
    is_over: bool,
    hint: Option<Square>,
    outcome: Option<AttemptOutcome>,
}

impl PuzzleAttempt {
    pub fn new(puzzle: Puzzle) -> Self {
        let side = puzzle.game.position().turn().fold_wb("White", "Black");
        let feedback = Feedback::neutral(format!("Find the best move for {side}."));
        Self { puzzle, feedback, is_over: false, hint: None, outcome: None }
    }

    pub fn puzzle(&self) -> &Puzzle {
        &self.puzzle
    }

    /// `None` until the attempt is decided.
    pub fn outcome(&self) -> Option<AttemptOutcome> {
        self.outcome
    }

    pub fn reveal_model_answer(&mut self) {
        self.outcome.get_or_insert(AttemptOutcome::Revealed);
    }

    pub fn feedback(&self) -> &Feedback {
        &self.feedback
    }

    /// Whether the puzzle is solved or its solution was shown. Any move may then be tried.
    pub fn is_over(&self) -> bool {
        self.is_over
    }

    pub fn hint(&self) -> Option<Square> {
        self.hint
    }

    /// The rest of the puzzle, if `game` follows the solution up to a turn of the solver's.
    pub fn get_remainder(&self, game: &Game) -> Option<Puzzle> {
        let puzzle = &self.puzzle;
        let played = game.moves().strip_prefix(puzzle.game.moves())?;
        let solution = puzzle.solution.strip_prefix(played)?;
        let is_solver_turn = game.start() == puzzle.game.start() && played.len().is_multiple_of(2);
        (is_solver_turn && !solution.is_empty()).then(|| Puzzle {
            alternatives: if played.is_empty() { puzzle.alternatives.clone() } else { Vec::new() },
            game: game.clone(),
            solution: solution.to_vec(),
            ..puzzle.clone()
        })
    }

    /// Judges the legal move `played`, and returns `None` if it is wrong. Any checkmate is right.
    pub fn play(&mut self, game: &Game, played: Move) -> Option<Continuation> {
        let Some(remainder) = self.get_remainder(game).filter(|_| !self.is_over) else {
            return Some(Continuation { game: game.continued(&[played]), reply: None });
        };
        let name = san(game.position(), played);
        let is_checkmate = after(game.position(), played).is_checkmate();
        if !is_checkmate && remainder.accepted().all(|accepted| accepted != played) {
            self.feedback = Feedback::wrong(format!("{name} is not it. Try again."));
            self.outcome.get_or_insert(AttemptOutcome::Missed);
            return None;
        }
        let reply = (played == remainder.target() && remainder.solution.len() > 2).then(|| remainder.solution[1]);
        self.hint = None;
        self.is_over = reply.is_none();
        if self.is_over {
            self.outcome.get_or_insert(AttemptOutcome::Solved);
        }
        let next_step = if self.is_over { "Solved!" } else { "Keep going." };
        self.feedback = Feedback::correct(format!("{name} is right. {next_step}"));
        Some(Continuation { game: game.continued(&[played]), reply })
    }

    pub fn show_hint(&mut self, game: &Game) {
        self.hint = self.get_remainder(game).and_then(|remainder| remainder.target().from());
        if let Some(square) = self.hint {
            self.feedback = Feedback::neutral(format!("Move the piece on {square}."));
            self.outcome.get_or_insert(AttemptOutcome::Missed);
        }
    }

    /// Ends the attempt. Returns the game with the whole solution.
    pub fn show_solution(&mut self) -> Game {
        let Puzzle { game, solution, .. } = &self.puzzle;
        let movetext = format_line(&Game::new(game.position().clone()).continued(solution));
        self.feedback = Feedback::neutral(format!("The solution: {movetext}"));
        self.is_over = true;
        self.hint = None;
        self.outcome.get_or_insert(AttemptOutcome::Missed);
        game.continued(solution)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::feedback::FeedbackKind;
    use crate::fixtures::{BACK_RANK_FEN, create_puzzle, find_move};

    fn create_mate_in_two() -> Puzzle {
        create_puzzle("r5k1/5ppp/8/8/8/8/4R3/4R1K1 w - - 0 1", "e2e8 a8e8 e1e8")
    }

    #[test]
    fn a_wrong_move_is_rejected_and_a_right_one_gets_its_reply() {
        let puzzle = create_mate_in_two();
        let start = puzzle.game.clone();
        let mut attempt = PuzzleAttempt::new(puzzle);
        assert_eq!(attempt.play(&start, find_move(&start, "Re3")), None);
        assert_eq!(attempt.feedback().kind, FeedbackKind::Wrong);

        let Continuation { game, reply } = attempt.play(&start, find_move(&start, "Re8+")).unwrap();
        assert_eq!(reply, Some(find_move(&game, "Rxe8")));
        assert_eq!(attempt.get_remainder(&game), None);
        assert!(!attempt.is_over());

        let game = game.continued(reply.as_slice());
        attempt.show_hint(&game);
        assert_eq!(attempt.hint(), Some(Square::E1));
        assert_eq!(attempt.play(&game, find_move(&game, "Rxe8#")).unwrap().reply, None);
        assert!(attempt.is_over() && attempt.hint().is_none());
    }

    #[test]
    fn only_an_unaided_first_try_is_solved() {
        let puzzle = create_puzzle(BACK_RANK_FEN, "e1e8");
        let game = &puzzle.game;
        let solve_after = |prepare: &dyn Fn(&mut PuzzleAttempt)| {
            let mut attempt = PuzzleAttempt::new(puzzle.clone());
            prepare(&mut attempt);
            attempt.play(game, puzzle.target());
            attempt.reveal_model_answer();
            attempt.outcome().unwrap()
        };
        assert_eq!(solve_after(&|_| {}), AttemptOutcome::Solved);
        assert_eq!(solve_after(&|attempt| drop(attempt.play(game, find_move(game, "Re3")))), AttemptOutcome::Missed);
        assert_eq!(solve_after(&|attempt| attempt.show_hint(game)), AttemptOutcome::Missed);
        assert_eq!(solve_after(&|attempt| drop(attempt.show_solution())), AttemptOutcome::Missed);
        assert_eq!(solve_after(&PuzzleAttempt::reveal_model_answer), AttemptOutcome::Revealed);
    }

    #[test]
    fn another_checkmate_solves() {
        let puzzle = create_puzzle(BACK_RANK_FEN, "e1e8");
        let mut attempt = PuzzleAttempt::new(puzzle.clone());
        attempt.play(&puzzle.game, find_move(&puzzle.game, "Rb8#"));
        assert_eq!(*attempt.feedback(), Feedback::correct("Rb8# is right. Solved!"));
    }

    #[test]
    fn any_move_is_accepted_after_the_solution_is_shown() {
        let puzzle = create_mate_in_two();
        let mut attempt = PuzzleAttempt::new(puzzle.clone());
        assert_eq!(attempt.show_solution().moves().len(), 3);
        assert!(attempt.play(&puzzle.game, find_move(&puzzle.game, "Re3")).is_some());
    }
}
