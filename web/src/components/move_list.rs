//! A game's moves, each of which can be shown on the board.

use leptos::html::Div;
use leptos::prelude::*;

use super::game_viewer::GameViewer;
use super::scrolling::scroll_to_board;

pub fn scroll_to_current_move(list: NodeRef<Div>) {
    let Some(list) = list.try_get_untracked().flatten() else { return };
    if let Ok(Some(current)) = list.query_selector("[aria-current]") {
        let offset = current.get_bounding_client_rect().top() - list.get_bounding_client_rect().top();
        list.set_scroll_top(list.scroll_top() + offset as i32 - list.client_height() / 2);
    }
}

#[component]
pub fn MoveList(
    viewer: GameViewer,
    /// Receives a ply, counted from 0. A move with an annotation is marked.
    #[prop(optional)]
    get_annotation: Option<Callback<usize, Option<String>>>,
) -> impl IntoView {
    let list = NodeRef::<Div>::new();
    Effect::new(move || {
        viewer.visible_game.track();
        request_animation_frame(move || scroll_to_current_move(list));
    });
    let render_move = move |(ply, (number, san)): (usize, (Option<String>, String))| {
        let annotation = get_annotation.and_then(|get_annotation| get_annotation.run(ply));
        let is_marked = annotation.is_some();
        let is_current = move || viewer.ply.get() == ply + 1;
        let show_move = move |_| {
            viewer.ply.set(ply + 1);
            scroll_to_board();
        };
        view! {
            <div>
                {number.map(|number| view! { <span class="quiet">{number}</span> })}
                <button
                    class:marked=is_marked
                    title=annotation
                    tabindex="-1"
                    aria-current=move || is_current().then_some("step")
                    on:click=show_move
                >
                    {san}
                </button>
            </div>
        }
    };
    view! {
        <div class="moves" role="group" aria-label="Moves" tabindex="0" node_ref=list>
            {move || viewer.game.read().numbered_moves().enumerate().map(render_move).collect_view()}
        </div>
    }
}
