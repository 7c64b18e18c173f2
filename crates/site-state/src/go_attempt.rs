//! The user's attempt at one Go problem. The user always plays the solver's colour.

use plyglass_games::go::{Board, Line, Mark, Objective, Point, Problem, Stone};

use crate::feedback::{Feedback, FeedbackKind};

#[derive(Clone)]
pub struct GoAttempt {
    problem: Problem,
    /// Always legal.
    moves: Vec<Stone>,
    /// How many of `moves` are on the board.
    ply: usize,
    feedback: Feedback,
}

impl GoAttempt {
    pub fn new(problem: Problem) -> Self {
        Self { feedback: Feedback::neutral(problem.get_objective_text() + "."), problem, moves: Vec::new(), ply: 0 }
    }

    pub fn feedback(&self) -> &Feedback {
        &self.feedback
    }

    pub fn visible_moves(&self) -> &[Stone] {
        &self.moves[..self.ply]
    }

    pub fn get_board(&self) -> Board {
        self.problem.replay(self.visible_moves()).expect("only legal moves are kept")
    }

    pub fn list_marks(&self) -> Vec<Mark> {
        self.problem.find_marks(self.visible_moves()).to_vec()
    }

    /// The author's comments on the position on the board, and on the solver's move if a reply followed it.
    pub fn get_comment(&self) -> String {
        let moves = self.visible_moves();
        let Some(last_solver_index) = moves.iter().rposition(|stone| self.is_solver_move(stone)) else {
            return self.problem.comment.clone();
        };
        let find_comment = |index: usize| {
            let line = self.problem.lines.iter().find(|line| line.moves.starts_with(&moves[..=index]))?;
            let earlier = line.move_comments.iter().find(|(other, _)| *other == index).map(|(_, comment)| comment);
            let comment = earlier.or((line.moves.len() == index + 1).then_some(&line.comment))?;
            // These two only mark a solution.
            Some(comment.replace("RIGHT", "").trim().to_owned()).filter(|text| !text.is_empty() && text != "+")
        };
        (last_solver_index..moves.len()).filter_map(find_comment).collect::<Vec<_>>().join("\n")
    }

    /// The solver's last stone with its verdict, and the opponent's reply if there is one.
    pub fn list_markers(&self) -> Vec<(Point, FeedbackKind)> {
        let moves = self.visible_moves();
        let first_index = moves.iter().rposition(|stone| self.is_solver_move(stone)).unwrap_or_default();
        let create_marker = |index: usize| {
            let kind = match self.is_solver_move(&moves[index]) {
                true if self.is_right(&moves[..=index]) => FeedbackKind::Correct,
                true => FeedbackKind::Wrong,
                false => FeedbackKind::Neutral,
            };
            Some((moves[index].point?, kind))
        };
        (first_index..moves.len()).filter_map(create_marker).collect()
    }

    /// Whether the moves, on the board or not, complete a right line.
    pub fn is_over(&self) -> bool {
        self.is_solved(&self.moves)
    }

    /// The objective in plain words.
    pub fn explain_objective(&self) -> String {
        let (own, opposing) = self.problem.turn().fold_wb(("white", "black"), ("black", "white"));
        let goal = match self.problem.objective {
            Some(Objective::Kill) => format!("so that the surrounded {opposing} group cannot make two eyes"),
            Some(Objective::Live) => format!("so that the surrounded {own} group cannot be captured"),
            None => "on the best point".into(),
        };
        format!("Place a {own} stone {goal}.")
    }

    pub fn can_step(&self, offset: isize) -> bool {
        self.ply.checked_add_signed(offset).is_some_and(|ply| ply <= self.moves.len())
    }

    pub fn step(&mut self, offset: isize) {
        self.ply = self.ply.saturating_add_signed(offset).min(self.moves.len());
    }

    fn show_moves(&mut self, moves: Vec<Stone>, feedback: Feedback) {
        self.ply = moves.len();
        self.moves = moves;
        self.feedback = feedback;
    }

    pub fn restart(&mut self) {
        self.show_moves(Vec::new(), Feedback::neutral(self.problem.get_objective_text() + "."));
    }

    pub fn show_line(&mut self, line: &Line) {
        let feedback =
            if line.is_right { Feedback::correct("This line works.") } else { Feedback::wrong("This line fails.") };
        self.show_moves(line.moves.clone(), feedback);
    }

    pub fn show_solution(&mut self) {
        let solution = self.find_line(&[]).expect("a checked problem has a right line").moves.clone();
        let name = solution[0].point.map_or("a pass".into(), |point| point.name(self.problem.size));
        let message = match solution.len() {
            1 => format!("The solution is {name}."),
            _ => format!("The solution starts with {name}: step through it."),
        };
        self.show_moves(solution, Feedback::neutral(message));
        self.ply = 1;
    }

    /// A line that begins with `moves`, and a right one where there is one.
    fn find_line(&self, moves: &[Stone]) -> Option<&Line> {
        self.problem.lines.iter().filter(|line| line.moves.starts_with(moves)).min_by_key(|line| !line.is_right)
    }

