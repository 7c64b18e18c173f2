//! A model's answer to the position on the board.

mod candidates;
pub mod line_player;
mod samples;
mod slots;
mod tokens;
mod traces;

use std::rc::Rc;

use leptos::prelude::*;
use plyglass_eval::model::Inspection;
use plyglass_eval::reasoning::InspectedTrace;
use plyglass_games::uci;
use plyglass_pipeline::PipelineError;
use plyglass_report::conditions::explain_precision;
use plyglass_runs::{ArtifactRef, Compute};
use plyglass_site_state::drawing::{ArrowColor, Drawing};
use plyglass_site_state::explain::ExplainLink;
use plyglass_site_state::inspection::{InspectionRequest, SlotSelection};
use plyglass_site_state::library::ArtifactKind;
use plyglass_site_state::traces::draw_first_moves;
use plyglass_worker::requests::{ContinueTraces, Inspect, StartTraces};
use shakmaty::Move;

use self::candidates::CandidateBars;
use self::line_player::LinePlayer;
use self::samples::create_sample_list;
use self::tokens::{TokenDetails, TokenView};
use self::traces::TraceList;
use super::css::ColorClass;
use super::explain_link::WhyLink;
use super::messages::TaskStatus;
use super::pickers::{ArtifactSelect, reset_when_removed};
use crate::error::AppError;
use crate::services::model::Model;
use crate::services::model_cache::ModelCache;
use crate::state::use_app_state;
use crate::task::Task;

#[derive(Clone)]
struct InspectionResult {
    request: InspectionRequest,
    /// Absent for a model that reasons, whose traces arrive one update at a time.
    inspection: Option<Inspection>,
    compute: Compute,
}

#[derive(Clone, Copy)]
pub struct InspectorState {
    model: RwSignal<ArtifactRef>,
    /// `None` from a change of the model or the request until the new answer arrives.
    result: RwSignal<Option<InspectionResult>>,
    traces: RwSignal<Vec<InspectedTrace>>,
    slot_selection: RwSignal<SlotSelection>,
    are_tokens_open: RwSignal<bool>,
    /// Keeps the selected model loaded, which the cache does not do for a large one.
    loaded_model: StoredValue<Option<Rc<Model>>, LocalStorage>,
    color: ArrowColor,
    task: Task,
}

impl InspectorState {
    /// Runs `model` whenever it or `request` changes. A model that leaves the library gives way to the default one.
    pub fn new(model: RwSignal<ArtifactRef>, request: Memo<Option<InspectionRequest>>, color: ArrowColor) -> Self {
        let models = use_app_state().models;
        let state = Self {
            model,
            result: RwSignal::new(None),
            traces: RwSignal::default(),
            slot_selection: RwSignal::default(),
            are_tokens_open: RwSignal::new(false),
            loaded_model: StoredValue::new_local(None),
            color,
            task: Task::new(),
        };
        let Self { result, task, .. } = state;
        reset_when_removed(ArtifactKind::Model, model);
        Effect::new(move |previous: Option<ArtifactRef>| {
            let artifact = model.get();
            if previous.is_some_and(|previous| previous != artifact) {
                state.loaded_model.set_value(None);
            }
            result.set(None);
            match request.get() {
                Some(request) => state.start_inspection(models, artifact.clone(), request),
                None => task.cancel(),
            }
            artifact
        });
        state
    }

    fn start_inspection(self, models: ModelCache, artifact: ArtifactRef, request: InspectionRequest) {
        self.task.run("Asking the model…", async move {
            let outcome = self.inspect_position(models, &artifact, request).await;
            if outcome.is_err() {
                self.result.set(None);
            }
            outcome
        });
    }

    async fn inspect_position(
        self,
        models: ModelCache,
        artifact: &ArtifactRef,
        request: InspectionRequest,
    ) -> Result<(), AppError> {
        let settings = request.settings;
        settings.check().map_err(PipelineError::InvalidSettings)?;
        let model = models.get_or_load(artifact).await?;
        self.loaded_model.set_value(Some(model.clone()));
        settings.check_for_model(model.card.is_reasoning()).map_err(PipelineError::InvalidSettings)?;
        model.check_game(&request.game)?;
        let game = request.game.clone().into();
        let compute = model.card.compute.clone();
        if !model.card.is_reasoning() {
            let id = request.goal.as_puzzle().map(|puzzle| puzzle.id.clone()).unwrap_or_default();
            let inspection = Some(model.send(Inspect { id, game, settings }).await?);
            self.result.set(Some(InspectionResult { request, inspection, compute }));
            return Ok(());
        }
        let puzzle = request.goal.as_puzzle().map(Into::into);
        self.traces.set(Vec::new());
        self.result.set(Some(InspectionResult { request, inspection: None, compute }));
        self.task.report_progress("Reasoning…".into());
        let batch_id = model.send(StartTraces { game, puzzle, settings }).await?.expect("the model reasons");
        while let Some(traces) = model.send(ContinueTraces { batch_id }).await? {
            self.traces.set(traces);
        }
        Ok(())
    }

    pub fn create_drawing(self) -> Drawing {
        let result = self.result.read();
        let Some(InspectionResult { inspection, .. }) = &*result else { return Drawing::default() };
        match inspection {
            Some(inspection) => {
                let selection = if self.are_tokens_open.get() { self.slot_selection.get() } else { Default::default() };
                selection.create_drawing(inspection, self.color)
            }
            None => draw_first_moves(&self.traces.read(), self.color),
        }
    }
}

fn create_explain_link(model: ArtifactRef, request: &InspectionRequest) -> ExplainLink {
    let link = ExplainLink::new(model, &request.game, request.goal.find_target().map(uci));
    ExplainLink { is_solution: request.goal.as_puzzle().is_some(), ..link }
}

#[component]
pub fn Inspector(
    label: &'static str,
    state: InspectorState,
    line_player: LinePlayer,
    /// Receives a move that the user presses in the list of probabilities.
    on_pick: Option<Callback<Move>>,
) -> impl IntoView {
    let InspectorState { model, result, traces, slot_selection, are_tokens_open, color, task, .. } = state;
    let render_result = move |InspectionResult { request, inspection, compute }| match inspection {
        Some(inspection) => view! {
            <CandidateBars summary=request.summarize_candidates(&inspection.candidates) on_pick />
            <WhyLink link=create_explain_link(model.get_untracked(), &request) />
            {create_sample_list(&request, &inspection)}
            <TokenDetails is_open=are_tokens_open>
                <TokenView request inspection slot_selection />
                <p class="quiet" title=explain_precision(&compute)>
                    {format!("Computed in {compute}")}
                </p>
            </TokenDetails>
        }
        .into_any(),
        None => view! { <TraceList request traces line_player are_tokens_open /> }.into_any(),
    };
    view! {
        <section
            class=format!("stack inspector {}", color.get_color_class())
            aria-label=label
            aria-busy=move || task.is_busy().to_string()
        >
            <ArtifactSelect label kind=ArtifactKind::Model value=model />
            <TaskStatus task />
            {move || result.get().map(render_result)}
        </section>
    }
}
