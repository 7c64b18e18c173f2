//! The Go board, cropped to a problem. Lengths are in units of the distance between two lines.

use std::ops::RangeInclusive;

use leptos::prelude::*;
use plyglass_games::go::{Board, Color, Mark, MarkSymbol, Point};
use plyglass_site_state::feedback::FeedbackKind;
use plyglass_site_state::go_layout::GoCrop;

use super::cell_grid::{CellGrid, CellPress, GridCell};
use super::css::ColorClass;

/// The space for coordinates on each side.
const MARGIN: f64 = 0.7;
const LABEL_INSET: f64 = 0.4;
const STONE_RADIUS: f64 = 0.475;
const MARKER_RADIUS: f64 = 0.27;
const MARK_BACKGROUND_RADIUS: f64 = 0.36;

/// Where the drawing starts on the axis that has `lines`.
fn get_origin(lines: &RangeInclusive<u8>) -> f64 {
    f64::from(*lines.start()) - 0.5 - MARGIN
}

/// The lines and their coordinates.
#[component]
fn GridLines(crop: GoCrop, board_size: u8) -> impl IntoView {
    let GoCrop { columns, rows } = crop;
    // A line continues past the crop, and ends only at the board's edge.
    let get_extent = |lines: &RangeInclusive<u8>| {
        ((f64::from(*lines.start()) - 0.5).max(0.0), (f64::from(*lines.end()) + 0.5).min(f64::from(board_size - 1)))
    };
    let (left, right) = get_extent(&columns);
    let (top, bottom) = get_extent(&rows);
    let vertical_lines = columns.clone().map(|x| format!("M{x} {top}V{bottom}"));
    let path: String = vertical_lines.chain(rows.clone().map(|y| format!("M{left} {y}H{right}"))).collect();
    let label_x = get_origin(&columns) + LABEL_INSET;
    let label_y = get_origin(&rows) + LABEL_INSET;
    let column_labels = columns.map(|x| (f64::from(x), label_y, Point::column_name(x).to_string()));
    let row_labels = rows.map(|y| (label_x, f64::from(y), (board_size - y).to_string()));
    view! {
        <path class="lines" d=path />
        {column_labels
            .chain(row_labels)
            .map(|(x, y, label)| {
                view! {
                    <text x=x y=y>
                        {label}
                    </text>
                }
            })
            .collect_view()}
    }
}

#[component]
fn PointCircle(point: Point, radius: f64, class: String) -> impl IntoView {
    view! { <circle cx=point.x cy=point.y r=radius class=class /> }
}

/// A ring for a neutral marker, and otherwise a badge with a tick or a cross.
#[component]
fn Marker(point: Point, kind: FeedbackKind) -> impl IntoView {
    let symbol = match kind {
        FeedbackKind::Neutral => {
            return view! { <PointCircle point radius=MARKER_RADIUS class="ring".into() /> }.into_any();
        }
        FeedbackKind::Correct => "m-.13 0 .09 .1 .17-.2",
        FeedbackKind::Wrong => "m-.1-.1 .2 .2m0-.2-.2 .2",
    };
    view! {
        <PointCircle point radius=MARKER_RADIUS class=format!("badge {}", kind.get_color_class()) />
        <path class="badge-symbol" d=format!("M{} {}{symbol}", point.x, point.y) />
    }
    .into_any()
}

fn get_mark_text(symbol: &MarkSymbol) -> String {
    match symbol {
        MarkSymbol::Label(label) => format!("{label:.3}"),
        MarkSymbol::Triangle => "△".into(),
        MarkSymbol::Square => "□".into(),
        MarkSymbol::Circle => "○".into(),
        MarkSymbol::Cross => "×".into(),
    }
}

#[component]
fn AuthorMark(mark: Mark, stone: Option<Color>) -> impl IntoView {
    let Mark { point, symbol, .. } = mark;
    view! {
        {stone
            .is_none()
            .then(|| view! { <PointCircle point radius=MARK_BACKGROUND_RADIUS class="mark-background".into() /> })}
        <text class="mark" class:on-black=stone == Some(Color::Black) x=point.x y=point.y>
            {get_mark_text(&symbol)}
        </text>
    }
}

#[component]
pub fn GoBoard(
    crop: GoCrop,
    board_size: u8,
    #[prop(into)] board: Signal<Board>,
    /// The moves to point out, each with its verdict.
    markers: Signal<Vec<(Point, FeedbackKind)>>,
    /// The author's letters and shapes.
    #[prop(optional, into)]
    marks: Signal<Vec<Mark>>,
    /// Without it, the board is read-only.
    #[prop(optional)]
    on_play: Option<Callback<Point>>,
) -> impl IntoView {
    let points = StoredValue::new(crop.list_points());
    let column_count = crop.columns.len();
    let width = column_count as f64 + 2.0 * MARGIN;
    let height = crop.rows.len() as f64 + 2.0 * MARGIN;
    let view_box = format!("{} {} {width} {height}", get_origin(&crop.columns), get_origin(&crop.rows));
    let max_width = format!("calc((var(--goban-height, 100vh - 9.5rem)) * {})", width / height);
    let inset = format!("{}% {}%", MARGIN / height * 100.0, MARGIN / width * 100.0);
    let render_stone = move |point| {
        let class = board.read().at(point)?.to_string();
        Some(view! { <PointCircle point radius=STONE_RADIUS class /> })
    };
    let render_marker = |(point, kind)| view! { <Marker point kind /> };
    let render_mark = move |mark: Mark| {
        let stone = board.read().at(mark.point);
        view! { <AuthorMark mark stone /> }
    };
    let create_cell = move |&point: &Point| {
        let stone = board.read().at(point).map(|color| format!(", {color}"));
        let class = if stone.is_none() { "empty" } else { "" };
        let marks = marks.read();
        let mark = marks
            .iter()
            .find(|mark| mark.point == point)
            .map(|mark| format!(", marked {}", get_mark_text(&mark.symbol)));
        GridCell {
            label: point.name(board_size) + &stone.unwrap_or_default() + &mark.unwrap_or_default(),
            class: class.into(),
        }
    };
    let cells = Memo::new(move |_| points.read_value().iter().map(create_cell).collect());
    let on_press = Callback::new(move |press: CellPress| {
        if let Some(on_play) = on_play {
            on_play.run(points.get_value()[press.index]);
        }
    });
    view! {
        <div class="goban" class:movable=on_play.is_some() role="group" aria-label="Go board" style:max-width=max_width>
            <svg viewBox=view_box aria-hidden="true">
                <GridLines crop board_size />
                {move || points.get_value().into_iter().filter_map(render_stone).collect_view()}
                {move || marks.get().into_iter().map(render_mark).collect_view()}
                {move || markers.get().into_iter().map(render_marker).collect_view()}
            </svg>
            <div class="points" style:inset=inset>
                <CellGrid column_count cells on_press />
            </div>
        </div>
    }
}
