//! Setting up a tournament.

use leptos::prelude::*;
use plyglass_eval::matches::MatchSettings;
use plyglass_pipeline::PipelineError;
use plyglass_pipeline::matches::schedule_games;
use plyglass_runs::{Manifest, Run, SolverSpec, Spec, TournamentSpec};

use super::settings_form::OpeningsField;
use crate::browser::form_memory::remember_field;
use crate::components::fields::{Checkbox, NumberField, handle_submit};
use crate::components::form_actions::FormActions;
use crate::components::option_fields::PrecisionField;
use crate::components::solver_list_form::{EarlierRunField, SolverListFields, SolverListForm, is_same_artifact};
use crate::execution::lifecycle::launch_run;
use crate::execution::matches::resolve_model_player;
use crate::services::host::BrowserHost;
use crate::state::use_app_state;
use crate::task::Task;

#[component]
pub fn TournamentPage() -> impl IntoView {
    let app = use_app_state();
    let task = Task::new();
    let solvers = SolverListForm::new();
    let game_count = remember_field("game_count", None);
    let has_mate_helper = remember_field("has_mate_helper", false);
    let max_plies = remember_field("max_plies", None);
    let seed = remember_field("seed", None);
    let precision = remember_field("precision", None);
    let openings = RwSignal::new(None);
    let earlier_id = RwSignal::new(None::<String>);
    let create_settings = move || {
        let defaults = TournamentSpec::create_settings(has_mate_helper.get());
        let seed = seed.get().unwrap_or(defaults.seed);
        let max_plies = max_plies.get().unwrap_or(defaults.max_plies);
        schedule_games(MatchSettings { seed, max_plies, ..defaults }, game_count.get(), openings.get())
    };
    let start_tournament = move || {
        let chosen_settings = create_settings();
        let models = solvers.models.get();
        let baselines = solvers.list_baselines();
        task.run("Loading…", async move {
            let earlier = match earlier_id.get_untracked() {
                Some(id) => Some(app.runs.read_run::<TournamentSpec>(&id).await?),
                None => None,
            };
            let (mut players, settings, precision) = match earlier.as_ref().map(|run| &run.spec) {
                Some(spec) => {
                    let precision =
                        spec.players.iter().find_map(SolverSpec::model).map(|(_, compute)| compute.precision);
                    (spec.players.clone(), spec.settings.clone(), precision)
                }
                None => (Vec::new(), chosen_settings?, precision.get_untracked()),
            };
            for model in &models {
                if !players.iter().filter_map(SolverSpec::model).any(|(other, _)| is_same_artifact(model, other)) {
                    players
                        .push(resolve_model_player(BrowserHost::new(app.library), model, precision, &settings).await?);
                }
            }
            for baseline in baselines {
                if !players.contains(&baseline) {
                    players.push(baseline);
                }
            }
            let planned = Run::new(TournamentSpec::new(players, settings), Manifest::default());
            let run = match earlier {
                Some(earlier) => TournamentSpec::resume(planned, earlier).map_err(PipelineError::NotExtensible)?,
                None => planned,
            };
            launch_run(app, run).await
        });
    };
    let defaults = StoredValue::new(MatchSettings::default());
    let game_count_field = move || {
        let default_count =
            openings.read().as_ref().map_or(defaults.read_value().games, |openings: &Vec<_>| 2 * openings.len());
        view! { <NumberField label="Games in each match" value=game_count placeholder=default_count.to_string() /> }
    };
    let has_advanced_settings =
        move || precision.read().is_some() || max_plies.read().is_some() || seed.read().is_some();
    view! {
        <form class="stack column" on:submit=handle_submit(start_tournament)>
            <h1>"Tournament"</h1>
            <p>"Each two players play a match. You get a cross table, and a rating for each player."</p>
            <div class="card stack">
                <SolverListFields form=solvers />
            </div>
            <div class="card stack">
                <EarlierRunField evaluation=TournamentSpec::EVALUATION run_id=earlier_id />
                <Show when=move || earlier_id.read().is_none()>
                    <div class="row">
                        {game_count_field} <Checkbox label="Give every player the mate helper" value=has_mate_helper />
                    </div>
                    <details open=untrack(has_advanced_settings)>
                        <summary>"More settings"</summary>
                        <div class="stack">
                            <div class="row">
                                <PrecisionField value=precision />
                                <NumberField
                                    label="Max plies"
                                    value=max_plies
                                    placeholder=defaults.read_value().max_plies.to_string()
                                />
                                <NumberField
                                    label="Seed"
                                    value=seed
                                    placeholder=defaults.read_value().seed.to_string()
                                />
                            </div>
                            <OpeningsField openings />
                        </div>
                    </details>
                </Show>
            </div>
            <FormActions task>
                <button class="primary large" disabled=move || task.is_busy()>
                    "Start the tournament"
                </button>
            </FormActions>
        </form>
    }
}
