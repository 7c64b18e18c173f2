use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use plyglass_pipeline::{EvalRequest, GameSolver, Plan, load_model};
use plyglass_runs::Shard;

use super::eval_games::GameOptions;
use crate::eval_options::PuzzleOptions;
use crate::host::CliHost;
use crate::options::{DeviceOptions, ModelOptions, OutputOptions};
use crate::position_query::{PositionOptions, PositionQuery};
use crate::run_directory::SavedRun;
use crate::solver_options::SolverOptions;
use crate::solvers::ExternalSolver;
use crate::table::escape_control_characters;

#[derive(Args)]
#[command(mut_arg("model_go", |argument| argument.visible_alias("go")))]
#[command(mut_arg("model_option", |argument| argument.visible_alias("option")))]
pub struct Arguments {
    #[command(flatten)]
    model: ModelOptions,
    /// The run directory. The same command resumes an interrupted run
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceOptions,
    /// Run only the I-th of N parts, counting from 1
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    shard: Shard,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    games: GameOptions,
    #[command(flatten)]
    puzzles: PuzzleOptions,
    #[command(flatten)]
    position: PositionOptions,
    #[command(flatten)]
    solver: SolverOptions,
}

/// Prints what is about to run and, for a model that is not bundled, the evidence that its notation is right.
fn print_plan(plan: &Plan<CliHost>) -> Result<()> {
    let spec = &plan.spec;
    let compute = spec.compute.as_ref().map(|compute| format!(", in {compute}")).unwrap_or_default();
    eprintln!("{}", escape_control_characters(&format!("{} on {}{compute}", spec.model.name, spec.puzzles.name)));
    plan.get_model().map_or(Ok(()), |loaded| loaded.print_preview())
}

impl Arguments {
    /// The request, and the solver if it is not a local model.
    fn create_request(&self) -> Result<(EvalRequest, Option<ExternalSolver>)> {
        let mut request = self.puzzles.create_request(self.model.precision, &self.device);
        request.selection.id.clone_from(&self.position.id);
        let solver = self.solver.create_solver(&self.model.model.with)?;
        // Most engines repeat their move, so further samples would only cost time.
        if matches!(solver, Some(ExternalSolver::Engine(_))) && !self.puzzles.has_sample_count() {
            request.settings.samples = 1;
        }
        Ok((request, solver))
    }

    async fn create_plan(&self, host: &CliHost) -> Result<Plan<CliHost>> {
        let (request, solver) = self.create_request()?;
        let puzzles = self.puzzles.get_files();
        Ok(match solver {
            None => Plan::new(host, &self.model.model.source()?, &puzzles, &request).await?,
            Some(solver) => {
                Plan::with_external_solver(host, solver, &puzzles, &request.selection, request.settings).await?
            }
        })
    }

    async fn answer_query(&self, host: &CliHost, query: &PositionQuery) -> Result<()> {
        let (EvalRequest { settings, precision, device, .. }, solver) = self.create_request()?;
        let report = match solver {
            None => {
                let loaded = load_model(host, &self.model.model.source()?, precision, device).await?;
                loaded.print_preview()?;
                query.query_model(&loaded, settings).await?
            }
            Some(solver) => query.query_solver(&solver, settings).await?,
        };
        self.output.print_result(&report.create_document(), &report, None)
    }

    fn run_on_games(&self) -> Result<()> {
        let (EvalRequest { selection, precision, device, .. }, external) = self.create_request()?;
        let solver = match external {
            None => GameSolver::Model { source: self.model.model.source()?, precision, device },
            Some(external) => GameSolver::External(external),
        };
        let directory = self.out.as_deref();
        let run = self.games.finish_run(&self.device.create_host(), solver, &selection, self.shard, directory)?;
        self.output.with_directory(directory).print_run(&run, run.to_link())
    }

    pub fn run(self) -> Result<()> {
        if self.games.is_given() {
            return self.run_on_games();
        }
        let started = Instant::now();
        let host = self.device.create_host();
        if let Some(query) = self.position.parse_query()? {
            return pollster::block_on(self.answer_query(&host, &query));
        }
        let plan = pollster::block_on(self.create_plan(&host))?;
        print_plan(&plan)?;
        let mut run = plan.create_run();
        run.spec.shard = self.shard;
        let mut saved = SavedRun::open(run, self.out.as_deref())?;
        let spec = saved.run.spec.clone();
        let remaining = saved.run.remaining();
        let remaining_count = remaining.len();
        pollster::block_on(plan.finish(&host, &spec, remaining, &mut saved))?;
        let run = saved.finish()?;
        eprintln!("{} puzzles in {:.1} s", remaining_count, started.elapsed().as_secs_f64());
        self.output.with_directory(self.out.as_deref()).print_run(&run, run.to_link())
    }
}
