//! The puzzle page's filter.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use plyglass_games::{Bracket, PuzzleText};
use plyglass_runs::FirstMove;

use crate::puzzle_themes::format_theme;

/// A set with more themes lists only its most frequent ones, and those that are selected.
const MAX_LISTED_THEMES: usize = 100;
const BRACKET_WIDTH: u32 = 400;

/// Both bounds are inclusive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RatingRange {
    pub min: Option<u32>,
    pub max: Option<u32>,
}

impl RatingRange {
    pub fn is_reversed(self) -> bool {
        self.min.zip(self.max).is_some_and(|(min, max)| min > max)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RatingFilter {
    Range(RatingRange),
    /// Unlike a range, it follows a file's own bracket labels.
    Bracket(Bracket),
}

impl Default for RatingFilter {
    fn default() -> Self {
        Self::Range(RatingRange::default())
    }
}

impl RatingFilter {
    /// Reads `B2`, `1200-1600`, `1200-` or `-1600`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        if let Some(bracket) = Bracket::from_label(text) {
            return Some(Self::Bracket(bracket));
        }
        let parse_bound = |bound: &str| if bound.is_empty() { Some(None) } else { bound.parse().ok().map(Some) };
        let (min, max) = text.split_once('-')?;
        Some(Self::Range(RatingRange { min: parse_bound(min)?, max: parse_bound(max)? }))
    }

    /// The text that [`Self::parse`] reads. It is empty for any rating.
    pub(crate) fn format_parameter(self) -> String {
        let format_bound = |bound: Option<u32>| bound.map(|rating| rating.to_string()).unwrap_or_default();
        match self {
            Self::Range(RatingRange { min: None, max: None }) => String::new(),
            Self::Range(RatingRange { min, max }) => format!("{}-{}", format_bound(min), format_bound(max)),
            Self::Bracket(bracket) => bracket.to_string(),
        }
    }

    pub fn to_range(self) -> RatingRange {
        match self {
            Self::Range(range) => range,
            Self::Bracket(bracket) => {
                let min = (bracket as u32 + 1) * BRACKET_WIDTH;
                let max = min + BRACKET_WIDTH - 1;
                RatingRange {
                    min: (bracket != Bracket::B0).then_some(min),
                    max: (bracket != Bracket::B5).then_some(max),
                }
            }
        }
    }

