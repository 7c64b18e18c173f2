//! The landing page and its variants: a puzzle or a pasted game, with a model's answer beside it.

mod attempt_card;
mod filter_form;
mod model_input;
mod model_panel;
mod puzzle_browser;
mod selection;
mod shared_puzzle;
mod solver;
mod solver_layout;
mod tally;

pub use model_panel::{CandidateLineBoard, ModelPanel, ModelPanelState};
pub use puzzle_browser::PuzzlesPage;
pub use shared_puzzle::SharedPuzzlePage;