    /// Whether `moves` begin a right line.
    fn is_right(&self, moves: &[Stone]) -> bool {
        self.find_line(moves).is_some_and(|line| line.is_right)
    }

    fn is_solved(&self, moves: &[Stone]) -> bool {
        self.problem.lines.iter().any(|line| line.is_right && moves.starts_with(&line.moves))
    }

    fn is_solver_move(&self, stone: &Stone) -> bool {
        stone.is_white == self.problem.white_to_move
    }

    fn append_reply(&self, moves: &mut Vec<Stone>) {
        let next = self.find_line(moves).and_then(|line| line.moves.get(moves.len()));
        let reply = next.filter(|stone| !self.is_solver_move(stone) && !self.is_solved(moves));
        moves.extend(reply);
    }

    /// The moves after which a stone at `point` is judged, or `None` if the board shows a finished solution.
    fn find_base(&self, point: Point) -> Option<Vec<Stone>> {
        let mut moves = self.visible_moves().to_vec();
        // The solver's last move may be played again, as after "Solution" has shown it.
        moves.pop_if(|last| self.is_solver_move(last) && last.point == Some(point));
        if self.is_solved(&moves) {
            return None;
        }
        // A wrong move is taken back, with all that followed it.
        if !self.is_right(&moves) {
            while !self.is_right(&moves) {
                moves.pop();
            }
            return Some(moves);
        }
        if moves.last().is_some_and(|last| self.is_solver_move(last)) {
            self.append_reply(&mut moves);
        }
        (!self.is_solved(&moves)).then_some(moves)
    }

    /// Plays the point that `name` gives as a column and a row.
    pub fn play_named(&mut self, name: &str) {
        match Point::from_name(name, self.problem.size) {
            Some(point) => self.play(point),
            None => self.feedback = Feedback::wrong("Type a column and a row, such as B18."),
        }
    }

    pub fn play(&mut self, point: Point) {
        let Some(mut moves) = self.find_base(point) else {
            self.feedback = Feedback::neutral("This line is solved. Start again to try other moves.");
            return;
        };
        moves.push(Stone { is_white: self.problem.white_to_move, point: Some(point) });
        if let Err(cause) = self.problem.replay(&moves) {
            self.feedback = Feedback::wrong(format!("That cannot be played: {cause}."));
            return;
        }
        let name = point.name(self.problem.size);
        let is_right = self.is_right(&moves);
        self.append_reply(&mut moves);
        let feedback = match is_right {
            true if self.is_solved(&moves) => Feedback::correct("Solved!"),
            true => Feedback::correct(format!("{name} is right. Keep going.")),
            false => Feedback::wrong(format!("{name} is not it. Try another move.")),
        };
        self.show_moves(moves, feedback);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::feedback::FeedbackKind::{Correct, Neutral, Wrong};
    use crate::fixtures::create_go_problem;

    #[test]
    fn a_wrong_move_is_taken_back_by_the_next_one() {
        let mut attempt = GoAttempt::new(create_go_problem());
        for (name, expected_kind, expected_move_count) in [
            ("E5", Wrong, 0),
            ("Z0", Wrong, 0),
            ("A7", Wrong, 2),
            ("A9", Correct, 2),
            ("D5", Wrong, 3),
            ("C9", Correct, 3),
            ("D5", Neutral, 3),
        ] {
            attempt.play_named(name);
            assert_eq!(attempt.feedback().kind, expected_kind, "{name}");
            assert_eq!(attempt.visible_moves().len(), expected_move_count, "{name}");
        }
    }

    #[test]
    fn a_move_shows_its_verdict_and_the_comments_up_to_the_reply() {
        let mut problem = create_go_problem();
        problem.comment = "Find the vital point".into();
        problem.lines[0].comment = "Two eyes RIGHT".into();
        problem.lines[1].move_comments = vec![(0, "Too slow".into())];
        problem.lines[1].comment = "Dead".into();
        let mut attempt = GoAttempt::new(problem);
        assert_eq!(attempt.get_comment(), "Find the vital point");
        for (name, expected_comment, expected_kinds) in [
            ("A7", "Too slow\nDead", &[Wrong, Neutral][..]),
            ("A9", "", &[Correct, Neutral]),
            ("C9", "Two eyes", &[Correct]),
        ] {
            attempt.play_named(name);
            assert_eq!(attempt.get_comment(), expected_comment);
            assert_eq!(attempt.list_markers().iter().map(|&(_, kind)| kind).collect::<Vec<_>>(), expected_kinds);
        }
    }

    #[test]
    fn play_continues_from_the_first_move_of_the_solution() {
        let mut attempt = GoAttempt::new(create_go_problem());
        attempt.show_solution();
        assert!(attempt.can_step(2) && !attempt.can_step(3) && !attempt.can_step(-2));
        attempt.play_named("C9");
        assert_eq!(*attempt.feedback(), Feedback::correct("Solved!"));
    }
}
