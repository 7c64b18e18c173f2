//! Why a model chose its move: one position, and several views of the pass that answers it.

mod attention;
mod believed_board;
mod diagram;
mod editor;
mod heads;
mod layers;
mod lens_accuracy;
mod pieces;
mod probe_sources;
mod refutation;
mod subject;

use std::rc::Rc;

use leptos::prelude::*;
use plyglass_eval::model::Sampling;
use plyglass_eval::statistics::percent;
use plyglass_eval::tactics::Settings;
use plyglass_games::Game;
use plyglass_pipeline::PipelineError;
use plyglass_runs::decode_payload;
use plyglass_site_state::explain::lens::find_probability;
use plyglass_site_state::explain::{ExplainLink, ExplainView};
use plyglass_site_state::library::ArtifactKind;
use plyglass_worker::interpret_requests::{ComputeLens, Interpretation};

use self::attention::AttentionView;
use self::believed_board::BelievedBoardView;
use self::heads::HeadsView;
use self::layers::LayersView;
use self::pieces::PiecesView;
use self::refutation::RefutationView;
use self::subject::Subject;
use crate::components::fields::NumberField;
use crate::components::messages::{ErrorMessage, TaskStatus};
use crate::components::pickers::ArtifactSelect;
use crate::error::{AppError, InputError};
use crate::services::model::Model;
use crate::services::remote::ensure_available;
use crate::state::{AppState, use_app_state};
use crate::task::Task;

fn get_view_label(view: ExplainView) -> &'static str {
    match view {
        ExplainView::Layers => "Layers",
        ExplainView::Attention => "Attention",
        ExplainView::Pieces => "Pieces",
        ExplainView::Heads => "Heads",
        ExplainView::BelievedBoard => "Its board",
        ExplainView::Refutation => "Stockfish",
    }
}

async fn create_subject(model: Rc<Model>, link: ExplainLink) -> Result<Subject, AppError> {
    let game = Game::try_from(link.game.clone()).map_err(InputError::InvalidGame)?;
    let mut sampling = Sampling::default();
    sampling.segments = link.segments.filter(|_| model.card.segments.is_some());
    sampling.new_tokens = link.new_tokens.unwrap_or(sampling.new_tokens);
    Settings { sampling, ..Settings::default() }.check().map_err(PipelineError::InvalidSettings)?;
    model.check_game(&game)?;
    let lens = model.send(Interpretation(ComputeLens { game: link.game, sampling })).await?;
    Ok(Subject::new(model, game, sampling, link.target, lens).ok_or(InputError::GameOver)?)
}

/// The model's choice, and what it gives the target.
fn describe_answer(subject: &Subject, is_solution: bool) -> String {
    let role = if is_solution { "the solution, " } else { "" };
    let describe = |played| (subject.format_move(played), percent(find_probability(subject.get_candidates(), played)));
    let (choice, probability) = describe(subject.choice);
    match subject.target.filter(|&target| target != subject.choice).map(describe) {
        Some((target, target_probability)) => {
            format!("It prefers {choice} ({probability}) to {role}{target} ({target_probability}).")
        }
        None => format!("Its likeliest legal move is {choice} ({probability})."),
    }
}

#[component]
fn Views(subject: Subject, view: RwSignal<ExplainView>, is_solution: bool) -> impl IntoView {
    let views = ExplainView::list_for_model(subject.model.card.needs_history());
    let shown_view = Memo::new(move |_| Some(view.get()).filter(|view| views.contains(view)).unwrap_or_default());
    let buttons = views.map(|option| {
        view! {
            <button aria-pressed=move || (shown_view.get() == option).to_string() on:click=move |_| view.set(option)>
                {get_view_label(option)}
            </button>
        }
    });
    let mut answer = describe_answer(&subject, is_solution);
    if subject.model.card.is_reasoning() {
        answer += " This is without its reasoning, so it may differ from the move that it plays.";
    }
    let subject = StoredValue::new_local(subject);
    view! {
        <div class="explain-bar">
            <p class="explain-answer">
                {answer}<small>" Computed in f32, so it can differ a little from int8."</small>
            </p>
            <div class="explain-views" role="group" aria-label="Views">
                {buttons.collect_view()}
            </div>
        </div>
        <div class="table-top plain-top explain-top">
            {move || match shown_view.get() {
                ExplainView::Layers => view! { <LayersView subject /> }.into_any(),
                ExplainView::Attention => view! { <AttentionView subject /> }.into_any(),
                ExplainView::Pieces => view! { <PiecesView subject /> }.into_any(),
                ExplainView::Heads => view! { <HeadsView subject /> }.into_any(),
                ExplainView::BelievedBoard => view! { <BelievedBoardView subject /> }.into_any(),
                ExplainView::Refutation => view! { <RefutationView subject /> }.into_any(),
            }}
        </div>
    }
}

#[component]
fn Explanation(link: ExplainLink) -> impl IntoView {
    let AppState { library, router, .. } = use_app_state();
    let artifact = RwSignal::new(link.model.clone());
    let view = RwSignal::new(link.view);
    let segments = RwSignal::new(link.segments);
    let link = StoredValue::new(link);
    let create_link =
        move |view| ExplainLink { model: artifact.get(), segments: segments.get(), view, ..link.get_value() };
    Effect::new(move || router.replace_route(create_link(view.get()).to_route()));

    let model = RwSignal::new_local(None::<Rc<Model>>);
    let loading = Task::new();
    // A link's model is downloaded from its host only after a click.
    let load_model = move |may_download: bool| {
        let artifact = artifact.get();
        model.set(None);
        loading.run("Loading the model…", async move {
            if may_download {
                ensure_available(library, ArtifactKind::Model, &artifact, loading).await?;
            }
            model.set(Some(Model::load_for_interpretation(library, &artifact).await?.into()));
            Ok(())
        });
    };
    Effect::new(move || load_model(false));
    let download_button = move || {
        let address = artifact.get().address.filter(|_| library.is_missing(&artifact.read()))?;
        Some(view! {
            <button class="primary" on:click=move |_| load_model(true)>
                {format!("Download {address}")}
            </button>
        })
    };
    let subject = RwSignal::new_local(None);
    let asking = Task::new();
    Effect::new(move || {
        let link = create_link(ExplainView::default());
        subject.set(None);
        let Some(model) = model.get() else { return asking.cancel() };
        asking.run("Asking the model…", async move {
            subject.set(Some(create_subject(model, link).await?));
            Ok(())
        });
    });
    let segments_field = move || {
        let trained_count = model.read().as_ref()?.card.segments?;
        Some(view! { <NumberField label="Segments" value=segments placeholder=trained_count.to_string() /> })
    };
    view! {
        <div class="stack explain">
            <div class="row explain-title">
                <h1>"Why this move?"</h1>
                <ArtifactSelect label="Model" kind=ArtifactKind::Model value=artifact />
                {segments_field}
            </div>
            <TaskStatus task=loading />
            {download_button}
            <TaskStatus task=asking />
            {move || {
                subject.get().map(|subject| view! { <Views subject view is_solution=link.read_value().is_solution /> })
            }}
        </div>
    }
}

#[component]
pub fn ExplainPage(payload: String) -> impl IntoView {
    match decode_payload(&payload) {
        Ok(link) => view! { <Explanation link /> }.into_any(),
        Err(error) => view! { <ErrorMessage message=error.to_string() /> }.into_any(),
    }
}
