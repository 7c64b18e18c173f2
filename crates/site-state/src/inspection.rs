//! Figures and drawings derived from a model's answer to one position.

use plyglass_eval::model::Inspection;
use plyglass_eval::tactics::{Outcome, Settings};
use plyglass_games::{Game, Puzzle, san, uci};
use shakmaty::uci::UciMove;
use shakmaty::{Chess, Move, Position, Role, Square};

use crate::drawing::{ArrowColor, Drawing};

/// Less likely moves are summed in one row, unless they are the goal.
const MAX_LISTED_MOVES: usize = 5;

/// A slot's likeliest tokens, each with its probability.
pub type SlotTokens = Vec<(String, f64)>;

/// An answer in SAN. An illegal move has none, so it is written with both its squares, such as `Re1-d8`.
pub fn format_answer(position: &Chess, answer: Option<UciMove>) -> String {
    let Some(answer) = answer else { return "no move".into() };
    if let Some(played) = find_legal_move(position, answer) {
        return san(position, played);
    }
    let UciMove::Normal { from, to, promotion } = answer else { return answer.to_string() };
    let mut text = String::new();
    text.extend(position.board().role_at(from).filter(|&role| role != Role::Pawn).map(Role::upper_char));
    text += &format!("{from}-{to}");
    text.extend(promotion.into_iter().flat_map(|role| ['=', role.upper_char()]));
    text
}

/// Answers are judged as text, so `e1h1` never castles.
fn find_legal_move(position: &Chess, answer: UciMove) -> Option<Move> {
    answer.to_move(position).ok().filter(|&played| uci(played) == answer)
}

/// What a model's answers are judged against.
#[derive(Clone, PartialEq)]
pub enum Goal {
    /// Only legality is judged.
    None,
    /// A puzzle that starts in the inspected position.
    Puzzle(Box<Puzzle>),
    /// A legal move that the user chose, which need not be a good one.
    Target(Move),
}

impl Goal {
    pub fn from_puzzle(puzzle: Option<Puzzle>) -> Self {
        puzzle.map_or(Self::None, |puzzle| Self::Puzzle(Box::new(puzzle)))
    }

    /// The puzzle's solution, or the move that was picked.
    pub fn find_target(&self) -> Option<Move> {
        if let Self::Target(target) = self { Some(*target) } else { self.as_puzzle().map(Puzzle::target) }
    }

    pub fn as_puzzle(&self) -> Option<&Puzzle> {
        if let Self::Puzzle(puzzle) = self { Some(puzzle) } else { None }
    }
}

#[derive(Clone, PartialEq)]
pub struct InspectionRequest {
    pub game: Game,
    pub goal: Goal,
    pub settings: Settings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MoveVerdict {
    /// A legal move in a position that has no solution.
    Legal,
    /// The move of [`Goal::Target`].
    Target,
    Scored(Outcome),
}

impl MoveVerdict {
    pub fn label(self) -> &'static str {
        match self {
            Self::Legal => "legal",
            Self::Target => "target",
            Self::Scored(outcome) => outcome.label(),
        }
    }

