//! Comparing two forms of one model on built-in positions, when it is loaded.

use plyglass_eval::model::{ModelError, Prompt, Sampling, TreeDecoder};
use plyglass_games::Game;

use crate::LocalPredictor;

/// Anderssen–Dufresne, Berlin 1852, and Morphy against the Duke of Brunswick and Count Isouard, Paris 1858.
const GAMES: [&str; 2] = [
    "e4 e5 Nf3 Nc6 Bc4 Bc5 b4 Bxb4 c3 Ba5 d4 exd4 O-O d3 Qb3 Qf6 e5 Qg6 Re1 Nge7 Ba3 b5 Qxb5 Rb8 Qa4 Bb6 Nbd2 Bb7 Ne4 \
     Qf5 Bxd3 Qh5 Nf6+ gxf6 exf6 Rg8 Rad1 Qxf3 Rxe7+ Nxe7 Qxd7+ Kxd7 Bf5+ Ke8 Bd7+ Kf8",
    "e4 e5 Nf3 d6 d4 Bg4 dxe5 Bxf3 Qxf3 dxe5 Bc4 Nf6 Qb3 Qe7 Nc3 c6 Bg5 b5 Nxb5 cxb5 Bxb5+ Nbd7 O-O-O Rd8 Rxd7 Rxd7 \
     Rd1 Qe6 Bxd7+ Nxd7",
];

/// Each position is a game's index and a number of plies.
const POSITIONS: [(usize, usize); 10] =
    [(0, 9), (0, 16), (0, 23), (0, 30), (0, 37), (0, 46), (1, 8), (1, 15), (1, 22), (1, 29)];

pub const SAMPLING: Sampling = Sampling { temperature: 1.0, top_k: None, top_p: None, new_tokens: 20, segments: None };

/// The game after each ply of [`GAMES`].
#[cfg(feature = "formats")]
pub fn list_positions() -> Vec<Game> {
    let games = GAMES.map(|movetext| Game::from_movetext(movetext).expect("a real game"));
    games.iter().flat_map(|game| (0..game.moves().len()).map(|plies| game.truncated(plies))).collect()
}

/// Each legal move's probability, or none if the model's context cannot hold the position.
///
/// Unknown tokens are allowed here: two forms of one model must agree on any input.
async fn compute_move_probabilities(
    model: &mut TreeDecoder<LocalPredictor>,
    (game, plies): (usize, usize),
) -> Result<Vec<f64>, ModelError> {
    let game = Game::from_movetext(GAMES[game]).expect("a real game").truncated(plies);
    let prompt = Prompt::truncate(&*model.notation, &game, model.get_shape().context, SAMPLING.new_tokens);
    let Some(prompt) = prompt.ok().filter(|prompt| !prompt.tokens.is_empty()) else { return Ok(Vec::new()) };
    let start = model.reopen(&prompt.tokens);
    let query = model.add_move_query(start, game.position());
    model.compute().await?;
    Ok(model.get_move_distribution(&query).iter().map(|(_, probability)| probability).collect())
}

/// The L1 distance between `a` and `b`, divided by their total mass.
fn compute_distance(a: &[f64], b: &[f64]) -> f64 {
    let difference: f64 = a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum();
    difference / a.iter().chain(b).sum::<f64>().max(f64::MIN_POSITIVE)
}

/// One model's probabilities for the legal moves in each of [`POSITIONS`], which outlive its weights.
pub struct ReferenceProbabilities(Vec<Vec<f64>>);

impl ReferenceProbabilities {
    pub async fn compute(mut model: TreeDecoder<LocalPredictor>) -> Result<Self, ModelError> {
        let mut probabilities = Vec::new();
        for position in POSITIONS {
            probabilities.push(compute_move_probabilities(&mut model, position).await?);
        }
        Ok(Self(probabilities))
    }

    /// The mean distance of `model`'s probabilities from these.
    pub async fn measure_drift(&self, model: TreeDecoder<LocalPredictor>) -> Result<f64, ModelError> {
        let actual = Self::compute(model).await?;
        let total: f64 =
            actual.0.iter().zip(&self.0).map(|(actual, expected)| compute_distance(actual, expected)).sum();
        Ok(total / POSITIONS.len() as f64)
    }
}

/// The mean probability on legal moves, early in the games.
pub async fn measure_legal_mass(mut model: TreeDecoder<LocalPredictor>) -> Result<f64, ModelError> {
    let positions = [(0, 4), (0, 9), (1, 5), (1, 8)];
    let mut total = 0.0;
    for position in positions {
        total += compute_move_probabilities(&mut model, position).await?.iter().sum::<f64>();
    }
    Ok(total / positions.len() as f64)
}

/// Whether a GPU's move probabilities equal the CPU's. The CPU runs first, so a defective checkpoint gives its error.
pub async fn matches_cpu(
    mut gpu: TreeDecoder<LocalPredictor>,
    mut cpu: TreeDecoder<LocalPredictor>,
) -> Result<bool, ModelError> {
    // The second prompt continues the first, which tests the KV cache.
    for position in [POSITIONS[0], POSITIONS[1]] {
        let expected = compute_move_probabilities(&mut cpu, position).await?;
        if compute_distance(&compute_move_probabilities(&mut gpu, position).await?, &expected) > 0.005 {
            return Ok(false);
        }
    }
    Ok(true)
}
