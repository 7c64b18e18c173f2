use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use plyglass_eval::model::Sampling;
use plyglass_eval::tactics::Settings;
use plyglass_games::{Game, parse_fen};

use crate::files::{create_atomic, refuse_existing};
use crate::interpreter::load_interpreter;
use crate::options::ModelSource;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelSource,
    /// The game's moves from the standard start, in SAN or UCI
    #[arg(long, required_unless_present = "fen")]
    moves: Option<String>,
    /// A position, for a model that does not read the game
    #[arg(long, conflicts_with = "moves")]
    fen: Option<String>,
    /// How many segments an HRM runs [default: its halt_max_steps]
    #[arg(long, value_name = "N")]
    segments: Option<usize>,
    /// A new .safetensors file
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        refuse_existing(&self.out)?;
        let sampling = Sampling { segments: self.segments, ..Sampling::default() };
        Settings { sampling, ..Settings::default() }.check()?;
        let game = match &self.fen {
            Some(fen) => Game::new(parse_fen(fen)?),
            None => Game::from_movetext(&self.moves.unwrap_or_default())?,
        };
        let (loaded, interpreter) = load_interpreter(&self.model)?;
        ensure!(
            game.has_history() || !loaded.model.card.needs_history(),
            "this model reads the game: give --moves, not --fen"
        );
        create_atomic(&self.out, &interpreter.capture_activations(&game, sampling)?.to_safetensors())
    }
}
