//! The cards of large models, so that a later command repeats neither detection nor the drift check.

use std::fs;
use std::path::{Path, PathBuf};

use plyglass_runner::{Hardware, KnownResults, LocalModel, ModelLoadError};
use plyglass_runs::{ModelCard, ModelFiles, Precision, RELEASE};

use crate::files::write_cache_file;
use crate::hub_cache::find_cache_home;

/// A smaller model loads in about a second.
const MIN_CACHED_PARAMETERS: usize = 5_000_000;

/// Detection and arithmetic can change between releases, and the drift depends on the device.
fn find_card_path(sha256: &str, hardware: &Hardware) -> Option<PathBuf> {
    let device = if matches!(hardware, Hardware::Cpu) { "cpu" } else { "gpu" };
    Some(find_cache_home()?.join("plyglass/cards").join(RELEASE).join(format!("{sha256}-{device}.json")))
}

fn read_card(path: &Path) -> Option<ModelCard> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Gives the same model as [`LocalModel::load`].
pub async fn load_with_cached_card(
    files: &ModelFiles,
    hardware: &Hardware,
    precision: Option<Precision>,
) -> Result<LocalModel, ModelLoadError> {
    let sha256 = files.compute_sha256().map_err(|error| ModelLoadError::Checkpoint(error.into()))?;
    let path = find_card_path(&sha256, hardware);
    let cached_card = path.as_deref().and_then(read_card);
    let known = KnownResults { sha256: Some(sha256), card: cached_card.clone() };
    let model = LocalModel::load_with_known_results(files, hardware, precision, known).await?;
    let card = &model.card;
    let has_new_results = cached_card.is_none_or(|cached| card.compute.int8_drift.is_some() && cached != *card);
    if let Some(path) = path.filter(|_| has_new_results && card.parameters >= MIN_CACHED_PARAMETERS) {
        write_cache_file(&path, serde_json::to_vec(card).expect("keys are strings"));
    }
    Ok(model)
}
