//! Running a model or another solver on each position of a game.
//!
//! A causal model reads the game once. Each position's tree of legal moves branches from that position's prefix of
//! the prompt, and the played move's branch is the prompt itself.

use plyglass_games::notation::Token;
use plyglass_games::{Game, RatedGame, uci};
use shakmaty::Chess;

use super::{GameScores, PlyScore, SkipReason};
use crate::model::{Cursor, ModelError, Predictor, PromptError, Sampling, SeededRng, TreeDecoder};
use crate::solver::{RandomMover, Solver, SolverError};

/// About how many tokens a ply adds to a causal model's pass, with its tree of legal moves.
const PLY_TOKENS: usize = 20;
/// The fastest size of a pass on the CPU. A larger one's activations no longer fit the processor's cache.
const MIN_PASS_TOKENS: usize = 600;

/// A position in which the model predicts the game's move.
struct Turn {
    move_index: usize,
    position: Chess,
    prompt: Vec<Token>,
}

/// The turns that have a whole prompt, and the last reason why another has none.
fn list_turns<P: Predictor>(model: &TreeDecoder<P>, game: &Game) -> (Vec<Turn>, Option<SkipReason>) {
    let mut turns = Vec::new();
    let mut skip_reason = None;
    let mut prefix = Game::new(game.start().clone());
    for (move_index, &played) in game.moves().iter().enumerate() {
        match model.fit_prompt(&prefix) {
            Ok(prompt) if prompt.dropped_plies > 0 => return (turns, Some(SkipReason::OverContext)),
            Ok(prompt) => turns.push(Turn { move_index, position: prefix.position().clone(), prompt: prompt.tokens }),
            Err(PromptError::Empty) => skip_reason = Some(SkipReason::EmptyPrompt),
            Err(error) => return (turns, Some((&error).into())),
        }
        prefix.play(played);
    }
    (turns, skip_reason)
}

/// Opens the prompts of as many leading `turns` as fill one pass, and returns the start of each answer.
fn open_prompts<P: Predictor>(model: &mut TreeDecoder<P>, turns: &[Turn], batch_tokens: usize) -> Vec<Cursor> {
    let extends_prompts = model.get_shape().extends_prompts;
    let mut starts = vec![model.reopen(&turns[0].prompt)];
    let mut token_count = PLY_TOKENS;
    for [previous, turn] in turns.array_windows() {
        let suffix = turn.prompt.strip_prefix(&previous.prompt[..]).filter(|_| extends_prompts);
        token_count += PLY_TOKENS + suffix.map_or(turn.prompt.len(), |_| 0);
        starts.push(match suffix {
            Some(suffix) if token_count <= batch_tokens.max(MIN_PASS_TOKENS) => model.extend_prompt(suffix),
            None if token_count <= batch_tokens => model.open(&turn.prompt),
            _ => break,
        });
    }
    starts
}

/// Scores each ply of `game` that fits the model's context. `batch_tokens` is the device's preferred size of a pass.
pub async fn score_game<P: Predictor>(
    model: &mut TreeDecoder<P>,
    game: &Game,
    batch_tokens: usize,
) -> Result<GameScores, ModelError> {
    model.reset(Sampling::default());
    let (turns, skip_reason) = list_turns(model, game);
    let mut plies = Vec::with_capacity(turns.len());
    while let remaining @ [_, ..] = &turns[plies.len()..] {
        let starts = open_prompts(model, remaining, batch_tokens);
        let add_query = |(start, turn): (Cursor, &Turn)| model.add_move_query(start, &turn.position);
        let queries: Vec<_> = starts.into_iter().zip(remaining).map(add_query).collect();
        model.compute().await?;
        for (query, &Turn { move_index, .. }) in queries.iter().zip(remaining) {
            let moves = model.get_move_distribution(query);
            let played = moves.iter().find(|&(candidate, _)| candidate == game.moves()[move_index]);
            plies.push(PlyScore {
                played_probability: played.map(|(_, probability)| probability as f32),
                legal_probability: Some(moves.total() as f32),
                ..PlyScore::new(game, move_index, moves.best().map(uci))
            });
        }
    }
    Ok(GameScores { plies, skip_reason })
}

/// Asks `solver`, which must not have seen another game, for its move at each ply of `game`.
pub async fn score_with_solver(solver: &mut impl Solver, game: &Game) -> Result<GameScores, SolverError> {
    let mut scores = GameScores::default();
    let mut prefix = Game::new(game.start().clone());
    for (move_index, &played) in game.moves().iter().enumerate() {
        let answer = solver.choose_move(&prefix).await?;
        if answer.diagnostics.is_some_and(|diagnostics| diagnostics.dropped_plies > 0) {
            scores.skip_reason = Some(SkipReason::OverContext);
            break;
        }
        scores.plies.push(PlyScore::new(game, move_index, answer.uci));
        prefix.play(played);
    }
    Ok(scores)
}

/// The random mover for `game`, whose moves depend on no other game.
pub fn create_random_mover(game: &RatedGame) -> RandomMover {
    RandomMover::new(SeededRng::new(0, &format!("{} {}", game.id, game.game.moves), 0))
}
