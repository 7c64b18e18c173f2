//! Random enclosed shapes on the edge, kept when the solver finds a clean problem in them.

use shakmaty::Color;

use super::{Board, MoveOutcome, Objective, Point, Problem, Proof};

const SIZE: u8 = Point::MAX_BOARD_SIZE;
const EMPTY_POINTS: std::ops::RangeInclusive<usize> = 4..=10;
/// A few shapes have far more, and would take most of the time.
const MAX_POSITIONS: usize = 30_000;
const DIAGONALS: [(i8, i8); 4] = [(-1, -1), (1, -1), (-1, 1), (1, 1)];

/// Samples an index from `0..count`.
type IndexSampler<'a> = &'a mut dyn FnMut(usize) -> usize;

/// The points outside `shape` that touch it, straight or also by a corner.
fn list_border_points(shape: &[Point], with_corners: bool) -> Vec<Point> {
    let touches = |point: Point| {
        let corners = DIAGONALS.into_iter().filter(|_| with_corners).filter_map(|step| point.shifted(step, SIZE));
        point.neighbours(SIZE).chain(corners).any(|other| shape.contains(&other))
    };
    Point::all(SIZE).filter(|point| !shape.contains(point) && touches(*point)).collect()
}

/// A white group around some eye space on the top edge, inside a black wall, and the points within that wall.
fn generate_shape(sample_index: IndexSampler) -> (Board, Vec<Point>) {
    let left = [0, 0, 4, 5, 7][sample_index(5)];
    let width = 2 + sample_index(5) as u8;
    let mut space = Vec::new();
    for x in left..left + width {
        space.extend((0..[1, 1, 1, 2, 2, 2, 3][sample_index(7)]).map(|y| Point { x, y }));
    }
    let wall = list_border_points(&space, false);
    let mut inside = space.clone();
    let mut board = Board::empty(SIZE);
    for point in list_border_points(&space, true) {
        // Gaps and cutting points make a wall look played, and give the attacker something to work with.
        let kept_in_ten = if !wall.contains(&point) {
            6
        } else if point.y == 0 {
            5
        } else {
            9
        };
        let is_stone = sample_index(10) < kept_in_ten;
        board.put(point, is_stone.then_some(Color::White));
        inside.extend((is_stone || wall.contains(&point) || sample_index(4) == 0).then_some(point));
    }
    let tight = list_border_points(&inside, false);
    for point in list_border_points(&inside, true) {
        // A wall needs its corners only to stay in one piece, which the caller checks.
        board.put(point, (tight.contains(&point) || sample_index(8) > 0).then_some(Color::Black));
    }
    for _ in 0..sample_index(4) {
        board.put(space[sample_index(space.len())], Some(Color::from_white(sample_index(3) == 0)));
    }
    (board, inside)
}

/// One attempt at a problem with no id. Every first move in it clearly wins or loses, and one or two win.
pub fn candidate(objective: Objective, sample_index: IndexSampler) -> Option<Problem> {
    let (board, inside) = generate_shape(sample_index);
    let liberties = |stone: Point| {
        list_border_points(&board.chain(stone), false).into_iter().filter(|&point| board.at(point).is_none())
    };
    let wall = list_border_points(&inside, false);
    let is_wall_whole = wall.iter().all(|stone| board.chain(wall[0]).contains(stone));
    let is_natural = board.stones(Color::White).all(|stone| liberties(stone).count() > 1)
        && board.stones(Color::Black).all(|stone| board.find_chain_without_liberties(stone).is_none());
    let is_one_group =
        board.stones(Color::White).any(|stone| 2 * board.chain(stone).len() > board.stones(Color::White).count());
    let empty = inside.iter().filter(|&&point| board.at(point).is_none()).count();
    if !(is_wall_whole && is_natural && is_one_group && EMPTY_POINTS.contains(&empty)) {
        return None;
    }
    let turn = Color::from_white(objective == Objective::Live);
    let proof = Proof::new(&board, board.stones(Color::White).next()?, Color::White, MAX_POSITIONS)?;
    let outcomes: Vec<_> = proof.first_moves(turn).map(|(_, outcome)| outcome).collect();
    let wins = outcomes.iter().filter(|&&outcome| outcome == MoveOutcome::Wins).count();
    if outcomes[0] != MoveOutcome::Loses
        || outcomes.contains(&MoveOutcome::Unsettled)
        || !(1..=2).contains(&wins)
        || outcomes.len() <= 3 * wins
    {
        return None;
    }
    let problem = Problem {
        id: String::new(),
        size: SIZE,
        black: board.stones(Color::Black).collect(),
        white: board.stones(Color::White).collect(),
        white_to_move: turn.is_white(),
        objective: Some(objective),
        rating: None,
        subset: None,
        comment: String::new(),
        lines: proof.lines(turn),
        marks: Vec::new(),
    };
    problem.validate().is_ok().then_some(problem)
}
