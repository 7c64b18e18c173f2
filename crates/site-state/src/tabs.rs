//! The navigation bar: five tabs, some of which have sub-tabs.

use crate::route::Route;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tab {
    Puzzles,
    Play,
    Evaluate,
    Results,
    Models,
}

impl Tab {
    pub const ALL: [Self; 5] = [Self::Puzzles, Self::Play, Self::Evaluate, Self::Results, Self::Models];

    pub fn label(self) -> &'static str {
        match self {
            Self::Puzzles => "Puzzles",
            Self::Play => "Play",
            Self::Evaluate => "Evaluate",
            Self::Results => "Results",
            Self::Models => "Models",
        }
    }

    /// The tab opens the first of these. A tab with only one shows no sub-tabs.
    pub fn list_sub_tabs(self) -> &'static [SubTab] {
        use SubTab::*;
        match self {
            Self::Puzzles => &[ChessPuzzles, GoProblems, Analysis],
            Self::Play => &[Play],
            Self::Evaluate => &[Tactics, Suite, WholeGames, Match, Tournament, Overlap, Chat],
            Self::Results => &[Results],
            Self::Models => &[Models, Benchmark],
        }
    }

    pub fn contains(self, sub_tab: SubTab) -> bool {
        self.list_sub_tabs().contains(&sub_tab)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubTab {
    ChessPuzzles,
    GoProblems,
    Analysis,
    Play,
    Tactics,
    Suite,
    WholeGames,
    Match,
    Tournament,
    Overlap,
    Chat,
    Results,
    Models,
    Benchmark,
}

impl SubTab {
    /// The sub-tab that is highlighted on the page of `route`.
    pub fn from_route(route: &Route) -> Option<Self> {
        Some(match route {
            Route::Puzzles(_) | Route::SharedPuzzle { .. } => Self::ChessPuzzles,
            Route::Go { .. } => Self::GoProblems,
            Route::Analysis { .. } | Route::NewAnalysis | Route::Explain { .. } => Self::Analysis,
            Route::Play | Route::PlayModel { .. } | Route::SharedGame { .. } => Self::Play,
            Route::Evaluate => Self::Tactics,
            Route::Suite => Self::Suite,
            Route::WholeGames => Self::WholeGames,
            Route::Match => Self::Match,
            Route::Tournament => Self::Tournament,
            Route::Overlap => Self::Overlap,
            Route::Chat => Self::Chat,
            Route::Runs
            | Route::ServedRuns { .. }
            | Route::ExampleRun { .. }
            | Route::Run { .. }
            | Route::Compare { .. }
            | Route::SharedResult { .. } => Self::Results,
            Route::Models => Self::Models,
            Route::Benchmark => Self::Benchmark,
            Route::NotFound { .. } => return None,
        })
    }

    pub fn to_route(self) -> Route {
        match self {
            Self::ChessPuzzles => Route::default(),
            Self::GoProblems => Route::GO,
            Self::Analysis => Route::NewAnalysis,
            Self::Play => Route::Play,
            Self::Tactics => Route::Evaluate,
            Self::Suite => Route::Suite,
            Self::WholeGames => Route::WholeGames,
            Self::Match => Route::Match,
            Self::Tournament => Route::Tournament,
            Self::Overlap => Route::Overlap,
            Self::Chat => Route::Chat,
            Self::Results => Route::Runs,
            Self::Models => Route::Models,
            Self::Benchmark => Route::Benchmark,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::ChessPuzzles => "Chess puzzles",
            Self::GoProblems => "Go problems",
            Self::Analysis => "Analysis",
            Self::Play => "Play",
            Self::Tactics => "Puzzles",
            Self::Suite => "Suite",
            Self::WholeGames => "Whole games",
            Self::Match => "Match",
            Self::Tournament => "Tournament",
            Self::Overlap => "Overlap",
            Self::Chat => "Chat models",
            Self::Results => "Results",
            Self::Models => "Models",
            Self::Benchmark => "Benchmark",
        }
    }
}

#[test]
fn each_sub_tab_is_highlighted_on_its_own_page_under_one_tab() {
    for &sub_tab in Tab::ALL.iter().flat_map(|tab| tab.list_sub_tabs()) {
        assert_eq!(SubTab::from_route(&Route::parse(&sub_tab.to_route().to_href())), Some(sub_tab));
        assert_eq!(Tab::ALL.iter().filter(|tab| tab.contains(sub_tab)).count(), 1);
    }
}
