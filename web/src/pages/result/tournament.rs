//! A shared tournament.

use leptos::prelude::*;
use plyglass_report::tournament::{create_claim_document, list_match_labels};
use plyglass_runs::{Manifest, Run, TournamentClaim, TournamentSpec};
use plyglass_site_state::library::ArtifactKind;

use super::inputs::LinkInputs;
use super::verdicts::VerdictBanner;
use crate::components::document::DocumentView;
use crate::components::export_menu::ExportMenu;
use crate::components::messages::TaskStatus;
use crate::components::run_progress::RunProgress;
use crate::components::tournament_results::TournamentResults;
use crate::execution::handle::RunHandle;
use crate::execution::matches::resolve_player;
use crate::services::external_solver::BrowserSolver;
use crate::services::host::BrowserHost;
use crate::services::remote::ensure_available;
use crate::state::use_app_state;
use crate::task::Task;

#[component]
pub fn SharedTournament(claim: TournamentClaim) -> impl IntoView {
    let app = use_app_state();
    let document = create_claim_document(&claim);
    let title = document.title.clone();
    let document = Signal::stored(document);
    let export_task = Task::new();
    let is_edited = claim.is_edited();
    let labels = list_match_labels(&claim.spec);
    let claim_count = labels.len();
    let players = &claim.spec.players;
    let can_replay =
        players.iter().all(|player| player.model().is_some() || BrowserSolver::find_local(player).is_some());
    let models = players.iter().filter_map(|player| Some((ArtifactKind::Model, player.model()?.0.clone())));
    let inputs = StoredValue::new(models.collect::<Vec<_>>());
    let replay = RunHandle::new(app, None, Run::new(claim.spec.clone(), Manifest::default()));
    on_cleanup(move || replay.pause());

    let claim = StoredValue::new(claim);
    let task = Task::new();
    let is_started = RwSignal::new(false);
    let start_replay = move |_| {
        task.run("Loading…", async move {
            for (kind, model) in inputs.get_value() {
                ensure_available(app.library, kind, &model, task).await?;
            }
            let TournamentSpec { mut players, settings, .. } = claim.get_value().spec;
            for player in &mut players {
                *player = resolve_player(BrowserHost::new(app.library), player, &settings).await?;
            }
            replay.run.set(Run::new(TournamentSpec::new(players, settings), Manifest::default()));
            is_started.set(true);
            replay.resume();
            Ok(())
        });
    };
    let verdicts = Memo::new(move |_| {
        let run = replay.run.read();
        let is_every_game_attempted = run.remaining().into_iter().all(|index| run.record(index).is_some());
        let verdicts = is_every_game_attempted.then(|| claim.read_value().verify(&run));
        labels.iter().cloned().map(Some).zip(verdicts.into_iter().flatten()).collect::<Vec<_>>()
    });
    view! {
        <div class="stack">
            <h1>{title}</h1>
            <VerdictBanner is_edited verdicts claim_count part_name="matches" />
            <div class="card stack">
                <Show
                    when=move || can_replay
                    fallback=|| {
                        view! {
                            <p class="quiet">
                                "Replaying it needs its engines or servers: give this link to "
                                <code>"plyglass verify"</code> "."
                            </p>
                        }
                    }
                >
                    <LinkInputs inputs=inputs.get_value() />
                    <div class="row">
                        <button class="primary" disabled=is_started on:click=start_replay>
                            "Replay the tournament"
                        </button>
                    </div>
                </Show>
                <TaskStatus task />
                <Show when=move || is_started.get()>
                    <RunProgress handle=replay />
                </Show>
            </div>
            <DocumentView document />
            <div class="row">
                <ExportMenu document task=export_task />
                <TaskStatus task=export_task />
            </div>
            <Show when=move || is_started.get()>
                <h2>"Your replay"</h2>
                <TournamentResults run=replay.run />
            </Show>
        </div>
    }
}
