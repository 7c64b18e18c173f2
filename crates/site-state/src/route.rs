//! The site's addresses. They are URL fragments, so any file server will do and a link's contents reach no server.

use percent_encoding::percent_decode_str;

pub use crate::puzzle_route::PuzzleRoute;
use crate::uri_component::encode_component;

#[derive(Clone, Debug, PartialEq)]
pub enum Route {
    Puzzles(PuzzleRoute),
    /// A whole puzzle, from a file that the link's reader may not have.
    SharedPuzzle {
        payload: String,
    },
    /// The payloads of a pasted game and of its variations.
    Analysis {
        game: String,
        variations: Option<String>,
    },
    /// The form for pasting a game.
    NewAnalysis,
    /// A model and a position, as an `ExplainLink`.
    Explain {
        payload: String,
    },
    Evaluate,
    Suite,
    WholeGames,
    Tournament,
    Overlap,
    Play,
    /// Starts a new game against a model.
    PlayModel {
        model_key: String,
    },
    SharedGame {
        payload: String,
    },
    Match,
    /// `problem_id` is written only after a `set_key`.
    Go {
        set_key: Option<String>,
        problem_id: Option<String>,
    },
    Chat,
    Runs,
    /// The run directories that the site's server has at `runs/0/` to `runs/{count - 1}/`.
    ServedRuns {
        count: usize,
    },
    /// One of the site's example runs, by its directory name.
    ExampleRun {
        name: String,
    },
    Run {
        id: String,
    },
    Compare {
        first_id: String,
        second_id: String,
    },
    /// `path` is what `ResultLink::parse` takes, such as `result/2.eNo…`.
    SharedResult {
        path: String,
    },
    Models,
    Benchmark,
    NotFound {
        path: String,
    },
}

impl Default for Route {
    fn default() -> Self {
        Self::Puzzles(PuzzleRoute::default())
    }
}

impl Route {
    /// The first problem of the default Go set.
    pub const GO: Self = Self::Go { set_key: None, problem_id: None };

    pub const MAX_SERVED_RUNS: usize = 1000;

    /// Parses a fragment such as `#/puzzle/mined?search=fork`.
    pub fn parse(fragment: &str) -> Self {
        let (path, query) = fragment.split_once('?').unwrap_or((fragment, ""));
        let encoded_segments = path.split('/').skip(1).filter(|segment| !segment.is_empty());
        let decoded: Vec<_> = encoded_segments.map(|segment| percent_decode_str(segment).decode_utf8_lossy()).collect();
        let segments: Vec<&str> = decoded.iter().map(AsRef::as_ref).collect();
        let get_segment = |index: usize| segments.get(index).map(|&segment| segment.to_owned());
        match segments[..] {
            [] | ["puzzle", ..] => Self::Puzzles(PuzzleRoute::parse(get_segment(1), get_segment(2), query)),
            ["shared-puzzle", payload] => Self::SharedPuzzle { payload: payload.into() },
            ["position", game] | ["position", game, _] => {
                Self::Analysis { game: game.into(), variations: get_segment(2) }
            }
            ["explain", payload] => Self::Explain { payload: payload.into() },
            ["analysis"] => Self::NewAnalysis,
            ["evaluate"] => Self::Evaluate,
            ["suite"] => Self::Suite,
            ["games"] => Self::WholeGames,
            ["tournament"] => Self::Tournament,
            ["overlap"] => Self::Overlap,
            ["play"] => Self::Play,
            ["play", model_key] => Self::PlayModel { model_key: model_key.into() },
            ["game", payload] => Self::SharedGame { payload: payload.into() },
            ["match"] => Self::Match,
            ["go"] | ["go", _] | ["go", _, _] => Self::Go { set_key: get_segment(1), problem_id: get_segment(2) },
            ["chat"] => Self::Chat,
            ["runs"] => Self::Runs,
            ["open", count] if let Ok(count @ 1..=Self::MAX_SERVED_RUNS) = count.parse() => Self::ServedRuns { count },
            ["example", name] => Self::ExampleRun { name: name.into() },
            ["run", id] => Self::Run { id: id.into() },
            ["compare", first, second] => Self::Compare { first_id: first.into(), second_id: second.into() },
            [
                "result" | "sweep-result" | "suite-result" | "tournament-result" | "games-result" | "match-result"
                | "chat-result" | "comparison-result",
                ..,
            ] => Self::SharedResult { path: segments.join("/") },
            ["models"] => Self::Models,
            ["benchmark"] => Self::Benchmark,
            _ => Self::NotFound { path: segments.join("/") },
        }
    }

