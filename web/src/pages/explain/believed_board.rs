//! The board that a linear probe reads from a history model, beside the true one.

use leptos::prelude::*;
use plyglass_eval::statistics::percent;
use plyglass_interpret::probe::{BelievedSquare, ProbeSummary};
use plyglass_report::lens::format_stage;
use plyglass_report::probe::create_document;
use plyglass_worker::interpret_requests::ReadBelievedBoards;
use shakmaty::{Board, Piece, Position, Square};

use super::diagram::{Diagram, SquareMark, StepSlider};
use super::probe_sources::ProbeSources;
use super::subject::{StoredSubject, ViewNote};
use crate::components::document::DocumentView;
use crate::components::figures::PropertyList;
use crate::components::loader::Loader;

fn get_piece(square: &BelievedSquare) -> Option<Piece> {
    square.piece.and_then(Piece::from_char)
}

#[component]
fn BelievedBoard(subject: StoredSubject, summary: ProbeSummary, boards: Vec<Vec<BelievedSquare>>) -> impl IntoView {
    let current = subject.get_value();
    let true_board = StoredValue::new(current.game.position().board().clone());
    let count = boards.len();
    let index = RwSignal::new(summary.find_best_stage());
    let stage = Memo::new(move |_| summary.stages[index.get()].clone());
    let squares = Memo::new(move |_| Square::ALL.into_iter().zip(boards[index.get()].clone()).collect::<Vec<_>>());
    let board = Signal::derive(move || {
        let mut board = Board::empty();
        for (square, piece) in
            squares.read().iter().filter_map(|(square, believed)| Some((*square, get_piece(believed)?)))
        {
            board.set_piece_at(square, piece);
        }
        board
    });
    let marks = Signal::derive(move || {
        let is_wrong = |(square, believed): &(Square, BelievedSquare)| {
            get_piece(believed) != true_board.read_value().piece_at(*square)
        };
        let create_mark = |(square, believed): (Square, BelievedSquare)| SquareMark {
            square,
            weight: -f64::from(believed.probability),
            text: "✗".into(),
        };
        squares.get().into_iter().filter(is_wrong).map(create_mark).collect::<Vec<_>>()
    });
    let properties = Signal::derive(move || {
        vec![
            ("Squares right here".to_owned(), format!("{} of 64", 64 - marks.read().len())),
            ("In held-out games".to_owned(), percent(stage.read().trained.all_squares.value)),
            ("With untrained weights".to_owned(), percent(stage.read().untrained.all_squares.value)),
        ]
    });
    let name = Signal::derive(move || format_stage(stage.read().stage));
    let orientation = current.game.position().turn();
    let mut drawing = current.draw_move(current.choice);
    drawing.extend(
        current
            .target
            .filter(|&target| target != current.choice)
            .map(|target| current.draw_move(target))
            .unwrap_or_default(),
    );
    view! {
        <div class="stage">
            <Diagram label="The board that the probe reads" board orientation marks drawing=drawing.clone() />
            <StepSlider count index name />
        </div>
        <div class="side card stack">
            <h2>"The true board"</h2>
            <Diagram label="The true board" board=true_board.get_value() orientation drawing />
            <PropertyList properties />
            <ViewNote
                shows="This model is given only the moves. The large board is what a linear probe reads from its hidden state, with ✗ where that is wrong."
                limits="What the model uses. A wrong square may be the probe's error, and much of a board can be guessed from untrained weights."
            />
        </div>
    }
}

#[component]
pub fn BelievedBoardView(subject: StoredSubject) -> impl IntoView {
    let probe = RwSignal::new(None::<ProbeSummary>);
    let render_board = move |summary: ProbeSummary| {
        let current = subject.get_value();
        let future = async move { current.send(ReadBelievedBoards { game: current.to_game_text() }).await };
        view! { <Loader future render=move |boards| view! { <BelievedBoard subject summary=summary.clone() boards /> } /> }
    };
    view! {
        {move || probe.get().map(render_board)}
        <section class="explain-wide stack">
            <ProbeSources subject probe />
            {move || probe.get().map(|summary| view! { <DocumentView document=create_document(&summary) /> })}
        </section>
    }
}
