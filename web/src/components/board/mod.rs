//! The chess board.

mod overlay;
mod pieces;
mod promotion;

use leptos::ev::PointerEvent;
use leptos::html::Div;
use leptos::prelude::*;
use plyglass_games::Game;
use plyglass_site_state::board_input::BoardInput;
use plyglass_site_state::board_layout::{
    BoardPoint, SquareState, find_square_at_point, get_square_at_index, list_square_states,
};
use plyglass_site_state::drawing::Drawing;
use shakmaty::{Chess, Color, Move, Position};

pub use self::overlay::Overlay;
use self::pieces::Pieces;
pub use self::pieces::{format_piece_name, get_piece_image_url};
use self::promotion::PromotionPicker;
use super::cell_grid::{CellGrid, CellPress, GridCell};

fn create_cell(state: SquareState) -> GridCell {
    let announced = [("selected", state.is_selected), ("reachable", state.is_reachable), ("check", state.is_in_check)];
    let visual =
        [("last", state.is_in_last_move), ("occupied", state.piece.is_some()), ("dark", state.square.is_dark())];
    let list_names = |flags: [(&str, bool); 3]| {
        flags.into_iter().filter(|&(_, is_set)| is_set).map(|(name, _)| name.to_owned()).collect::<Vec<_>>()
    };
    let mut label = vec![state.square.to_string()];
    label.extend(state.piece.map(format_piece_name));
    label.extend(list_names(announced));
    GridCell { label: label.join(", "), class: [list_names(announced), list_names(visual)].concat().join(" ") }
}

#[component]
pub fn Coordinates(class: &'static str, labels: &'static str, orientation: Signal<Color>) -> impl IntoView {
    view! {
        <div class=class class:flipped=move || orientation.get().is_black() aria-hidden="true">
            {labels.chars().map(|label| view! { <span>{label}</span> }).collect_view()}
        </div>
    }
}

#[component]
pub fn Board(
    /// Its last position is shown.
    #[prop(into)]
    game: Signal<Game>,
    /// The colour at the bottom.
    #[prop(into)]
    orientation: Signal<Color>,
    /// Whether the user may move for the side to move.
    is_movable: Signal<bool>,
    on_move: Callback<Move>,
    drawing: Signal<Drawing>,
) -> impl IntoView {
    let element = NodeRef::<Div>::new();
    let input = RwSignal::new(BoardInput::default());
    let reset_input = move || input.set(BoardInput::default());
    Effect::watch(move || (game.track(), is_movable.track()), move |_, _, _| reset_input(), false);
    let selected = Memo::new(move |_| input.read().selected());
    let dragged = Memo::new(move |_| input.read().get_dragged_piece());
    let promotions = Memo::new(move |_| input.read().promotions().to_vec());
    let cells = Memo::new(move |_| {
        list_square_states(&game.read(), orientation.get(), selected.get()).into_iter().map(create_cell).collect()
    });

    let update_input = move |update: &dyn Fn(&mut BoardInput, &Chess) -> Option<Move>| {
        if !is_movable.get() {
            return;
        }
        let played = update(&mut input.write(), game.read().position());
        if let Some(played) = played {
            on_move.run(played);
        }
    };
    let locate_pointer = move |event: &PointerEvent| {
        let bounds = element.get().expect("only a mounted board receives events").get_bounding_client_rect();
        BoardPoint {
            x: (f64::from(event.client_x()) - bounds.x()) / bounds.width() * 8.0,
            y: (f64::from(event.client_y()) - bounds.y()) / bounds.height() * 8.0,
        }
    };
    let find_square = move |event: &PointerEvent| find_square_at_point(locate_pointer(event), orientation.get());
    let on_pointer_down = move |event: PointerEvent| {
        let Some(square) = find_square(&event).filter(|_| event.button() == 0 && promotions.read().is_empty()) else {
            return;
        };
        update_input(&|input, position| input.start_drag(position, square));
        if let Some(element) = element.get() {
            let _ = element.set_pointer_capture(event.pointer_id());
        }
    };
    let on_pointer_move = move |event| {
        if input.read().is_pointer_down() {
            input.write().move_pointer(locate_pointer(&event));
        }
    };
    let end_drag = move |square| update_input(&|input, position| input.end_drag(position, square));
    let on_press = Callback::new(move |CellPress { index, is_keyboard }| {
        if is_keyboard {
            update_input(&|input, position| input.press(position, get_square_at_index(index, orientation.get())));
        }
    });
    let on_promotion = Callback::new(move |played: Option<Move>| {
        reset_input();
        if let Some(played) = played {
            on_move.run(played);
        }
    });
    let promotion_picker = move || {
        let moves = promotions.get();
        let color = game.read_untracked().position().turn();
        (!moves.is_empty()).then(|| view! { <PromotionPicker moves color on_close=on_promotion /> })
    };
    view! {
        <div
            class="board"
            class:movable=is_movable
            role="group"
            aria-label="Chess board"
            node_ref=element
            on:pointerdown=on_pointer_down
            on:pointermove=on_pointer_move
            on:pointerup=move |event| end_drag(find_square(&event))
            on:pointercancel=move |_| end_drag(None)
        >
            <CellGrid column_count=8 cells on_press />
            <Coordinates class="files" labels="abcdefgh" orientation />
            <Coordinates class="ranks" labels="87654321" orientation />
            <Pieces game orientation dragged />
            <Overlay drawing orientation />
            {promotion_picker}
        </div>
    }
}
