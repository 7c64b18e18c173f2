//! Where one token attends, on the board and on the game's moves.

use leptos::prelude::*;
use plyglass_eval::statistics::percent;
use plyglass_games::Game;
use plyglass_interpret::{AttentionQuery, Stack};
use plyglass_report::lens::{format_block, format_stage};
use plyglass_site_state::explain::attention::{BoardAttention, find_square_token};
use plyglass_worker::interpret_requests::{ComputeAttention, DescribePass, ExportActivations, PassLayout};
use shakmaty::{Position, Square};

use super::diagram::{Diagram, SquareMark};
use super::subject::{StoredSubject, ViewNote};
use crate::browser::files::save_file;
use crate::components::fields::{SelectField, create_options};
use crate::components::loader::Loader;
use crate::components::messages::TaskStatus;
use crate::task::Task;

/// This many squares show their weight as text.
const LABELLED_SQUARE_COUNT: usize = 5;

/// `None`, which is the rollout, and then each attention call's index.
fn list_call_options(layout: &PassLayout) -> Vec<(Option<usize>, String)> {
    let mut options = vec![(None, "All layers, rolled up".to_owned())];
    for stage in &layout.stages {
        for &block in &stage.blocks {
            let name = match block.stack {
                Stack::Main => format_block(block),
                Stack::Low | Stack::High => format!("{}: layer {}", format_stage(stage.kind), block.layer + 1),
            };
            options.push((Some(options.len() - 1), name));
        }
    }
    options
}

fn create_marks(attention: &BoardAttention) -> Vec<SquareMark> {
    let ranked = attention.rank_squares();
    let max_weight = ranked[0].1;
    let create_mark = |(rank, (square, weight)): (usize, (Square, f64))| {
        let text = if rank < LABELLED_SQUARE_COUNT { percent(weight) } else { String::new() };
        SquareMark { square, weight: (weight / max_weight).powi(2), text }
    };
    ranked.into_iter().filter(|&(_, weight)| weight > 0.0).enumerate().map(create_mark).collect()
}

#[component]
fn AttendedMoves(game: Game, attention: Signal<Option<BoardAttention>>, on_pick: Callback<usize>) -> impl IntoView {
    let get_weight = move |ply: usize| attention.read().as_ref().map_or(0.0, |attention| attention.plies[ply]);
    let max_weight = Memo::new(move |_| {
        attention.read().iter().flat_map(|attention| &attention.plies).fold(1e-9, |max, &weight| weight.max(max))
    });
    let moves = game.numbered_moves().enumerate().map(|(ply, (number, san))| {
        view! {
            <span class="quiet">{number}</span>
            <button
                class="plain"
                title=move || percent(get_weight(ply))
                style=("--weight", move || (get_weight(ply) / max_weight.get()).to_string())
                on:click=move |_| on_pick.run(ply)
            >
                {san}
            </button>
        }
    });
    view! {
        <div class="attended-moves" role="group" aria-label="Attention on each move">
            {moves.collect_view()}
        </div>
    }
}

