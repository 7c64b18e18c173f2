//! One puzzle of a tactics run on the board, with its samples.

use leptos::prelude::*;
use plyglass_eval::statistics::percent;
use plyglass_eval::tactics::Record;
use plyglass_games::notation::NotationKind;
use plyglass_games::{Puzzle, uci};
use plyglass_report::position::{MoveRow, create_move_table, list_move_rows};
use plyglass_runs::TacticsSpec;
use plyglass_site_state::drawing::{ArrowColor, Drawing};
use plyglass_site_state::explain::ExplainLink;
use plyglass_site_state::inspection::{MoveVerdict, format_answer};
use shakmaty::Position;

use super::explain_link::WhyLink;
use super::figures::PropertyList;
use super::game_board::GameBoard;
use super::game_viewer::GameViewer;
use super::messages::ErrorMessage;
use super::move_list::MoveList;
use super::sample_chip::SampleChip;
use super::tables::ReportTable;

/// How many of the likeliest moves are listed.
const LISTED_MOVE_COUNT: usize = 5;

/// Scrolls to the board of the [`RecordDetail`] once it is rendered, unless all of the board is in view.
pub fn scroll_to_record() {
    request_animation_frame(|| {
        let Ok(Some(board)) = document().query_selector(".detail .stage") else { return };
        let bounds = board.get_bounding_client_rect();
        let viewport_height = window().inner_height().ok().and_then(|height| height.as_f64()).unwrap_or_default();
        if bounds.top() < 0.0 || bounds.bottom() > viewport_height {
            board.scroll_into_view();
        }
    });
}

#[component]
fn SampleTexts(texts: Vec<String>, is_reasoning: bool) -> impl IntoView {
    view! {
        <details>
            <summary>{if is_reasoning { "The reasoning of each sample" } else { "The text of each sample" }}</summary>
            <ol>{texts.into_iter().map(|text| view! { <li class="tokens">{text}</li> }).collect_view()}</ol>
        </details>
    }
}

#[component]
fn RecordSamples(title: String, puzzle: Puzzle, record: Record, prompt_text: Option<String>) -> impl IntoView {
    let rows = list_move_rows(puzzle.game.position(), &record);
    let format_move = |played| format_answer(puzzle.game.position(), Some(played));
    let mut properties = vec![("Solution".to_owned(), format_move(record.target_uci))];
    if let Some(exact) = &record.probabilities {
        let best_legal = format!("{}, {}", format_move(exact.best_legal_uci), exact.best_legal_outcome.label());
        properties.push(("Solution's probability".into(), percent(exact.target_probability)));
        properties.push(("Best legal move".into(), best_legal));
    }
    let score = format!(" {} of {} correct", record.num_correct, record.outcomes.len());
    let chips = record.predicted_uci.iter().zip(&record.outcomes).map(|(&answer, &outcome)| {
        let text = format_answer(puzzle.game.position(), answer);
        view! { <SampleChip text verdict=MoveVerdict::Scored(outcome) /> }
    });
    let chips = chips.collect_view();
    let is_listed = |&(index, row): &(usize, &MoveRow)| {
        index < LISTED_MOVE_COUNT && row.probability.is_some() || row.samples > 0 || record.is_accepted(row.uci)
    };
    let listed_rows = rows.iter().enumerate().filter(is_listed).map(|(_, row)| row);
    let table_label = format!("Moves of {title}");
    let table = create_move_table(listed_rows, Some((&puzzle, &record)));
    view! {
        <h3>{title}<small>{score}</small></h3>
        <ul class="samples" aria-label="Samples">
            {chips}
        </ul>
        <PropertyList properties />
        <ReportTable label=table_label table />
        <SampleTexts texts=record.generated_text is_reasoning=record.trace_tokens.is_some() />
        <details hidden=record.prompt_tokens == 0>
            <summary>{format!("The prompt: {} tokens", record.prompt_tokens)}</summary>
            <p class="tokens">{format!("{:?}", record.prompt_token_ids)}</p>
            <p class="tokens">{prompt_text}</p>
        </details>
    }
}

#[component]
pub fn RecordDetail(
    /// One or two runs' records of the same puzzle, each with a title.
    records: Vec<(String, Record)>,
    /// The spec of the only record, whose model is then linked to its explanation.
    #[prop(optional)]
    spec: Option<TacticsSpec>,
) -> impl IntoView {
    let puzzle = match Puzzle::try_from(records[0].1.puzzle.clone()) {
        Ok(puzzle) => puzzle,
        Err(error) => return view! { <ErrorMessage message=format!("this record is damaged: {error}") /> }.into_any(),
    };
    let start_ply = puzzle.game.moves().len();
    let viewer = GameViewer::new(puzzle.game.continued(&puzzle.solution), puzzle.game.position().turn());
    viewer.ply.set(start_ply);
    let mut arrows = Drawing::from_move(uci(puzzle.target()), ArrowColor::Solution);
    for ((_, record), color) in records.iter().zip([ArrowColor::FirstModel, ArrowColor::SecondModel]) {
        arrows.extend(Drawing::from_samples(&record.predicted_uci, record.target_uci, color));
    }
    let drawing = move || if viewer.ply.get() == start_ply { arrows.clone() } else { Drawing::default() };
    let get_annotation = Callback::new(move |ply| (ply >= start_ply).then(|| "The solution".to_owned()));
    let explanation = spec.filter(|spec| spec.compute.is_some()).map(|spec| {
        let link = ExplainLink::new(spec.model, &puzzle.game, Some(uci(puzzle.target())));
        let sampling = spec.settings.sampling;
        let link = ExplainLink {
            is_solution: true,
            segments: sampling.segments,
            new_tokens: Some(sampling.new_tokens),
            ..link
        };
        view! { <WhyLink link /> }
    });
    let lan = NotationKind::Lan.standard();
    let lan_prompt = lan.prompt(&puzzle.game, 0);
    let samples = records.into_iter().map(|(title, record)| {
        let is_lan = record.prompt_token_ids.starts_with(&lan_prompt) && puzzle.game.has_history();
        let prompt_text = is_lan.then(|| lan.text(puzzle.game.position(), &lan_prompt));
        view! { <RecordSamples title puzzle=puzzle.clone() record prompt_text /> }
    });
    view! {
        <section class="stack detail" aria-label=format!("Puzzle {}", puzzle.id)>
            <GameBoard viewer drawing />
            <MoveList viewer get_annotation />
            {explanation}
            {samples.collect_view()}
        </section>
    }
    .into_any()
}
