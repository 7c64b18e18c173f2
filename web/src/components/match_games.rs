//! A match's result and its games, live or finished.

use leptos::html::Div;
use leptos::prelude::*;
use plyglass_eval::matches::GameRecord;
use plyglass_eval::statistics::percent;
use plyglass_games::Game;
use plyglass_report::Properties;
use plyglass_report::conditions::describe_match;
use plyglass_report::matches::MatchReport;
use plyglass_runs::MatchSpec;
use shakmaty::Color;

use super::figures::PropertyList;
use super::game_board::GameBoard;
use super::game_viewer::GameViewer;
use super::move_list::MoveList;
use super::pager::{Pager, Pagination};
use super::scrolling::scroll_into_view;
use super::tables::{RowSelector, ScrollTable, TableHeader};
use crate::execution::handle::RunHandle;
use crate::state::use_app_state;

/// Returns `None` for a move of the opening, which no player chose.
fn describe_move(record: &GameRecord, ply: usize) -> Option<Properties> {
    let metadata = record.get_move_metadata(ply)?;
    let rows = [
        ("Moved by", Some(if metadata.by_model { "the model" } else { "the opponent" }.into())),
        ("Help", metadata.describe_assistance()),
        ("Probability on legal moves", metadata.diagnostics.as_ref().map(|raw| percent(raw.raw_legal_probability))),
        ("Nodes", metadata.nodes.map(|nodes| nodes.to_string())),
        ("Time", Some(format!("{:.0} ms", metadata.seconds * 1000.0))),
    ];
    Some(rows.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect())
}

#[component]
fn GameReplay(record: GameRecord) -> impl IntoView {
    let game = Game::try_from(record.game.clone()).expect("a record's game is checked when it is played or read");
    let viewer = GameViewer::new(game, record.model_colour());
    let title = format!("Game {}: {}, by {}", record.index + 1, record.result.label(), record.termination());
    let record = StoredValue::new(record);
    let get_annotation = Callback::new(move |ply| record.read_value().get_move_metadata(ply)?.describe_assistance());
    let move_details = move || {
        let properties = describe_move(&record.read_value(), viewer.ply.get().checked_sub(1)?)?;
        Some(view! { <PropertyList properties /> })
    };
    view! {
        <h2>{title}</h2>
        <GameBoard viewer />
        <MoveList viewer get_annotation />
        {move_details}
    }
}

#[component]
fn LiveGameBoard(run_id: Option<String>) -> impl IntoView {
    let live_game = use_app_state().live_game;
    let viewer = GameViewer::new(Game::default(), Color::White);
    let game_index = RwSignal::new(None);
    Effect::new(move || {
        if let Some(live) = live_game.get().filter(|live| live.run_id == run_id) {
            game_index.set(Some(live.index));
            viewer.orientation.set(Color::from_white(live.index.is_multiple_of(2)));
            viewer.load_game(live.game);
        }
    });
    view! {
        <h2>
            {move || {
                game_index.get().map_or("Loading the players…".into(), |index| format!("Game {}, live", index + 1))
            }}
        </h2>
        <GameBoard viewer />
    }
}

#[component]
fn GameRow(record: GameRecord, selected_index: RwSignal<Option<usize>>) -> impl IntoView {
    view! {
        <tr>
            <RowSelector label=format!("Game {}", record.index + 1) index=record.index selected_index />
            <td>{record.model_colour().to_string()}</td>
            <td>{record.result.label()}</td>
            <td>{record.termination()}</td>
            <td>{if record.helper { "on" } else { "off" }}</td>
        </tr>
    }
}

#[component]
fn Conclusions(title: &'static str, #[prop(into)] lines: Signal<Vec<String>>) -> impl IntoView {
    view! {
        <h2>{title}</h2>
        <ul>{move || lines.get().into_iter().map(|line| view! { <li>{line}</li> }).collect_view()}</ul>
    }
}

#[component]
pub fn MatchGames(handle: RunHandle<MatchSpec>) -> impl IntoView {
    let run = handle.run;
    let report = Memo::new(move |_| MatchReport::of(&run.read()));
    let conditions = describe_match(&run.read_untracked().spec);
    let selected_index = RwSignal::new(None);
    let indices = Memo::new(move |_| run.read().games().iter().map(|game| game.index).collect::<Vec<_>>());
    let pagination = Pagination::new(Signal::derive(move || indices.read().len()));
    // A record changes only when its failed game is played again.
    let failure_count = Memo::new(move |_| run.read().records().filter(|game| game.result.is_failure()).count());
    let get_record = move |index| {
        failure_count.track();
        run.read_untracked().record(index).cloned()
    };
    let rows = move || {
        let records = indices.get().into_iter().take(pagination.rows.get().end).skip(pagination.rows.get().start);
        records.filter_map(get_record).map(|record| view! { <GameRow record selected_index /> }).collect_view()
    };
    let is_running = Memo::new(move |_| handle.is_running());
    let detail_index = Memo::new(move |_| {
        selected_index.get().or_else(|| indices.read().first().copied().filter(|_| !handle.is_running()))
    });
    let detail = move || match detail_index.get().and_then(get_record) {
        Some(record) => view! { <GameReplay record /> }.into_any(),
        None if is_running.get() => view! { <LiveGameBoard run_id=handle.id() /> }.into_any(),
        None => view! { <p class="quiet">"No game is finished, and none is being played in this tab."</p> }.into_any(),
    };
    let detail_card = NodeRef::<Div>::new();
    let show_detail = move || {
        if let Some(card) = detail_card.try_get_untracked().flatten() {
            scroll_into_view(&card);
        }
    };
    Effect::watch(move || selected_index.track(), move |_, _, _| request_animation_frame(show_detail), false);
    view! {
        <div class="split">
            <div class="stack">
                <div class="card stack">
                    <PropertyList properties=move || report.read().rows() />
                    <Conclusions title="This match establishes" lines=move || report.get().establishes />
                    <Conclusions title="It does not establish" lines=move || report.get().does_not_establish />
                </div>
                <div class="card">
                    <PropertyList properties=conditions />
                </div>
                <div class="card stack">
                    <ScrollTable label="Games">
                        <TableHeader columns=["Game", "Model", "Result", "Ended by", "Helper"] />
                        <tbody>{rows}</tbody>
                    </ScrollTable>
                    <Pager pagination />
                </div>
            </div>
            <div class="card stack detail" node_ref=detail_card>
                {detail}
                <Show when=move || handle.is_running() && selected_index.get().is_some()>
                    <button on:click=move |_| selected_index.set(None)>"Watch live"</button>
                </Show>
            </div>
        </div>
    }
}
