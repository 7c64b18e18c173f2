use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use plyglass_report::Reported;
use plyglass_runs::{LinkError, ResultLink, Run, ShardedSpec, Spec, SuiteSpec, TacticsSpec, WholeGameSpec};

use crate::options::OutputOptions;
use crate::run_directory::{SavedRun, read_evaluation, read_run};

#[derive(Args)]
pub struct Arguments {
    /// Every shard's run directory
    #[arg(required = true, value_name = "DIR")]
    shards: Vec<PathBuf>,
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    output: OutputOptions,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        match read_evaluation(&self.shards[0])?.as_str() {
            WholeGameSpec::EVALUATION => self.merge_shards(Run::<WholeGameSpec>::to_link),
            SuiteSpec::EVALUATION => self.merge_shards(Run::<SuiteSpec>::to_link),
            _ => self.merge_shards(Run::<TacticsSpec>::to_link),
        }
    }

    fn merge_shards<S: ShardedSpec + Reported>(
        &self,
        create_link: fn(&Run<S>) -> Result<ResultLink, LinkError>,
    ) -> Result<()> {
        let shards = self.shards.iter().map(|path| Ok((path.display().to_string(), read_run(path)?)));
        let whole = Run::merge(shards.collect::<Result<_>>()?)?;
        let run = SavedRun::open(whole, Some(&self.out))?.finish()?;
        self.output.with_directory(Some(&self.out)).print_run(&run, create_link(&run))
    }
}
