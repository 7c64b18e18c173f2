//! The site's routes and the rules of its interactive boards, as plain data.
//!
//! Nothing here uses a signal or a browser interface, so the tests run natively. `web/` wraps these types in signals.
//!
//! ```
//! use plyglass_site_state::route::Route;
//!
//! let route = Route::parse("#/run/1f3a");
//! assert_eq!(route, Route::Run { id: "1f3a".into() });
//! assert_eq!(route.to_href(), "#/run/1f3a");
//! ```

pub mod analysis;
pub mod benchmark;
pub mod board_input;
pub mod board_layout;
pub mod bundled_puzzles;
pub mod drawing;
pub mod explain;
pub mod feedback;
#[cfg(test)]
mod fixtures;
pub mod formatting;
pub mod game_input;
pub mod game_level;
pub mod game_session;
pub mod go_attempt;
pub mod go_labels;
pub mod go_layout;
pub mod inspection;
pub mod library;
pub mod model_attempt;
pub mod navigation;
pub mod piece_tracking;
pub mod puzzle_attempt;
pub mod puzzle_filter;
pub mod puzzle_history;
mod puzzle_route;
pub mod puzzle_themes;
pub mod record_query;
pub mod route;
pub mod tabs;
pub mod traces;
mod uri_component;