#[component]
fn AttentionPanel(subject: StoredSubject, layout: PassLayout) -> impl IntoView {
    let current = subject.get_value();
    let choice_row = current.choice.from().and_then(|square| find_square_token(&current.game, &layout.tokens, square));
    let default_row = layout.answer_row.or(choice_row).unwrap_or(0);
    let answer_row = layout.answer_row;
    let call_options = create_options(list_call_options(&layout));
    let heads = (0..layout.head_count).map(|head| (Some(head), format!("Head {}", head + 1)));
    let head_options = create_options([(None, "Mean of the heads".to_owned())].into_iter().chain(heads));
    let tokens = StoredValue::new(layout.tokens);
    let row = RwSignal::new(default_row);
    // A rollout of a causal model ends almost wholly on its first tokens, so its last layer says more.
    let last_call = call_options.read_untracked().last().and_then(|(call, _)| *call);
    let call = RwSignal::new(last_call.filter(|_| current.model.card.shape.causal));
    let head = RwSignal::new(None);
    let remark = RwSignal::new(String::new());
    let attention = RwSignal::new(None);
    let task = Task::new();
    Effect::new(move || {
        let query = call
            .get()
            .map_or(AttentionQuery::Rollout, |call_index| AttentionQuery::Call { call_index, head: head.get() });
        let subject = subject.get_value();
        let request =
            ComputeAttention { game: subject.to_game_text(), sampling: subject.sampling, query, row: row.get() };
        attention.set(None);
        task.run_silently(async move {
            let weights = subject.send(request).await?.expect("the indices are from this pass");
            attention.set(Some(BoardAttention::new(&subject.game, &tokens.read_value(), &weights)));
            Ok(())
        });
    });
    let select_row = move |found: Option<usize>| {
        remark.set(if found.is_some() { "" } else { "The model's input has no token for that." }.into());
        row.set(found.unwrap_or(row.get()));
    };
    let on_press = Callback::new(move |square| {
        select_row(find_square_token(&subject.read_value().game, &tokens.read_value(), square))
    });
    let on_pick =
        Callback::new(move |ply| select_row(tokens.read_value().iter().rposition(|token| token.ply == Some(ply))));
    let selected = Signal::derive(move || {
        tokens.read_value()[row.get()].squares.first().map(|&square| Square::new(square.into()))
    });
    let describe_row = move || match (selected.get(), tokens.read_value()[row.get()].ply) {
        _ if Some(row.get()) == answer_row => "Where the model looks as it begins its move".to_owned(),
        (Some(square), _) => format!("Where {square} looks"),
        (None, Some(ply)) => {
            format!("Where {} looks", subject.read_value().game.numbered_moves().nth(ply).unwrap_or_default().1)
        }
        (None, None) => "Where this token looks".to_owned(),
    };
    let describe_rest = move || {
        let elsewhere = attention
            .read()
            .as_ref()
            .map(|attention: &BoardAttention| attention.elsewhere)
            .filter(|&weight| weight > 0.0)?;
        Some(format!("{} goes to tokens that are no move or square, such as the start token.", percent(elsewhere)))
    };
    let marks = Signal::derive(move || attention.read().as_ref().map(create_marks).unwrap_or_default());
    let saving = Task::new();
    let save_activations = move |_| {
        let subject = subject.get_value();
        saving.run("Writing the file…", async move {
            save_file(
                &subject.send(ExportActivations { game: subject.to_game_text(), sampling: subject.sampling }).await?,
            );
            Ok(())
        });
    };
    let moves = current
        .model
        .card
        .needs_history()
        .then(|| view! { <AttendedMoves game=current.game.clone() attention=attention.into() on_pick /> });
    let position = current.game.position();
    view! {
        <div class="stage">
            <Diagram
                label="Attention on the squares"
                board=position.board().clone()
                orientation=position.turn()
                marks
                selected
                on_press
            />
            <p role="status">{remark}</p>
        </div>
        <div class="side card stack">
            <h2>{describe_row}</h2>
            <div class="row">
                <SelectField label="Layer" value=call options=call_options />
                <Show when=move || call.get().is_some()>
                    <SelectField label="Head" value=head options=head_options />
                </Show>
            </div>
            <TaskStatus task />
            {moves}
            <p>{describe_rest}</p>
            <button
                class="plain"
                hidden=move || row.get() == default_row
                on:click=move |_| select_row(Some(default_row))
            >
                "Back to the model's move"
            </button>
            <ViewNote
                shows="Attention is how much one token reads from each of the others. Press a square or a move to look from there. Rolling up multiplies the layers together."
                limits="A high weight is no proof of importance, and rolling up ignores the feed-forward layers. Removing a piece or a head tests what matters."
            />
            <button on:click=save_activations>"Save states and attention"</button>
            <TaskStatus task=saving />
        </div>
    }
}

#[component]
pub fn AttentionView(subject: StoredSubject) -> impl IntoView {
    let current = subject.get_value();
    let future =
        async move { current.send(DescribePass { game: current.to_game_text(), sampling: current.sampling }).await };
    view! { <Loader future render=move |layout| view! { <AttentionPanel subject layout /> } /> }
}
