//! A match's settings. An empty field takes the published protocol's value.

use leptos::prelude::*;
use plyglass_eval::matches::{HelperUse, MatchSettings, Sprt};
use plyglass_games::GameText;
use plyglass_pipeline::matches::schedule_games;
use plyglass_runs::Precision;
use plyglass_worker::NamedBlob;
use plyglass_worker::requests::ReadOpenings;

use crate::browser::form_memory::remember_field;
use crate::browser::worker::send_file_request;
use crate::components::drop_zone::{DropZone, create_file_handler};
use crate::components::fields::{Checkbox, NumberField, SelectField, create_options};
use crate::components::option_fields::PrecisionField;
use crate::error::{AppError, InputError};

#[derive(Clone, Copy)]
pub struct MatchSettingsForm {
    pub precision: RwSignal<Option<Precision>>,
    game_count: RwSignal<Option<usize>>,
    mate_helper: RwSignal<HelperUse>,
    opponent_has_mate_helper: RwSignal<bool>,
    avoids_repetition: RwSignal<bool>,
    max_plies: RwSignal<Option<usize>>,
    seed: RwSignal<Option<u64>>,
    elo0: RwSignal<Option<f64>>,
    elo1: RwSignal<Option<f64>>,
    /// `None` for the published openings.
    openings: RwSignal<Option<Vec<GameText>>>,
}

impl MatchSettingsForm {
    pub fn new() -> Self {
        Self {
            precision: remember_field("precision", None),
            game_count: remember_field("game_count", None),
            mate_helper: remember_field("mate_helper", HelperUse::On),
            opponent_has_mate_helper: remember_field("opponent_has_mate_helper", false),
            avoids_repetition: remember_field("avoids_repetition", false),
            max_plies: remember_field("max_plies", None),
            seed: remember_field("seed", None),
            elo0: remember_field("elo0", None),
            elo1: remember_field("elo1", None),
            openings: RwSignal::new(None),
        }
    }

    fn has_advanced_settings(self) -> bool {
        self.precision.read().is_some()
            || self.max_plies.read().is_some()
            || self.seed.read().is_some()
            || self.elo0.get().or(self.elo1.get()).is_some()
            || self.opponent_has_mate_helper.get()
            || self.avoids_repetition.get()
    }

    pub fn to_settings(self) -> Result<MatchSettings, AppError> {
        let sprt = match (self.elo0.get(), self.elo1.get()) {
            (Some(elo0), Some(elo1)) => Some(Sprt { elo0, elo1 }),
            (None, None) => None,
            _ => return Err(InputError::IncompleteSprt.into()),
        };
        let defaults = MatchSettings::default();
        let settings = MatchSettings {
            seed: self.seed.get().unwrap_or(defaults.seed),
            max_plies: self.max_plies.get().unwrap_or(defaults.max_plies),
            helper: self.mate_helper.get(),
            opponent_helper: self.opponent_has_mate_helper.get(),
            avoid_repetition: self.avoids_repetition.get(),
            sprt,
            ..defaults
        };
        Ok(schedule_games(settings, self.game_count.get(), self.openings.get())?)
    }
}

#[component]
pub fn OpeningsField(openings: RwSignal<Option<Vec<GameText>>>) -> impl IntoView {
    let on_files = create_file_handler(move |files| async move {
        let [file]: [NamedBlob; 1] = files.try_into().map_err(|_| InputError::SeveralOpeningFiles)?;
        openings.set(Some(send_file_request(ReadOpenings { file }).await?));
        Ok(())
    });
    let describe_openings = move || {
        let count = openings.read().as_ref()?.len();
        Some(format!("{count} openings of your own, for up to {} games.", 2 * count))
    };
    view! {
        <DropZone label="Openings" hint="Your own openings: PGN, or a line of moves for each" on_files />
        <p class="quiet">{describe_openings}</p>
    }
}

#[component]
pub fn MatchSettingsFields(form: MatchSettingsForm) -> impl IntoView {
    let MatchSettings { games, max_plies, seed, .. } = MatchSettings::default();
    let game_count_field = move || {
        let default_count = form.openings.read().as_ref().map_or(games, |openings| 2 * openings.len());
        view! { <NumberField label="Games" value=form.game_count placeholder=default_count.to_string() /> }
    };
    let helper_options =
        create_options([(HelperUse::On, "on"), (HelperUse::Off, "off"), (HelperUse::Both, "with and without")]);
    view! {
        <div class="row">
            {game_count_field} <SelectField label="Mate helper" value=form.mate_helper options=helper_options />
        </div>
        <details open=untrack(|| form.has_advanced_settings())>
            <summary>"More settings"</summary>
            <div class="stack">
                <div class="row">
                    <PrecisionField value=form.precision />
                    <NumberField label="Max plies" value=form.max_plies placeholder=max_plies.to_string() />
                    <NumberField label="Seed" value=form.seed placeholder=seed.to_string() />
                    <NumberField label="SPRT: Elo 0" value=form.elo0 placeholder="off" />
                    <NumberField label="SPRT: Elo 1" value=form.elo1 placeholder="off" />
                </div>
                <Checkbox label="Give the opponent the mate helper" value=form.opponent_has_mate_helper />
                <Checkbox label="Avoid repetition when the model is ahead" value=form.avoids_repetition />
                <OpeningsField openings=form.openings />
            </div>
        </details>
    }
}
