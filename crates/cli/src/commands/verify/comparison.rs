//! Verifying a comparison: each run's claim, and then the paired figures.

use anyhow::{Context, Result, ensure};
use plyglass_pipeline::Replanner;
use plyglass_report::comparison::{create_claim_document, describe_paired_agreement};
use plyglass_runs::{Agreement, ComparisonClaim, Run, TacticsSpec, Verdict};

use super::{Arguments, get_bundled_name};
use crate::checkpoints::Source;
use crate::host::PuzzleFiles;
use crate::table::print_document;

impl Arguments {
    /// `side` is 0 for A, whose engine is `--model-engine`, and 1 for B, whose engine is `--engine`.
    fn rerun_side(
        &self,
        claim: &ComparisonClaim,
        side: usize,
        source: Option<Source>,
    ) -> Result<(Run<TacticsSpec>, Verdict)> {
        let TacticsSpec { puzzles: artifact, selection, .. } = &claim.runs[side].spec;
        let other = &claim.runs[1 - side].spec.puzzles;
        let host = self.device.create_host();
        let puzzles = match get_bundled_name(artifact, "--puzzles") {
            Ok(path) => PuzzleFiles { paths: vec![path], expected_sha256: Some(artifact.sha256.clone()) },
            Err(_) if other.is_bundled() || other.sha256 == artifact.sha256 => self.find_puzzles(artifact)?,
            Err(_) => self.find_sets(&host, std::slice::from_ref(artifact), selection)?.remove(0),
        };
        let mut replanner = Replanner::new(&host, vec![source], &puzzles, self.device.device.into());
        let verification = self.rerun_claim(&mut replanner, 0, &claim.runs[side], &puzzles, side == 1)?;
        self.report_verdict(&verification.verdict)?;
        Ok((verification.rerun.context("the run was not rerun")?, verification.verdict))
    }

    pub(super) fn verify_comparison(&self, claim: &ComparisonClaim) -> Result<()> {
        print_document(&create_claim_document(claim));
        let sources = self.find_checkpoints(&claim.runs)?;
        let (first_rerun, first_verdict) = self.rerun_side(claim, 0, sources[0].clone()).context("run A")?;
        let (second_rerun, second_verdict) = self.rerun_side(claim, 1, sources[1].clone()).context("run B")?;
        let agreement = claim.verify_figures([&first_rerun, &second_rerun], [&first_verdict, &second_verdict]);
        let text = describe_paired_agreement(agreement);
        ensure!(agreement != Agreement::Differs, text);
        self.print_verdict(text)
    }
}
