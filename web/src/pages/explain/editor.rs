//! A board editor, with the model's answer to each edit.

use leptos::prelude::*;
use plyglass_eval::statistics::percent;
use plyglass_games::Game;
use plyglass_site_state::drawing::{ArrowColor, Drawing};
use plyglass_site_state::explain::editor::BoardEditor;
use plyglass_site_state::explain::lens::find_probability;
use plyglass_site_state::inspection::format_answer;
use plyglass_worker::interpret_requests::RankMoves;
use shakmaty::{Color, Piece, Position, Role};

use super::diagram::Diagram;
use super::subject::StoredSubject;
use crate::components::board::{format_piece_name, get_piece_image_url};
use crate::components::figures::PropertyList;
use crate::components::messages::TaskStatus;
use crate::task::Task;

const LISTED_MOVE_COUNT: usize = 5;
const UNPLAYABLE_MESSAGE: &str = "The model cannot move here. Each side needs a king, no pawn may be on a back rank, \
    the side that waits may not be in check, and the side to move needs a legal move.";

/// `None` is the eraser.
#[component]
fn Palette(tool: RwSignal<Option<Piece>>) -> impl IntoView {
    let pieces = [Color::White, Color::Black].into_iter().flat_map(|color| Role::ALL.map(|role| Some(role.of(color))));
    let buttons = pieces.chain([None]).map(|piece| {
        let content = match piece {
            Some(piece) => view! { <img src=get_piece_image_url(piece) alt=format_piece_name(piece) /> }.into_any(),
            None => "Erase".into_any(),
        };
        view! {
            <button aria-pressed=move || (tool.get() == piece).to_string() on:click=move |_| tool.set(piece)>
                {content}
            </button>
        }
    });
    view! {
        <div class="palette" role="group" aria-label="The piece to put on a square">
            {buttons.collect_view()}
        </div>
    }
}

#[component]
pub fn EditorView(subject: StoredSubject, is_editing: RwSignal<bool>) -> impl IntoView {
    let create_editor = move || BoardEditor::new(subject.read_value().game.position());
    let editor = RwSignal::new(create_editor());
    let position = Memo::new(move |_| editor.read().to_position());
    let tool = RwSignal::new(None);
    let candidates = RwSignal::new(Vec::new());
    let task = Task::new();
    Effect::new(move || {
        candidates.set(Vec::new());
        let Some(position) = position.get() else { return task.cancel() };
        let subject = subject.get_value();
        task.run_silently(async move {
            let request =
                RankMoves { game: Game::new(position).into(), sampling: subject.sampling, ablated_head: None };
            candidates.set(subject.send(request).await?);
            Ok(())
        });
    });
    let properties = Signal::derive(move || {
        let Some(position) = position.get() else { return Vec::new() };
        let describe = |&(played, probability)| {
            let before = find_probability(subject.read_value().get_candidates(), played);
            (format_answer(&position, Some(played)), format!("{}, was {}", percent(probability), percent(before)))
        };
        candidates.read().iter().take(LISTED_MOVE_COUNT).map(describe).collect()
    });
    let drawing = Signal::derive(move || Drawing::from_candidates(&candidates.read(), ArrowColor::FirstModel));
    let board = Signal::derive(move || editor.read().setup.board.clone());
    let on_press = Callback::new(move |square| editor.write().edit_square(square, tool.get()));
    let orientation = subject.read_value().game.position().turn();
    view! {
        <div class="stage">
            <Diagram label="The board to edit" board orientation drawing on_press />
        </div>
        <div class="side card stack">
            <Palette tool />
            <h2>"Its moves on your board"</h2>
            <p class="quiet">"Choose a piece or the eraser, and press a square."</p>
            <p class="error" role="status">
                {move || position.read().is_none().then_some(UNPLAYABLE_MESSAGE)}
            </p>
            <PropertyList properties />
            <TaskStatus task />
            <div class="row">
                <button on:click=move |_| editor.set(create_editor())>"Reset the board"</button>
                <button on:click=move |_| is_editing.set(false)>"Stop editing"</button>
            </div>
        </div>
    }
}
