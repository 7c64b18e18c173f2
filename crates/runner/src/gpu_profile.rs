//! Where a loaded model's time goes on a GPU.

use plyglass_eval::model::ModelError;
use plyglass_eval::tactics::Settings;
use plyglass_games::Puzzle;
use plyglass_interpret::convert_inference_error;
use plyglass_models::{KernelTotal, MatmulRate, Profile};
use plyglass_runs::{GpuProfile, KernelTime};

use crate::load::get_quantization_bits;
use crate::{LocalModel, LocalPredictor};

impl LocalModel {
    /// Evaluates `puzzles` with each dispatch timed, and then times a plain matmul at the model's precision.
    ///
    /// Returns `None` if the model is on the CPU, or the adapter has no timestamp queries.
    pub async fn profile_gpu(
        &self,
        puzzles: &[(usize, &Puzzle)],
        settings: &Settings,
    ) -> Result<Option<GpuProfile>, ModelError> {
        let LocalPredictor::Gpu(session) = self.create_predictor() else { return Ok(None) };
        let gpu = session.model().get_gpu();
        if !gpu.has_timestamp_queries() {
            return Ok(None);
        }
        gpu.start_profile().map_err(convert_inference_error)?;
        let records = self.evaluate(puzzles, settings).await;
        let profile = gpu.finish_profile().await;
        records?;
        let Profile { kernels, unresolved_count, is_truncated, flop_count } =
            profile.map_err(convert_inference_error)?;
        let bits = get_quantization_bits(self.card.compute.precision);
        let MatmulRate { size, flops_per_second } = gpu.measure_matmul(bits).await.map_err(convert_inference_error)?;
        let convert_kernel = |(name, KernelTotal { dispatch_count, seconds }): (&str, _)| KernelTime {
            name: name.into(),
            dispatch_count,
            seconds,
        };
        Ok(Some(GpuProfile {
            puzzle_count: puzzles.len(),
            kernels: kernels.into_iter().map(convert_kernel).collect(),
            unresolved_count,
            is_truncated,
            flop_count,
            matmul_size: size,
            matmul_flops_per_second: flops_per_second,
        }))
    }
}