    /// Whether it counts towards pass@k.
    pub fn is_success(self) -> bool {
        matches!(self, Self::Target | Self::Scored(Outcome::Correct))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ListedMove {
    pub played: Move,
    pub san: String,
    pub probability: f64,
    pub verdict: MoveVerdict,
}

/// A partition of the model's probability.
#[derive(Clone, Debug, PartialEq)]
pub struct CandidateSummary {
    pub listed: Vec<ListedMove>,
    pub other_legal: Vec<ListedMove>,
    pub illegal_probability: f64,
}

impl InspectionRequest {
    pub fn judge_move(&self, answer: Option<UciMove>) -> MoveVerdict {
        match (&self.goal, answer) {
            (Goal::Puzzle(puzzle), _) => MoveVerdict::Scored(Outcome::of(puzzle, answer)),
            (_, None) => MoveVerdict::Scored(Outcome::NoMove),
            (&Goal::Target(target), Some(answer)) if uci(target) == answer => MoveVerdict::Target,
            (_, Some(answer)) if find_legal_move(self.game.position(), answer).is_some() => MoveVerdict::Legal,
            _ => MoveVerdict::Scored(Outcome::Illegal),
        }
    }

    /// How many of the samples with `verdicts` reached the goal, or were legal if there is no goal.
    pub fn describe_samples(&self, verdicts: &[MoveVerdict]) -> String {
        let count = |expected| verdicts.iter().filter(|&&verdict| verdict == expected).count();
        let sample_count = verdicts.len();
        match self.goal {
            Goal::None => format!("{} of {sample_count} legal", count(MoveVerdict::Legal)),
            Goal::Target(target) => {
                format!("{} of {sample_count} play {}", count(MoveVerdict::Target), san(self.game.position(), target))
            }
            Goal::Puzzle(_) => {
                let text = format!("{} of {sample_count} correct", count(MoveVerdict::Scored(Outcome::Correct)));
                match count(MoveVerdict::Scored(Outcome::AnotherMate)) {
                    0 => text,
                    mate_count => format!("{text}, {mate_count} with another mate"),
                }
            }
        }
    }

    /// The exact probability that one sample reaches the goal, under this request's decoding.
    pub fn compute_success_probability(&self, candidates: &[(UciMove, f64)]) -> f64 {
        let successes = candidates.iter().filter(|&&(uci, _)| self.judge_move(Some(uci)).is_success());
        let target_probability = successes.map(|(_, probability)| probability).sum();
        let legal_probability = candidates.iter().map(|(_, probability)| probability).sum();
        self.settings.decoding.compute_success_probability(target_probability, legal_probability)
    }

    /// `candidates` is every legal move with its probability, likeliest first.
    pub fn summarize_candidates(&self, candidates: &[(UciMove, f64)]) -> CandidateSummary {
        let position = self.game.position();
        let mut summary = CandidateSummary { listed: Vec::new(), other_legal: Vec::new(), illegal_probability: 1.0 };
        for (rank, &(uci, probability)) in candidates.iter().enumerate() {
            let Some(played) = find_legal_move(position, uci) else { continue };
            let verdict = self.judge_move(Some(uci));
            let is_listed = rank < MAX_LISTED_MOVES || verdict.is_success();
            let moves = if is_listed { &mut summary.listed } else { &mut summary.other_legal };
            moves.push(ListedMove { played, san: san(position, played), probability, verdict });
            summary.illegal_probability = (summary.illegal_probability - probability).max(0.0);
        }
        summary
    }
}

/// Which slot of an HRM's answer is drawn on the board.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SlotSelection {
    /// 0 is the last segment.
    pub segments_from_end: usize,
    pub slot_index: Option<usize>,
}

impl SlotSelection {
    /// The selected slot's tokens, or the likeliest moves if no slot is selected.
    pub fn create_drawing(self, inspection: &Inspection, color: ArrowColor) -> Drawing {
        let segment = inspection.segments.iter().nth_back(self.segments_from_end);
        let Some(tokens) = self.slot_index.and_then(|index| segment?.get(index)) else {
            let listed_count = inspection.candidates.len().min(MAX_LISTED_MOVES);
            return Drawing::from_candidates(&inspection.candidates[..listed_count], color);
        };
        Drawing { shades: parse_tokens(tokens), ..Drawing::from_candidates(&parse_tokens(tokens), color) }
    }
}

/// The tokens that parse as a `T`, each with its probability.
fn parse_tokens<T: std::str::FromStr>(tokens: &SlotTokens) -> Vec<(T, f64)> {
    tokens.iter().filter_map(|(text, probability)| Some((text.parse().ok()?, *probability))).collect()
}

/// The move between the first two slots whose likeliest token is a square.
pub fn join_likeliest_squares(slots: &[SlotTokens]) -> Option<UciMove> {
    let mut squares = slots.iter().filter_map(|tokens| tokens.first()?.0.parse::<Square>().ok());
    Some(UciMove::Normal { from: squares.next()?, to: squares.next()?, promotion: None })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{BACK_RANK_FEN, create_game, create_puzzle, find_move};

    fn create_request(solution: Option<&str>) -> InspectionRequest {
        let puzzle = solution.map(|solution| create_puzzle(BACK_RANK_FEN, solution));
        InspectionRequest {
            game: create_game(BACK_RANK_FEN),
            goal: Goal::from_puzzle(puzzle),
            settings: Settings::default(),
        }
    }

    #[test]
    fn without_a_solution_only_legality_is_judged() {
        let verdicts = ["e1e8", "e1d8", ""].map(|text| create_request(None).judge_move(text.parse().ok()));
        let expected =
            [MoveVerdict::Legal, MoveVerdict::Scored(Outcome::Illegal), MoveVerdict::Scored(Outcome::NoMove)];
        assert_eq!(verdicts, expected);
    }

    #[test]
    fn the_correct_move_is_listed_at_any_rank() {
        let moves = ["e1e2", "e1e3", "e1e4", "e1e5", "e1e6", "e1e7", "e1e8"];
        let candidates = moves.map(|text| (text.parse().unwrap(), 0.125));
        let summary = create_request(Some("e1e8")).summarize_candidates(&candidates);
        let list_names = |moves: &[ListedMove]| moves.iter().map(|listed| listed.san.clone()).collect::<Vec<_>>();
        assert_eq!(list_names(&summary.listed[4..]), ["Re6", "Re8#"]);
        assert_eq!(list_names(&summary.other_legal), ["Re7"]);
        assert_eq!(summary.illegal_probability, 0.125);
    }

    #[test]
    fn other_moves_than_a_target_are_not_wrong() {
        let mut request = create_request(None);
        request.goal = Goal::Target(find_move(&request.game, "Re2"));
        let verdicts = ["e1e2", "e1e8", "e1d8"].map(|text| request.judge_move(text.parse().ok()));
        assert_eq!(verdicts, [MoveVerdict::Target, MoveVerdict::Legal, MoveVerdict::Scored(Outcome::Illegal)]);
        assert_eq!(request.describe_samples(&verdicts), "1 of 3 play Re2");
        let candidates = [("e1e8".parse().unwrap(), 0.5), ("e1e2".parse().unwrap(), 0.25)];
        assert_eq!(request.compute_success_probability(&candidates), 0.25);
    }

    #[test]
    fn an_illegal_answer_is_written_with_both_squares() {
        let game = create_game("4k3/P7/8/8/8/8/8/4K2R w K - 0 1");
        let answers = ["e1g1", "a7a8q", "e1h1", "a7b8n", "c3c4", ""];
        let texts = answers.map(|text| format_answer(game.position(), text.parse().ok()));
        assert_eq!(texts, ["O-O", "a8=Q+", "Ke1-h1", "a7-b8=N", "c3-c4", "no move"]);
    }

    #[test]
    fn a_selected_slot_shades_its_squares() {
        let slots = ["R", "e1", "e8"].map(|text| vec![(text.to_owned(), 0.5)]);
        assert_eq!(join_likeliest_squares(&slots), "e1e8".parse().ok());
        let inspection = Inspection { segments: vec![slots.into()], ..Inspection::default() };
        let selection = SlotSelection { segments_from_end: 0, slot_index: Some(2) };
        assert_eq!(selection.create_drawing(&inspection, ArrowColor::FirstModel).shades, [(Square::E8, 0.5)]);
    }
}
