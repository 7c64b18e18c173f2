//! `eval --fen` and `eval --moves`: a solver's answer to one position that has no solution.

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use plyglass_eval::solver::RandomMover;
use plyglass_eval::tactics::{ExclusionReason, Settings, evaluate_with_solver};
use plyglass_games::{Game, Puzzle, fen, list_legal_moves, parse_fen};
use plyglass_pipeline::{ExternalSolver as _, check_external_settings};
use plyglass_report::conditions::describe_solver;
use plyglass_report::position::PositionReport;
use plyglass_runs::PuzzleRequirements;

use crate::host::Loaded;
use crate::solvers::ExternalSolver;

/// The arguments of `eval` that apply only to a run on puzzles.
const RUN_ARGUMENTS: [&str; 10] =
    ["id", "out", "shard", "puzzles", "limit", "sample_seed", "min_rating", "max_rating", "theme", "first_move"];

#[derive(Args)]
#[command(next_help_heading = "One puzzle or position")]
pub struct PositionOptions {
    /// Run only the puzzle with this id, and list the moves with their probabilities
    #[arg(long, allow_hyphen_values = true)]
    pub id: Option<String>,
    /// List the moves for this position. It has no solution, so nothing is scored
    #[arg(long, conflicts_with_all = RUN_ARGUMENTS)]
    fen: Option<String>,
    /// As --fen, for the position after these moves, such as "1. e4 e5". A model that reads the game needs them
    #[arg(long, conflicts_with_all = RUN_ARGUMENTS, conflicts_with = "fen")]
    moves: Option<String>,
}

/// The position as a puzzle, which every kind of solver answers. No report uses its placeholder solution.
pub struct PositionQuery(Puzzle);

impl PositionOptions {
    /// Returns `None` if neither `--fen` nor `--moves` is given.
    pub fn parse_query(&self) -> Result<Option<PositionQuery>> {
        let game = match (&self.fen, &self.moves) {
            (Some(text), _) => Game::new(parse_fen(text).context("in --fen")?),
            (None, Some(text)) => Game::from_movetext(text).context("in --moves")?,
            (None, None) => return Ok(None),
        };
        let legal_moves = list_legal_moves(game.position());
        ensure!(!legal_moves.is_empty(), "the position has no legal move: it is checkmate or stalemate");
        Ok(Some(PositionQuery(Puzzle {
            id: fen(game.position()),
            game,
            solution: vec![legal_moves[0]],
            alternatives: Vec::new(),
            rating: None,
            rating_is_estimate: false,
            bracket: None,
            themes: Vec::new(),
            lichess_game: None,
        })))
    }
}

impl PositionQuery {
    fn check_requirements(&self, requirements: &PuzzleRequirements) -> Result<()> {
        match requirements.create_validator()(&self.0) {
            Err(ExclusionReason::NoHistory) => {
                bail!("this model reads the whole game: give the game with --moves, or choose a board model")
            }
            result => result.context("the model cannot read this position"),
        }
    }

    pub async fn query_model(&self, loaded: &Loaded, settings: Settings) -> Result<PositionReport> {
        let card = &loaded.model.card;
        settings.check()?;
        settings.check_for_model(card.is_reasoning())?;
        self.check_requirements(&PuzzleRequirements::for_models(vec![card.clone()], settings))?;
        let records = loaded.model.evaluate(&[(0, &self.0)], &settings).await?;
        Ok(PositionReport::new(loaded.artifact.name.clone(), self.0.game.position(), &records[0]))
    }

    pub async fn query_solver(&self, solver: &ExternalSolver, settings: Settings) -> Result<PositionReport> {
        let spec = solver.describe()?;
        check_external_settings(&spec, &settings)?;
        let needs_history = solver.needs_history();
        self.check_requirements(&PuzzleRequirements { cards: Vec::new(), settings, needs_history })?;
        let mut instance = solver.create_instance(RandomMover::default());
        let record = evaluate_with_solver(&mut instance, 0, &self.0, &settings).await?;
        Ok(PositionReport::new(describe_solver(&spec), self.0.game.position(), &record))
    }
}
