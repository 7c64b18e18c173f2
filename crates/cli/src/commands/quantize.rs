use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use plyglass_runner::{Hardware, LocalModel, quantize};
use plyglass_runs::{Compute, ModelFiles, Precision};

use crate::files::create_atomic;
use crate::options::ModelSource;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelSource,
    /// A new file, ending in .plyglass
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        ensure!(
            self.out.to_string_lossy().ends_with(ModelFiles::QUANTIZED),
            "--out must end in {}",
            ModelFiles::QUANTIZED
        );
        let load =
            |files: &ModelFiles| pollster::block_on(LocalModel::load(files, &Hardware::Cpu, Some(Precision::F32)));
        let files = self.model.source()?.read()?;
        let original = load(&files)?;
        let bytes = quantize(&files)?;
        let compact = ModelFiles(vec![(format!("model{}", ModelFiles::QUANTIZED), bytes.clone().into())]);
        let drift = pollster::block_on(original.measure_drift(&load(&compact)?))?;
        ensure!(
            drift <= Compute::MAX_INT8_DRIFT,
            "int8 distorts this checkpoint (drift {:.1}%): host its own files instead",
            drift * 100.0
        );
        create_atomic(&self.out, &bytes)?;
        eprintln!(
            "{:.1} MB in {}, with a drift of {:.1}% from the original",
            bytes.len() as f64 / 1e6,
            self.out.display(),
            drift * 100.0
        );
        Ok(())
    }
}
