//! A board of any pieces, legal or not, with a mark on each square.

use leptos::prelude::*;
use plyglass_site_state::board_layout::{get_square_at_index, get_square_center};
use plyglass_site_state::drawing::Drawing;
use shakmaty::{Board, Color, Square};

use crate::components::board::{Coordinates, Overlay, format_piece_name, get_piece_image_url};
use crate::components::cell_grid::{CellGrid, CellPress, GridCell};

#[derive(Clone, Debug, PartialEq)]
pub struct SquareMark {
    pub square: Square,
    /// From −1 to 1. A positive weight is blue, and a negative one orange.
    pub weight: f64,
    /// Shown in the square's corner.
    pub text: String,
}

fn format_offset(square: Square, orientation: Color) -> String {
    let center = get_square_center(square, orientation);
    format!("{}% {}%", (center.x - 0.5) * 100.0, (center.y - 0.5) * 100.0)
}

#[component]
pub fn Diagram(
    label: &'static str,
    #[prop(into)] board: Signal<Board>,
    orientation: Color,
    #[prop(optional, into)] marks: Signal<Vec<SquareMark>>,
    #[prop(optional, into)] drawing: Signal<Drawing>,
    #[prop(optional, into)] selected: Signal<Option<Square>>,
    #[prop(optional)] on_press: Option<Callback<Square>>,
) -> impl IntoView {
    let create_cell = move |index| {
        let square = get_square_at_index(index, orientation);
        let mut label = vec![square.to_string()];
        label.extend(board.read().piece_at(square).map(format_piece_name));
        label.extend(
            marks
                .read()
                .iter()
                .filter(|mark| mark.square == square && !mark.text.is_empty())
                .map(|mark| mark.text.clone()),
        );
        let classes = [("dark", square.is_dark()), ("picked", selected.get() == Some(square))];
        let class = classes.iter().filter(|(_, is_set)| *is_set).map(|(name, _)| *name).collect::<Vec<_>>().join(" ");
        GridCell { label: label.join(", "), class }
    };
    let cells = Memo::new(move |_| (0..64).map(create_cell).collect());
    let handle_press = Callback::new(move |CellPress { index, .. }| {
        if let Some(on_press) = on_press {
            on_press.run(get_square_at_index(index, orientation));
        }
    });
    let render_shade = move |SquareMark { square, weight, .. }| {
        let is_negative = weight < 0.0;
        let opacity = (0.8 * weight.abs().sqrt()).to_string();
        view! {
            <div
                class="square-mark shaded"
                class:negative=is_negative
                style:translate=format_offset(square, orientation)
                style:opacity=opacity
            />
        }
    };
    let render_text = move |SquareMark { square, text, .. }| {
        view! {
            <div class="square-mark" style:translate=format_offset(square, orientation) aria-hidden="true">
                <b>{text}</b>
            </div>
        }
    };
    let render_piece = move |(square, piece)| {
        view! { <img class="piece" style:translate=format_offset(square, orientation) src=get_piece_image_url(piece) alt="" /> }
    };
    let side = Signal::stored(orientation);
    view! {
        <div class="board diagram" class:pressable=on_press.is_some() role="group" aria-label=label>
            <CellGrid column_count=8 cells on_press=handle_press />
            {move || marks.get().into_iter().map(render_shade).collect_view()}
            <Coordinates class="files" labels="abcdefgh" orientation=side />
            <Coordinates class="ranks" labels="87654321" orientation=side />
            {move || board.get().into_iter().map(render_piece).collect_view()}
            <Overlay drawing orientation=side />
            {move || marks.get().into_iter().map(render_text).collect_view()}
        </div>
    }
}

/// A slider over `count` steps.
#[component]
pub fn StepSlider(count: usize, index: RwSignal<usize>, name: Signal<String>) -> impl IntoView {
    view! {
        <label class="step-slider">
            <b>{name}</b>
            <input
                type="range"
                aria-label="Layer"
                aria-valuetext=name
                min=0
                max=count - 1
                prop:value=index
                on:input=move |event| index.set(event_target_value(&event).parse().unwrap_or(0))
            />
        </label>
    }
}
