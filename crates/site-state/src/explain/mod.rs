//! The state of the page that explains one move.

pub mod attention;
pub mod editor;
pub mod lens;
pub mod refutation;

use plyglass_games::{Game, GameText};
use plyglass_runs::{ArtifactRef, encode_payload};
use serde::{Deserialize, Serialize};
use shakmaty::uci::UciMove;

use crate::route::Route;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExplainView {
    #[default]
    Layers,
    Attention,
    Pieces,
    Heads,
    BelievedBoard,
    Refutation,
}

impl ExplainView {
    /// The views that apply to a model that reads the game, or to one that reads the position.
    pub fn list_for_model(needs_history: bool) -> [Self; 5] {
        let board_view = if needs_history { Self::BelievedBoard } else { Self::Pieces };
        [Self::Layers, Self::Attention, board_view, Self::Heads, Self::Refutation]
    }
}

/// What the page's address holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExplainLink {
    pub model: ArtifactRef,
    pub game: GameText,
    /// A puzzle's solution, or the move that was played or picked.
    pub target: Option<UciMove>,
    #[serde(default)]
    pub is_solution: bool,
    #[serde(default)]
    pub view: ExplainView,
    /// How many segments an HRM runs, if not its trained count.
    #[serde(default)]
    pub segments: Option<usize>,
    /// An HRM's number of slots, if not the default.
    #[serde(default)]
    pub new_tokens: Option<usize>,
}

impl ExplainLink {
    pub fn new(model: ArtifactRef, game: &Game, target: Option<UciMove>) -> Self {
        Self {
            model,
            game: game.clone().into(),
            target,
            is_solution: false,
            view: ExplainView::default(),
            segments: None,
            new_tokens: None,
        }
    }

    pub fn to_route(&self) -> Route {
        Route::Explain { payload: encode_payload(self) }
    }
}
