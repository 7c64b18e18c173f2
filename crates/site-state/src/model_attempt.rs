//! A model's attempt at a puzzle, by the rule of the whole-line metric.

use plyglass_eval::tactics::{LineStatus, judge_line_move};
use plyglass_games::{Game, Puzzle, san};
use shakmaty::uci::UciMove;

use crate::formatting::format_line;
use crate::inspection::format_answer;

#[derive(Clone, Debug, PartialEq)]
pub struct ModelAttempt {
    pub is_solved: bool,
    /// A sentence with the moves that the model played.
    pub description: String,
}

impl ModelAttempt {
    /// Plays the moves of `choose_move` against the recorded replies, until one ends the attempt.
    pub async fn play<E>(
        puzzle: &Puzzle,
        mut choose_move: impl AsyncFnMut(&Game) -> Result<UciMove, E>,
    ) -> Result<Self, E> {
        let mut ply = 0;
        loop {
            let answer = choose_move(&puzzle.game.continued(&puzzle.solution[..ply])).await?;
            match judge_line_move(puzzle, ply, Some(answer)) {
                LineStatus::Continues => ply += 2,
                status => return Ok(Self::describe(puzzle, ply, answer, status == LineStatus::Solved)),
            }
        }
    }

    /// `answer` is the model's last move, at index `ply` of the solution.
    fn describe(puzzle: &Puzzle, ply: usize, answer: UciMove, is_solved: bool) -> Self {
        let line = Game::new(puzzle.game.position().clone()).continued(&puzzle.solution[..ply]);
        let position = line.position();
        let description = match answer.to_move(position) {
            Ok(played) if is_solved => format!("It played {}.", format_line(&line.continued(&[played]))),
            _ => {
                let opening = if ply == 0 { "It".into() } else { format!("After {} it", format_line(&line)) };
                let expected = san(position, puzzle.solution[ply]);
                format!("{opening} played {} instead of {expected}.", format_answer(position, Some(answer)))
            }
        };
        Self { is_solved, description }
    }

    pub fn get_verdict(&self, is_solved_by_user: bool) -> &'static str {
        match (self.is_solved, is_solved_by_user) {
            (true, true) => "The model solved it too.",
            (true, false) => "The model solved it.",
            (false, _) => "The model missed it.",
        }
    }
}

#[test]
fn the_model_must_find_every_move_of_the_line() {
    use std::task::{Context, Poll, Waker};
    let puzzle = crate::fixtures::create_puzzle("r5k1/5ppp/8/8/8/8/4R3/4R1K1 w - - 0 1", "e2e8 a8e8 e1e8");
    for (answers, is_solved, description) in [
        ("e2e8 e1e8", true, "It played 1.\u{a0}Re8+ Rxe8 2.\u{a0}Rxe8#."),
        ("e2e8 e1d1", false, "After 1.\u{a0}Re8+ Rxe8 it played Rd1 instead of Rxe8#."),
        ("e2e3", false, "It played Re3 instead of Re8+."),
    ] {
        let mut answers = answers.split(' ');
        let attempt = ModelAttempt::play(&puzzle, async |_: &Game| answers.next().unwrap().parse());
        let result = std::pin::pin!(attempt).poll(&mut Context::from_waker(Waker::noop())).map(Result::unwrap);
        assert_eq!(result, Poll::Ready(ModelAttempt { is_solved, description: description.into() }));
    }
}
