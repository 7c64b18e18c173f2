//! A shared match.

use leptos::prelude::*;
use plyglass_report::conditions::describe_match;
use plyglass_report::matches::MatchReport;
use plyglass_runs::{Manifest, MatchClaim, Run};
use plyglass_site_state::library::ArtifactKind;

use super::inputs::LinkInputs;
use super::verdicts::VerdictBanner;
use crate::components::figures::PropertyList;
use crate::components::match_games::MatchGames;
use crate::components::messages::TaskStatus;
use crate::components::run_progress::RunProgress;
use crate::execution::handle::{RunExecutor, RunHandle};
use crate::execution::matches::resolve_players;
use crate::services::host::BrowserHost;
use crate::services::remote::ensure_available;
use crate::state::use_app_state;
use crate::task::Task;

#[component]
pub fn SharedMatch(claim: MatchClaim) -> impl IntoView {
    let app = use_app_state();
    let library = app.library;
    let title = claim.spec.format_title();
    let is_edited = claim.is_edited();
    let mut conditions = describe_match(&claim.spec);
    conditions.extend(claim.replaced_count.map(|count| ("Failed games played again".into(), count.to_string())));
    let (standings, standings_without_helper) = claim.compute_standings();
    let results = MatchReport::describe_standings(&standings, standings_without_helper.as_ref());
    let models = claim.spec.players().into_iter().filter_map(|player| Some(player.model()?.0.clone()));
    let inputs = StoredValue::new(models.map(|model| (ArtifactKind::Model, model)).collect::<Vec<_>>());
    let replay = RunHandle::new(app, None, Run::new(claim.spec.clone(), Manifest::default()));
    on_cleanup(move || replay.pause());

    let claim = StoredValue::new(claim);
    let task = Task::new();
    let is_started = RwSignal::new(false);
    let rejection = RwSignal::new(None);
    let start_replay = move |_| {
        task.run("Loading…", async move {
            for (kind, model) in inputs.get_value() {
                ensure_available(library, kind, &model, task).await?;
            }
            let claim = claim.get_value();
            let spec = claim.plan_replay(resolve_players(BrowserHost::new(library), &claim.spec).await?);
            rejection.set(claim.reject_before_replay(&spec));
            if rejection.read_untracked().is_none() {
                replay.run.set(Run::new(spec, Manifest::default()));
                is_started.set(true);
                replay.resume();
            }
            Ok(())
        });
    };
    let verify_replay = move || {
        let run = replay.run.read();
        let is_every_game_attempted = run.remaining().into_iter().all(|index| run.record(index).is_some());
        is_every_game_attempted.then(|| claim.read_value().verify(&run))
    };
    let verdicts =
        Signal::derive(move || Vec::from_iter(rejection.get().or_else(verify_replay).map(|verdict| (None, verdict))));
    view! {
        <div class="stack">
            <h1>{title}</h1>
            <section class="card stack" aria-label="Verification">
                <VerdictBanner is_edited verdicts />
                <div class="row">
                    <button class="primary" disabled=is_started on:click=start_replay>
                        "Replay the match"
                    </button>
                </div>
                <TaskStatus task />
                <Show when=move || is_started.get()>
                    <RunProgress handle=replay />
                </Show>
                <LinkInputs inputs=inputs.get_value() />
            </section>
            <div class="split">
                <div class="card">
                    <PropertyList properties=results />
                </div>
                <div class="card">
                    <PropertyList properties=conditions />
                </div>
            </div>
            <Show when=move || is_started.get()>
                <h2>"Your replay"</h2>
                <MatchGames handle=replay />
            </Show>
        </div>
    }
}
