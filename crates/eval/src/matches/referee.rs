//! Playing one game.

use plyglass_games::{Ending, Game, fen};
use shakmaty::{Move, Position};

use super::{
    GameRecord, GameResult, MatchSettings, MateSearchResult, MoveMetadata, Pairing, find_mate, find_non_repeating_move,
};
use crate::solver::{Answer, Solver, SolverError};

/// The rules that may replace a player's own move.
#[derive(Clone, Copy, Debug, Default)]
pub struct Assistance {
    pub has_mate_helper: bool,
    pub avoids_repetition: bool,
}

/// `clock` returns seconds, and `on_position` receives the game before each move.
pub async fn play_game(
    settings: &MatchSettings,
    pairing: Pairing,
    (model, opponent): (&mut impl Solver, &mut impl Solver),
    clock: &dyn Fn() -> f64,
    mut on_position: impl FnMut(&Game),
) -> GameRecord {
    let Pairing { index, opening: mut game, model_colour, helper } = pairing;
    let model_assistance = Assistance { has_mate_helper: helper, avoids_repetition: settings.avoid_repetition };
    let opponent_assistance = Assistance { has_mate_helper: settings.opponent_helper, avoids_repetition: false };
    let start_time = clock();
    let opening_plies = game.moves().len();
    let mut move_metadata = Vec::new();
    let mut failure = None;
    let result = loop {
        on_position(&game);
        let by_model = game.position().turn() == model_colour;
        match game.find_claimable_ending() {
            Some(Ending::Checkmate) => break if by_model { GameResult::Loss } else { GameResult::Win },
            Some(_) => break GameResult::Draw,
            None if game.moves().len() >= settings.max_plies => break GameResult::Unfinished,
            None => {}
        }
        let turn = match by_model {
            true => play_move(model, &game, model_assistance, clock).await,
            false => play_move(opponent, &game, opponent_assistance, clock).await,
        };
        match turn {
            Ok((played, metadata)) => {
                game.play(played);
                move_metadata.push(MoveMetadata { by_model, ..metadata });
            }
            Err(error) => {
                failure = Some(format!("the {} failed: {error}", if by_model { "model" } else { "opponent" }));
                break if matches!(error, SolverError::Timeout(_)) { GameResult::Timeout } else { GameResult::Failed };
            }
        }
    };
    GameRecord {
        index,
        model_is_white: model_colour.is_white(),
        helper,
        final_fen: Some(fen(game.position())),
        ending: game.find_claimable_ending(),
        failed_attempts: 0,
        provenance: Default::default(),
        game: game.into(),
        opening_plies,
        move_metadata,
        result,
        failure,
        seconds: clock() - start_time,
    }
}

/// The solver's move, unless `assistance` replaces it. An illegal move is an error.
pub async fn play_move(
    solver: &mut impl Solver,
    game: &Game,
    assistance: Assistance,
    clock: &dyn Fn() -> f64,
) -> Result<(Move, MoveMetadata), SolverError> {
    let start_time = clock();
    let mate_search =
        if assistance.has_mate_helper { find_mate(game.position(), clock) } else { MateSearchResult::NoMate };
    if let MateSearchResult::Mate(played) = mate_search {
        return Ok((
            played,
            MoveMetadata { overridden: true, seconds: clock() - start_time, ..MoveMetadata::default() },
        ));
    }
    let Answer { text, uci, diagnostics, nodes, candidates } = solver.choose_move(game).await?;
    let Some(played) = uci.and_then(|uci| uci.to_move(game.position()).ok()) else {
        return Err(SolverError::Failed(format!("\"{text:.20}\" is illegal in {}", fen(game.position()))));
    };
    let ranked_moves = candidates.into_iter().map(|(candidate, _)| candidate);
    let replacement =
        assistance.avoids_repetition.then(|| find_non_repeating_move(game, played, ranked_moves)).flatten();
    let metadata = MoveMetadata {
        avoided_repetition: replacement.is_some(),
        tactical_unknown: mate_search == MateSearchResult::Unknown,
        seconds: clock() - start_time,
        diagnostics,
        nodes,
        ..MoveMetadata::default()
    };
    Ok((replacement.unwrap_or(played), metadata))
}
