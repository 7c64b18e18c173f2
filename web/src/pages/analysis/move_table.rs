//! The moves of an analysis, and the buttons that edit them.

use leptos::html::Div;
use leptos::prelude::*;
use plyglass_site_state::analysis::{Analysis, InlineItem, MoveLabel, NodeId, ROOT, TableItem};
use plyglass_worker::NamedBlob;

use super::state::AnalysisState;
use crate::browser::dialogs::confirm;
use crate::browser::files::save_file;
use crate::components::move_list::scroll_to_current_move;
use crate::components::scrolling::scroll_to_board;

#[component]
fn MoveButton(state: AnalysisState, current: Memo<NodeId>, label: MoveLabel) -> impl IntoView {
    let MoveLabel { node, number, san } = label;
    let show_move = move |_| {
        state.navigate(|analysis| analysis.select(node));
        scroll_to_board();
    };
    view! {
        <button tabindex="-1" aria-current=move || (current.get() == node).then_some("step") on:click=show_move>
            {number.map(|number| view! { <small>{number}</small> })}
            {san}
        </button>
    }
}

#[component]
pub fn MoveTable(state: AnalysisState) -> impl IntoView {
    let list = NodeRef::<Div>::new();
    let current = Memo::new(move |_| state.analysis.read().current());
    Effect::new(move || {
        state.analysis.track();
        request_animation_frame(move || scroll_to_current_move(list));
    });
    let render_inline_item = move |item| match item {
        InlineItem::Move(label) => view! { <MoveButton state current label /> }.into_any(),
        InlineItem::Open => "(".into_any(),
        InlineItem::Close => ")".into_any(),
    };
    let render_item = move |item| match item {
        TableItem::Number(number) => view! { <span class="quiet">{format!("{number}.")}</span> }.into_any(),
        TableItem::Ellipsis => view! { <i>"…"</i> }.into_any(),
        TableItem::Move(label) => view! { <MoveButton state current label /> }.into_any(),
        TableItem::Variation(items) => {
            view! { <div class="variation">{items.into_iter().map(render_inline_item).collect_view()}</div> }.into_any()
        }
    };
    view! {
        <div class="moves two-columns" role="group" aria-label="Moves" tabindex="0" node_ref=list>
            {move || state.tree.read().list_table_items().into_iter().map(render_item).collect_view()}
        </div>
    }
}

#[component]
pub fn MoveActions(state: AnalysisState) -> impl IntoView {
    let analysis = state.analysis;
    let delete_moves = move |_| {
        let is_last_move = analysis.read().get_next_move().is_none();
        if is_last_move || confirm("Delete this move and all that follow it?") {
            state.edit(Analysis::delete);
        }
    };
    let save_pgn = move |_| save_file(&NamedBlob::new("analysis.pgn", state.tree.read().to_pgn().as_bytes()));
    view! {
        <div class="button-row">
            <button disabled=move || analysis.read().is_on_main_line() on:click=move |_| state.edit(Analysis::promote)>
                "Make main line"
            </button>
            <button disabled=move || analysis.read().current() == ROOT on:click=delete_moves>
                "Delete move"
            </button>
            <button on:click=save_pgn>"PGN"</button>
        </div>
    }
}
