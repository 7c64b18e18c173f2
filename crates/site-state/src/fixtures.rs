//! Positions that several tests use.

use plyglass_games::go::{Line, Objective, Point, Problem, Stone};
use plyglass_games::{Game, GameText, Puzzle, PuzzleText, parse_fen, parse_move};
use shakmaty::Move;

/// Either rook mates on the back rank.
pub const BACK_RANK_FEN: &str = "6k1/5ppp/8/8/8/8/8/1R2R1K1 w - - 0 1";

pub fn create_game(fen: &str) -> Game {
    Game::new(parse_fen(fen).unwrap())
}

pub fn find_move(game: &Game, text: &str) -> Move {
    parse_move(game.position(), text).unwrap()
}

/// `solution` is UCI, separated by spaces.
pub fn create_puzzle(fen: &str, solution: &str) -> Puzzle {
    let game = GameText { start: Some(fen.into()), moves: String::new() };
    PuzzleText { id: "test".into(), game, solution: solution.into(), ..PuzzleText::default() }.try_into().unwrap()
}

/// On a 9×9 board, A9 B9 C9 is right, and A7 A9 is wrong.
pub fn create_go_problem() -> Problem {
    let create_line = |names: &[&str], is_right| {
        let create_stone =
            |(ply, name): (usize, &&str)| Stone { is_white: ply % 2 == 1, point: Point::from_name(name, 9) };
        let moves = names.iter().enumerate().map(create_stone).collect();
        Line { moves, is_right, comment: String::new(), move_comments: Vec::new() }
    };
    Problem {
        id: "test".into(),
        size: 9,
        black: vec![Point { x: 4, y: 4 }],
        white: Vec::new(),
        white_to_move: false,
        objective: Some(Objective::Live),
        rating: Some("25 kyu".into()),
        subset: None,
        comment: String::new(),
        marks: Vec::new(),
        lines: vec![create_line(&["A9", "B9", "C9"], true), create_line(&["A7", "A9"], false)],
    }
}
