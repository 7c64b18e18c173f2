//! Executes tournaments, one match after another.

use leptos::prelude::*;
use plyglass_pipeline::matches::{check_resumable, check_tournament_finished, complete_tournament_record};
use plyglass_report::tournament::format_title;
use plyglass_runs::{CompositeSpec, Run, TournamentSpec};

use super::handle::{RunExecutor, RunHandle};
use super::matches::{play_games, resolve_players};
use crate::error::AppError;
use crate::services::host::BrowserHost;

impl RunExecutor for TournamentSpec {
    const UNIT_NAME: &str = "games";

    fn format_title(&self) -> String {
        format_title(self)
    }

    fn format_summary(run: &Run<Self>) -> String {
        format!("{} games each", run.spec.settings.games * (run.spec.players.len() - 1))
    }

    async fn execute(handle: RunHandle<Self>) -> Result<(), AppError> {
        let app = handle.app();
        let tournament = handle.run.read_untracked().spec.clone();
        for (match_index, spec) in tournament.iter_parts() {
            let remaining = handle.run.read_untracked().list_remaining_of(match_index);
            // A link's replay has no id, and its players were resolved a moment ago.
            if handle.id().is_some() && !remaining.is_empty() {
                check_resumable(&spec, resolve_players(BrowserHost::new(app.library), &spec).await?)?;
            }
            let save_game = |record| {
                let record = complete_tournament_record(&handle.run.read_untracked(), match_index, record);
                handle.append_records(vec![record]);
                false
            };
            play_games(app, handle.id(), &spec, remaining, &save_game).await?;
        }
        Ok(check_tournament_finished(&handle.run.read_untracked())?)
    }
}