    fn matches(self, puzzle: &PuzzleText) -> bool {
        match self {
            Self::Range(RatingRange { min: None, max: None }) => true,
            Self::Range(RatingRange { min, max }) => {
                puzzle.rating.is_some_and(|rating| (min.unwrap_or(0)..=max.unwrap_or(u32::MAX)).contains(&rating))
            }
            Self::Bracket(bracket) => puzzle.bracket == Some(bracket),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PuzzleFilter {
    pub rating: RatingFilter,
    /// A puzzle passes with any one of them. An empty set passes every puzzle.
    pub themes: BTreeSet<String>,
    /// Part of a theme or of an id.
    pub search: String,
    /// How the set's file is read. `None` follows the file.
    pub first_move: Option<FirstMove>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ThemeCount {
    pub theme: String,
    pub puzzle_count: usize,
}

impl PuzzleFilter {
    /// Whether it can exclude a puzzle.
    pub fn is_active(&self) -> bool {
        *self != self.without_conditions()
    }

    /// The filter that reads the file as this one does, and passes every puzzle.
    pub fn without_conditions(&self) -> Self {
        Self { first_move: self.first_move, ..Self::default() }
    }

    fn matches_rating_and_search(&self, puzzle: &PuzzleText) -> bool {
        self.rating.matches(puzzle) && puzzle.mentions(&self.search)
    }

    pub fn matches(&self, puzzle: &PuzzleText) -> bool {
        let has_theme = self.themes.is_empty() || puzzle.themes.iter().any(|theme| self.themes.contains(theme));
        has_theme && self.matches_rating_and_search(puzzle)
    }

    pub fn list_matching_indices(&self, puzzles: &[PuzzleText]) -> Vec<usize> {
        (0..puzzles.len()).filter(|&index| self.matches(&puzzles[index])).collect()
    }

    /// The puzzle to show once this filter applies: the current one, unless only others match.
    pub fn choose_puzzle<'a>(&self, puzzles: &'a [PuzzleText], current_index: usize) -> Option<&'a PuzzleText> {
        let current = puzzles.get(current_index);
        current.into_iter().chain(puzzles).find(|puzzle| self.matches(puzzle)).or(current)
    }

    /// The set's themes and the selected ones in the order of their names, with the puzzles that each would pass.
    pub fn count_themes(&self, puzzles: &[PuzzleText]) -> Vec<ThemeCount> {
        let mut counts = BTreeMap::<&str, usize>::new();
        for theme in &self.themes {
            counts.insert(theme, 0);
        }
        for puzzle in puzzles {
            let increment = usize::from(self.matches_rating_and_search(puzzle));
            for theme in &puzzle.themes {
                *counts.entry(theme).or_default() += increment;
            }
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_unstable_by_key(|&(theme, count)| (!self.themes.contains(theme), Reverse(count), theme));
        counts.truncate(MAX_LISTED_THEMES.max(self.themes.len()));
        counts.sort_unstable_by_key(|&(theme, _)| format_theme(theme));
        counts.into_iter().map(|(theme, puzzle_count)| ThemeCount { theme: theme.into(), puzzle_count }).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_puzzles() -> [PuzzleText; 4] {
        let rows =
            [("a", "fork", Some(700)), ("b", "pin", Some(800)), ("c", "fork pin", Some(1199)), ("d", "mate", None)];
        rows.map(|(id, themes, rating)| PuzzleText {
            id: id.into(),
            themes: themes.split(' ').map(String::from).collect(),
            rating,
            bracket: rating.map(Bracket::of_rating),
            ..PuzzleText::default()
        })
    }

    fn create_filter(rating: &str, themes: &[&str], search: &str) -> PuzzleFilter {
        PuzzleFilter {
            rating: RatingFilter::parse(rating).unwrap(),
            themes: themes.iter().map(|&theme| theme.into()).collect(),
            search: search.into(),
            first_move: None,
        }
    }

    #[test]
    fn a_puzzle_needs_the_rating_the_search_text_and_any_one_theme() {
        for (filter, expected) in [
            (create_filter("-", &[], ""), vec![0, 1, 2, 3]),
            (create_filter("700-800", &[], ""), vec![0, 1]),
            (create_filter("0-", &[], ""), vec![0, 1, 2]),
            (create_filter("900-800", &[], ""), vec![]),
            (create_filter("B1", &[], "Fork"), vec![2]),
            (create_filter("-", &["pin", "mate"], ""), vec![1, 2, 3]),
            (create_filter("-1000", &["pin", "mate"], ""), vec![1]),
        ] {
            assert_eq!(filter.list_matching_indices(&create_puzzles()), expected, "{filter:?}");
        }
    }

    #[test]
    fn a_brackets_range_holds_exactly_its_ratings() {
        for bracket in Bracket::ALL {
            let RatingRange { min, max } = RatingFilter::Bracket(bracket).to_range();
            let ratings = (0..4000).filter(|&rating| Bracket::of_rating(rating) == bracket);
            assert!(ratings.eq(min.unwrap_or(0)..=max.unwrap_or(3999)), "{bracket}");
        }
    }

    #[test]
    fn the_current_puzzle_stays_unless_only_others_match() {
        let puzzles = create_puzzles();
        let choose_id = |search| &*create_filter("-", &[], search).choose_puzzle(&puzzles, 2).unwrap().id;
        assert_eq!(["fork", "mate", "skewer"].map(choose_id), ["c", "d", "c"]);
    }

    #[test]
    fn theme_counts_follow_the_rating_and_include_a_selected_theme_that_the_set_lacks() {
        let counts = create_filter("800-", &["skewer"], "").count_themes(&create_puzzles());
        let counts: Vec<_> = counts.iter().map(|count| (&*count.theme, count.puzzle_count)).collect();
        assert_eq!(counts, [("fork", 1), ("mate", 0), ("pin", 2), ("skewer", 0)]);
    }
}
