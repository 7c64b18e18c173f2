//! Stockfish's reply to a move, played on the board.

use leptos::prelude::*;
use plyglass_eval::statistics::percent;
use plyglass_games::Game;
use plyglass_site_state::explain::refutation::MoveAnalysis;
use shakmaty::Position;
use shakmaty::uci::UciMove;

use super::subject::{MoveSelect, StoredSubject, Subject, ViewNote};
use crate::components::figures::PropertyList;
use crate::components::game_board::GameBoard;
use crate::components::inspector::line_player::LinePlayer;
use crate::components::messages::TaskStatus;
use crate::components::move_list::MoveList;
use crate::error::AppError;
use crate::services::engine::{Engine, EngineConfig, EngineKind};
use crate::task::Task;

const STOCKFISH: EngineConfig = EngineConfig { kind: EngineKind::Stockfish, node_limit: 50_000 };

async fn analyze_move(engine: &mut Engine, game: &Game, played: UciMove) -> Result<(UciMove, MoveAnalysis), AppError> {
    let game = game.continued(&[played.to_move(game.position()).expect("the move is a legal candidate")]);
    let reply = if game.position().is_game_over() { None } else { Some(engine.analyze(&game).await?) };
    Ok((played, MoveAnalysis::new(&game, reply)))
}

/// The analyses of `played`, and of the target or else of Stockfish's own move.
async fn compare_moves(subject: &Subject, played: UciMove) -> Result<[(UciMove, MoveAnalysis); 2], AppError> {
    let mut engine = Engine::start(STOCKFISH).await?;
    let analysis = analyze_move(&mut engine, &subject.game, played).await?;
    let reference = match subject.target {
        Some(target) => target,
        None => engine.analyze(&subject.game).await?.moves.first().copied().unwrap_or(played),
    };
    if reference == played {
        return Ok([analysis.clone(), analysis]);
    }
    Ok([analysis, analyze_move(&mut engine, &subject.game, reference).await?])
}

#[component]
pub fn RefutationView(subject: StoredSubject) -> impl IntoView {
    let game = StoredValue::new(subject.read_value().game.clone());
    let mover = game.read_value().position().turn();
    let start_ply = game.read_value().moves().len();
    let played = RwSignal::new(subject.read_value().choice);
    let player = LinePlayer::new(RwSignal::new(mover));
    let viewer = player.viewer;
    let analyses = RwSignal::new(None);
    let task = Task::new();
    Effect::new(move || {
        let played = played.get();
        analyses.set(None);
        player.stop();
        viewer.load_game(game.get_value());
        task.run("Stockfish is searching…", async move {
            let compared = compare_moves(&subject.get_value(), played).await?;
            player.play(compared[0].1.line.clone(), start_ply);
            analyses.set(Some(compared));
            Ok(())
        });
    });
    let properties = Signal::derive(move || {
        let Some([own, reference]) = analyses.get() else { return Vec::new() };
        let describe = |(played, analysis): &(UciMove, MoveAnalysis)| {
            let value = format!("{}, win probability {}", analysis.score_text, percent(analysis.win_probability));
            (format!("After {}", subject.read_value().format_move(*played)), value)
        };
        let mut properties = vec![describe(&own)];
        if reference.0 != own.0 {
            let loss = (reference.1.win_probability - own.1.win_probability).max(0.0);
            properties.extend([describe(&reference), ("Win probability lost".into(), percent(loss))]);
        }
        properties
    });
    let format_white_share = move || {
        percent(
            analyses
                .read()
                .as_ref()
                .map_or(0.5, |[(_, own), _]: &[(_, MoveAnalysis); 2]| own.get_white_win_probability(mover)),
        )
    };
    let target_button = subject.read_value().target.map(|target| {
        let text = format!("Show the line after {}", subject.read_value().format_move(target));
        view! {
            <button hidden=move || played.get() == target on:click=move |_| played.set(target)>
                {text}
            </button>
        }
    });
    view! {
        <GameBoard viewer />
        <div class="side card stack">
            <h2>"How Stockfish answers it"</h2>
            <MoveSelect subject value=played />
            <div
                class="evaluation-bar"
                role="img"
                hidden=move || analyses.read().is_none()
                aria-label=move || format!("White's win probability: {}", format_white_share())
            >
                <span style:width=format_white_share />
            </div>
            <PropertyList properties />
            {target_button}
            <TaskStatus task />
            <MoveList viewer />
            <ViewNote
                shows="Stockfish 19 Lite searches 50,000 nodes after the move, and its line is played on the board. Scores are from White's side, and win probabilities the mover's."
                limits="What the model saw. A short search can also miss a deep line."
            />
        </div>
    }
}
