use plyglass_runs::{Run, Spec};
use serde_json::Value;

use crate::Document;

pub(crate) const SUMMARY_FILE: &str = "summary.json";

/// An evaluation whose run directory has files that are derived from its records.
pub trait Reported: Spec {
    /// Each derived file's path and text.
    fn list_reports(run: &Run<Self>) -> Vec<(String, String)>;

    /// What the exports hold.
    fn create_document(run: &Run<Self>) -> Document;

    /// What the terminal shows.
    fn create_short_document(run: &Run<Self>) -> Document {
        Self::create_document(run)
    }
}

/// The contents of the run's `summary.json`.
pub fn create_summary<S: Reported>(run: &Run<S>) -> Value {
    let file = S::list_reports(run).into_iter().find(|(name, _)| name == SUMMARY_FILE);
    file.and_then(|(_, text)| serde_json::from_str(&text).ok()).unwrap_or_default()
}

/// The path and the text of every file in a run's directory.
pub fn list_files<S: Reported>(run: &Run<S>) -> Vec<(String, String)> {
    let stored = run.stored_files().map(|(name, text)| (name.into(), text));
    stored.into_iter().chain(S::list_reports(run)).collect()
}
