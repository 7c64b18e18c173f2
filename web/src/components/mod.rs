//! The components that more than one page uses.
//!
//! A component with state that its parent also reads takes a `Copy` struct of signals, which the parent creates.

pub mod board;
pub mod cell_grid;
pub mod copy_button;
pub mod css;
pub mod document;
pub mod drop_zone;
pub mod explain_link;
pub mod export_menu;
pub mod fields;
pub mod figures;
pub mod form_actions;
pub mod game_board;
pub mod game_viewer;
pub mod go_board;
pub mod grading;
pub mod inspector;
pub mod loader;
pub mod match_games;
pub mod messages;
pub mod model_preview;
pub mod move_list;
pub mod option_fields;
pub mod pager;
pub mod paste_form;
pub mod pickers;
pub mod record_detail;
pub mod record_table;
pub mod result_url;
pub mod run_progress;
pub mod sample_chip;
pub mod scrolling;
pub mod share_link;
pub mod solver_list_form;
pub mod tables;
pub mod tactics_results;
pub mod term;
pub mod tournament_results;
