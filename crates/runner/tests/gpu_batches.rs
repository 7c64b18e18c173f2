//! The dispatches and transfers that batches of puzzles take on a GPU, and the records that they give.

#![cfg(feature = "gpu")]

#[expect(dead_code, reason = "this test compares no values approximately")]
#[path = "../../models/tests/support/mod.rs"]
mod support;

use std::sync::Mutex;

use plyglass_eval::tactics::{Settings, evaluate};
use plyglass_games::{Puzzle, PuzzleText};
use plyglass_models::CommandCounts;
use plyglass_runner::{Gpu, Hardware, LocalModel};
use plyglass_runs::{ModelFiles, Precision};
use pollster::block_on;

/// Counts cover the whole device, so each test holds this lock.
static GPU_LOCK: Mutex<()> = Mutex::new(());

const ASSETS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../assets");

fn read_puzzles(count: usize) -> Vec<Puzzle> {
    let text = std::fs::read_to_string(format!("{ASSETS}/puzzles/mined.jsonl")).unwrap();
    text.lines().take(count).map(|line| serde_json::from_str::<PuzzleText>(line).unwrap().try_into().unwrap()).collect()
}

fn load_model(name: &str, gpu: &Gpu) -> LocalModel {
    let read_file = |file: &str| (file.to_string(), std::fs::read(format!("{ASSETS}/models/{name}/{file}")).unwrap());
    let files = ["config.json", "model.safetensors", "vocab.json"].map(read_file);
    let files = ModelFiles(files.map(|(name, bytes)| (name, bytes.into())).into());
    block_on(LocalModel::load(&files, &Hardware::Gpu(gpu.clone()), Some(Precision::Int8))).unwrap()
}

#[test]
fn a_batch_of_32_puzzles_stays_within_its_counts() {
    let Some(gpu) = support::open_gpu() else { return };
    let _lock = GPU_LOCK.lock();
    let puzzles = read_puzzles(32);
    let batch: Vec<_> = puzzles.iter().enumerate().collect();
    // The limits are on dispatches, readbacks, readback bytes, uploads and upload bytes. Without fusion and with
    // the sequential schedule, these batches take 332 and 189 dispatches, and 7 and 3 readbacks.
    for (name, limits) in [
        ("lan-causal/step_3600", [166, 5, 400_000, 20, 700_000]),
        ("control-hrm-2/step_5638", [94, 2, 1_400_000, 8, 120_000]),
    ] {
        let mut model = load_model(name, &gpu);
        model.card.batch_tokens = usize::MAX;
        gpu.take_counts();
        block_on(model.evaluate(&batch, &Settings::default())).unwrap();
        let counts = gpu.take_counts();
        println!("{name}: {counts:?}");
        let CommandCounts { dispatches, readbacks, readback_bytes, uploads, upload_bytes } = counts;
        let actual = [dispatches as u64, readbacks as u64, readback_bytes, uploads as u64, upload_bytes];
        assert!(
            actual.iter().zip(limits).all(|(&count, limit)| count <= limit),
            "{name}: {counts:?}, limits {limits:?}"
        );
    }
}

#[test]
fn batches_in_flight_give_the_records_of_single_puzzles() {
    let Some(gpu) = support::open_gpu() else { return };
    let _lock = GPU_LOCK.lock();
    let puzzles = read_puzzles(5);
    let batch: Vec<_> = puzzles.iter().enumerate().collect();
    let settings = Settings::default();
    for (name, batch_tokens) in [("three-token/step_6400", 500), ("control-hrm-2/step_5638", 128)] {
        let mut model = load_model(name, &gpu);
        model.card.batch_tokens = batch_tokens;
        let mut actual = block_on(model.evaluate(&batch, &settings)).unwrap();
        for record in &mut actual {
            record.device = None;
        }
        let mut tree_decoder = model.tree_decoder(settings.sampling);
        let evaluate_alone = |puzzle| block_on(evaluate(&mut tree_decoder, puzzle, &settings)).unwrap();
        assert_eq!(actual, batch.chunks(1).flat_map(evaluate_alone).collect::<Vec<_>>(), "{name}");
    }
}
