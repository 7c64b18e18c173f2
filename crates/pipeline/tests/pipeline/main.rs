//! The pipeline and the links that it verifies, on a fake host.

mod comparisons;
mod fake_host;
mod link_edits;
mod links;
mod matches;
mod runs;
mod solvers;
mod suites;
mod whole_games;
