//! The puzzle page's address, such as `#/puzzle/lichess/05Gv1?rating=800-1200&theme=fork&theme=pin&model=board-hrm`.

use plyglass_runs::FirstMove;

use crate::bundled_puzzles::{LICHESS_SET, MINED_SET};
use crate::puzzle_filter::{PuzzleFilter, RatingFilter};
use crate::uri_component::encode_component;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PuzzleRoute {
    /// `None` leaves the choice to [`Self::choose_set_key`].
    pub set_key: Option<String>,
    /// `None` for the first puzzle that passes `filter`. It is written only after a `set_key`.
    pub puzzle_id: Option<String>,
    pub filter: PuzzleFilter,
    /// `None` for the default model.
    pub model_key: Option<String>,
}

fn get_first_move_key(first_move: FirstMove) -> &'static str {
    match first_move {
        FirstMove::Solver => "solver",
        FirstMove::Opponent => "opponent",
    }
}

impl PuzzleRoute {
    /// Unknown parameters and values in `query` are ignored.
    pub(crate) fn parse(set_key: Option<String>, puzzle_id: Option<String>, query: &str) -> Self {
        let mut route = Self { set_key, puzzle_id, ..Self::default() };
        let filter = &mut route.filter;
        for (name, value) in form_urlencoded::parse(query.as_bytes()).filter(|(_, value)| !value.is_empty()) {
            match &*name {
                "rating" => filter.rating = RatingFilter::parse(&value).unwrap_or_default(),
                "theme" => drop(filter.themes.insert(value.into())),
                "search" => filter.search = value.into(),
                "first" => {
                    let first_moves = [FirstMove::Solver, FirstMove::Opponent];
                    filter.first_move = first_moves.into_iter().find(|&first| get_first_move_key(first) == value);
                }
                "model" => route.model_key = Some(value.into()),
                _ => {}
            }
        }
        route
    }

    /// The query with its `?`, or an empty string if every parameter has its default.
    pub(crate) fn format_query(&self) -> String {
        let filter = &self.filter;
        let mut parameters = Vec::new();
        let mut add_parameter = |name: &str, value: &str| {
            if !value.is_empty() {
                parameters.push(format!("{name}={}", encode_component(value)));
            }
        };
        add_parameter("rating", &filter.rating.format_parameter());
        for theme in &filter.themes {
            add_parameter("theme", theme);
        }
        add_parameter("search", &filter.search);
        add_parameter("first", filter.first_move.map_or("", get_first_move_key));
        add_parameter("model", self.model_key.as_deref().unwrap_or_default());
        if parameters.is_empty() { String::new() } else { format!("?{}", parameters.join("&")) }
    }

    /// The key of the set to show, or `None` while it depends on a model that is still loading.
    ///
    /// `needs_history` is whether the route's model reads the whole game. The default model does not.
    pub fn choose_set_key(&self, needs_history: Option<bool>) -> Option<&str> {
        if self.set_key.is_some() {
            return self.set_key.as_deref();
        }
        // Links that have these parameters and no set have always meant the mined set.
        let PuzzleFilter { rating, search, first_move, .. } = &self.filter;
        let implies_mined = matches!(rating, RatingFilter::Bracket(_)) || !search.is_empty() || first_move.is_some();
        let is_mined = implies_mined || self.model_key.is_some() && needs_history?;
        Some(if is_mined { MINED_SET } else { LICHESS_SET })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn queries_round_trip() {
        for query in [
            "rating=B2&search=mate%20in%202&first=solver",
            "rating=800-1250&theme=a%2Cb%26c&theme=fork&model=lan-hrm%2Fstep_72",
            "rating=-1200",
            "rating=2000-",
        ] {
            assert_eq!(PuzzleRoute::parse(None, None, query).format_query(), format!("?{query}"));
        }
        assert_eq!(PuzzleRoute::parse(None, None, "rating=a-b&theme=&model=&x=1"), PuzzleRoute::default());
    }

    #[test]
    fn an_address_without_a_set_gets_one_that_its_model_reads() {
        for (query, needs_history, expected) in [
            ("", None, Some("lichess")),
            ("theme=fork&rating=800-", None, Some("lichess")),
            ("model=a", None, None),
            ("model=a", Some(false), Some("lichess")),
            ("model=a", Some(true), Some("mined")),
            ("search=fork", None, Some("mined")),
            ("rating=B2", None, Some("mined")),
        ] {
            assert_eq!(PuzzleRoute::parse(None, None, query).choose_set_key(needs_history), expected, "{query}");
        }
        assert_eq!(PuzzleRoute::parse(Some("own".into()), None, "model=a").choose_set_key(None), Some("own"));
    }
}
