//! A move's probability without each piece in turn.

use leptos::prelude::*;
use plyglass_eval::statistics::percent;
use plyglass_interpret::PieceRemoval;
use plyglass_site_state::explain::lens::find_probability;
use plyglass_worker::interpret_requests::RemovePiece;
use shakmaty::{Position, Square};

use super::diagram::{Diagram, SquareMark};
use super::editor::EditorView;
use super::subject::{MoveSelect, StoredSubject, ViewNote};
use crate::components::board::format_piece_name;
use crate::components::figures::PropertyList;
use crate::components::messages::TaskStatus;
use crate::task::Task;

const LISTED_PIECE_COUNT: usize = 5;

#[component]
fn RemovalView(subject: StoredSubject, is_editing: RwSignal<bool>) -> impl IntoView {
    let current = subject.get_value();
    let played = RwSignal::new(current.choice);
    let probability = Memo::new(move |_| find_probability(subject.read_value().get_candidates(), played.get()));
    let removals = RwSignal::new(Vec::<(Square, f64)>::new());
    let task = Task::new();
    Effect::new(move || {
        let target = played.get();
        let subject = subject.get_value();
        removals.set(Vec::new());
        task.run("Removing each piece…", async move {
            for square in subject.game.position().board().occupied() {
                let request = RemovePiece {
                    game: subject.to_game_text(),
                    sampling: subject.sampling,
                    square: square.into(),
                    target,
                };
                if let Some(PieceRemoval::Probability(probability)) = subject.send(request).await? {
                    removals.write().push((square, probability));
                }
            }
            Ok(())
        });
    });
    let marks = Signal::derive(move || {
        let max_change =
            removals.read().iter().fold(0.05, |max, (_, after)| (after - probability.get()).abs().max(max));
        let create_mark = |&(square, after): &(Square, f64)| {
            let change = after - probability.get();
            let text = if change.abs() < 0.005 { String::new() } else { format!("{:+.0}", change * 100.0) };
            SquareMark { square, weight: -change / max_change, text }
        };
        removals.read().iter().map(create_mark).collect::<Vec<_>>()
    });
    let properties = Signal::derive(move || {
        let mut ranked = removals.get();
        ranked.sort_by(|a, b| (b.1 - probability.get()).abs().total_cmp(&(a.1 - probability.get()).abs()));
        let describe = |(square, after): (Square, f64)| {
            let piece = subject.read_value().game.position().board().piece_at(square).map(format_piece_name);
            (format!("Without the {} on {square}", piece.unwrap_or_default()), percent(after))
        };
        let unchanged = ("With every piece".to_owned(), percent(probability.get()));
        [unchanged].into_iter().chain(ranked.into_iter().take(LISTED_PIECE_COUNT).map(describe)).collect::<Vec<_>>()
    });
    let drawing = Signal::derive(move || subject.read_value().draw_move(played.get()));
    let position = current.game.position();
    view! {
        <div class="stage">
            <Diagram
                label="The change without each piece"
                board=position.board().clone()
                orientation=position.turn()
                marks
                drawing
            />
        </div>
        <div class="side card stack">
            <h2>"Which pieces the move depends on"</h2>
            <MoveSelect subject value=played />
            <PropertyList properties />
            <TaskStatus task />
            <ViewNote
                shows="Each number on the board is the change in the move's probability, in points, when that piece is taken off. Blue pieces support the move, and orange ones hold it back."
                limits="Pieces that matter only together, or a piece without which the position or the move is illegal. A removal may also make another move better."
            />
            <button on:click=move |_| is_editing.set(true)>"Edit the board"</button>
        </div>
    }
}

#[component]
pub fn PiecesView(subject: StoredSubject) -> impl IntoView {
    let is_editing = RwSignal::new(false);
    move || match is_editing.get() {
        false => view! { <RemovalView subject is_editing /> }.into_any(),
        true => view! { <EditorView subject is_editing /> }.into_any(),
    }
}