    fn list_segments(&self) -> Vec<&str> {
        match self {
            Self::Puzzles(PuzzleRoute { set_key: None, .. }) => Vec::new(),
            Self::Puzzles(PuzzleRoute { set_key: Some(set_key), puzzle_id, .. }) => {
                ["puzzle", set_key].into_iter().chain(puzzle_id.as_deref()).collect()
            }
            Self::SharedPuzzle { payload } => vec!["shared-puzzle", payload],
            Self::Analysis { game, variations } => {
                ["position", game].into_iter().chain(variations.as_deref()).collect()
            }
            Self::Explain { payload } => vec!["explain", payload],
            Self::NewAnalysis => vec!["analysis"],
            Self::Evaluate => vec!["evaluate"],
            Self::Suite => vec!["suite"],
            Self::WholeGames => vec!["games"],
            Self::Tournament => vec!["tournament"],
            Self::Overlap => vec!["overlap"],
            Self::Play => vec!["play"],
            Self::PlayModel { model_key } => vec!["play", model_key],
            Self::SharedGame { payload } => vec!["game", payload],
            Self::Match => vec!["match"],
            Self::Go { set_key: None, .. } => vec!["go"],
            Self::Go { set_key: Some(set_key), problem_id } => {
                ["go", set_key].into_iter().chain(problem_id.as_deref()).collect()
            }
            Self::Chat => vec!["chat"],
            Self::Runs => vec!["runs"],
            Self::ServedRuns { .. } => vec!["open"],
            Self::ExampleRun { name } => vec!["example", name],
            Self::Run { id } => vec!["run", id],
            Self::Compare { first_id, second_id } => vec!["compare", first_id, second_id],
            Self::Models => vec!["models"],
            Self::Benchmark => vec!["benchmark"],
            Self::SharedResult { path } | Self::NotFound { path } => path.split('/').collect(),
        }
    }

    /// The fragment, with its `#`.
    pub fn to_href(&self) -> String {
        let path = self.list_segments().into_iter().map(encode_component).collect::<Vec<_>>().join("/");
        match self {
            Self::Puzzles(route) => format!("#/{path}{}", route.format_query()),
            Self::ServedRuns { count } => format!("#/{path}/{count}"),
            _ => format!("#/{path}"),
        }
    }

    pub fn as_puzzle_route(&self) -> Option<&PuzzleRoute> {
        if let Self::Puzzles(route) = self { Some(route) } else { None }
    }

    /// Whether this page reads the records of the run `run_id`.
    pub fn shows_run(&self, run_id: &str) -> bool {
        match self {
            Self::Run { id } => id == run_id,
            Self::Compare { first_id, second_id } => first_id == run_id || second_id == run_id,
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::puzzle_filter::PuzzleFilter;

    #[test]
    fn every_published_address_round_trips() {
        let fragments = "#/ #/?search=fork #/puzzle/mined #/puzzle/mined/a1?rating=B2&search=mate%20in%202&first=solver \
            #/shared-puzzle/1.a-_ #/position/1.a #/position/1.a/1.b #/evaluate #/play #/game/1.a #/match #/go \
            #/go/tsumego #/go/tsumego/7 #/chat #/runs #/run/1f #/compare/1f/2e #/result/2.a #/sweep-result/2.a \
            #/match-result/2.a #/chat-result/1.a #/models #/analysis #/suite #/games #/tournament #/overlap #/open/2 \
            #/example/sweep #/benchmark";
        for fragment in fragments.split_whitespace() {
            let route = Route::parse(fragment);
            assert!(!matches!(route, Route::NotFound { .. }), "{fragment}");
            assert_eq!(route.to_href(), fragment);
        }
    }

    #[test]
    fn reserved_characters_are_escaped_as_encode_uri_component_does() {
        let filter = PuzzleFilter { search: "a+b&c=d".into(), ..PuzzleFilter::default() };
        let route = Route::Puzzles(PuzzleRoute {
            set_key: Some("x".into()),
            puzzle_id: Some("é/?#% (1)".into()),
            filter,
            model_key: None,
        });
        assert_eq!(route.to_href(), "#/puzzle/x/%C3%A9%2F%3F%23%25%20(1)?search=a%2Bb%26c%3Dd");
        assert_eq!(Route::parse(&route.to_href()), route);
    }

    #[test]
    fn incomplete_addresses_are_not_found_and_unknown_parameters_are_ignored() {
        for fragment in
            ["#/run", "#/compare/a", "#/game", "#/evaluate/x", "#/go/a/b/c", "#/open/0", "#/open/x", "#/unknown"]
        {
            assert!(matches!(Route::parse(fragment), Route::NotFound { .. }), "{fragment}");
        }
        for fragment in ["", "#", "#//", "#/puzzle?first=nobody&rating=B9&other=1"] {
            assert_eq!(Route::parse(fragment), Route::default(), "{fragment}");
        }
    }

    #[test]
    fn only_run_and_compare_pages_show_a_run() {
        let fragments = ["#/run/a", "#/compare/b/a", "#/run/b", "#/go/a"];
        assert_eq!(fragments.map(|fragment| Route::parse(fragment).shows_run("a")), [true, true, false, false]);
    }
}
