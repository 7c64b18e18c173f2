//! The model's probability for each move of the main line.

use leptos::ev::MouseEvent;
use leptos::prelude::*;
use plyglass_runs::ArtifactRef;
use plyglass_site_state::analysis::{GameScores, MoveScore, ROOT};
use shakmaty::{Color, Position};
use web_sys::Element;

use super::state::AnalysisState;
use crate::components::messages::TaskStatus;
use crate::error::InputError;
use crate::state::use_app_state;
use crate::task::Task;

/// A shorter game leaves the right of the chart empty, so that its bars stay narrow.
const MIN_COLUMN_COUNT: usize = 24;

/// Scores the plies of the main line that lack a score for `model`, one request for each.
///
/// The inspector shares the model's worker, so its requests wait for one ply at most. A causal model keeps its KV cache
/// between the requests.
fn use_scores(state: AnalysisState, model: RwSignal<ArtifactRef>, task: Task) -> Memo<Vec<MoveScore>> {
    let models = use_app_state().models;
    let scores = RwSignal::new(GameScores::default());
    Effect::new(move || {
        let artifact = model.get();
        let game = state.main_line.get();
        let scored_count = scores.write().rebase(&artifact, &game);
        task.run_silently(async move {
            let model = models.get_or_load(&artifact).await?;
            if model.card.is_reasoning() {
                return Err(InputError::ReasoningModelChart.into());
            }
            let mut prefix = game.truncated(scored_count);
            for &played in &game.moves()[scored_count..] {
                let prediction = model.predict_move(&prefix, None).await?;
                scores.write().push(MoveScore::new(prefix.position(), played, &prediction));
                prefix.play(played);
            }
            Ok(())
        });
    });
    Memo::new(move |_| scores.read().get_valid(&model.read(), &state.main_line.read()).to_vec())
}

/// White's bars rise from y = 0, and Black's fall from it. A probability of 1 has the length 1.
fn format_bars(scores: &[MoveScore], first_color: Color, color: Color) -> String {
    let format_bar = |(ply, score): (usize, &MoveScore)| {
        format!("M{ply}.1 0v{:.3}h.8V0z", color.fold_wb(-score.probability, score.probability))
    };
    scores.iter().enumerate().skip(usize::from(first_color != color)).step_by(2).map(format_bar).collect()
}

#[component]
pub fn ProbabilityChart(state: AnalysisState, model: RwSignal<ArtifactRef>) -> impl IntoView {
    let task = Task::new();
    let scores = use_scores(state, model, task);
    let ply_count = Memo::new(move |_| state.main_line.read().moves().len());
    let count_columns = move || ply_count.get().max(MIN_COLUMN_COUNT);
    let hovered_ply = RwSignal::new(None);
    // The ply of the move that is played from the position on the board.
    let next_ply = Memo::new(move |_| {
        let analysis = state.analysis.read();
        Some(analysis.get_ply()).filter(|&ply| analysis.is_on_main_line() && ply < ply_count.get())
    });
    let find_ply = move |event: &MouseEvent| {
        let bounds = event_target::<Element>(event).get_bounding_client_rect();
        let fraction = (f64::from(event.client_x()) - bounds.left()) / bounds.width();
        ((fraction * count_columns() as f64) as usize).min(ply_count.get().saturating_sub(1))
    };
    let jump_to_ply = move |event| {
        let ply = find_ply(&event);
        state.navigate(|analysis| analysis.select_ply(ROOT, ply));
    };
    Effect::watch(move || state.analysis.track(), move |_, _, _| hovered_ply.set(None), false);
    let format_caption = move || {
        let scores = scores.read();
        match hovered_ply.get().or(next_ply.get()).and_then(|ply| scores.get(ply)) {
            Some(score) => score.description.clone(),
            None if task.is_busy() => {
                format!("Scoring move {} of {}…", scores.len() / 2 + 1, ply_count.get().div_ceil(2))
            }
            None if scores.is_empty() => String::new(),
            None => "Press a bar to see that move's position".into(),
        }
    };
    let get_bars = move |color| format_bars(&scores.read(), state.main_line.read().start().turn(), color);
    let format_column = |ply: Option<usize>| ply.map(|ply| format!("M{ply} -1v2h1v-2z"));
    view! {
        <figure
            class="card probability-chart"
            aria-busy=move || task.is_busy().to_string()
            hidden=move || ply_count.get() == 0
        >
            <figcaption>
                <span class="quiet">{move || format!("Each move's probability: {}", model.read().name)}</span>
                <b>{format_caption}</b>
            </figcaption>
            <TaskStatus task />
            <div class="plot" hidden=move || task.error.read().is_some()>
                <div class="axis" aria-hidden="true">
                    <span>"White 100%"</span>
                    <span>"0"</span>
                    <span>"Black 100%"</span>
                </div>
                <svg
                    role="img"
                    aria-label="The model's probability for each played move. The arrow keys step through the moves."
                    viewBox=move || format!("0 -1 {} 2", count_columns())
                    preserveAspectRatio="none"
                    on:click=jump_to_ply
                    on:mousemove=move |event| hovered_ply.set(Some(find_ply(&event)))
                    on:mouseleave=move |_| hovered_ply.set(None)
                >
                    <path class="hovered" d=move || format_column(hovered_ply.get()) />
                    <path class="cursor" d=move || format_column(next_ply.get()) />
                    <path class="white" d=move || get_bars(Color::White) />
                    <path class="black" d=move || get_bars(Color::Black) />
                    <path class="baseline" d=move || format!("M0 0H{}", count_columns()) />
                </svg>
            </div>
        </figure>
    }
}
