//! What a load holds in memory, and what it reads.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use plyglass_models::LoadError;
use plyglass_runner::{Hardware, KnownResults, LocalModel, ModelLoadError};
use plyglass_runs::{FileContents, ModelCard, ModelFiles, Precision};
use pollster::block_on;
use serde_json::{Map, json};

const LAYER_COUNT: usize = 8;
const HIDDEN_SIZE: usize = 256;
const INTERMEDIATE_SIZE: usize = 1024;
const HEAD_SIZE: usize = 16;
const VOCABULARY_SIZE: usize = 81;

thread_local! {
    /// The bytes that this thread has allocated and not freed, and their maximum.
    static ALLOCATED_BYTES: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

fn record_allocation(byte_count: isize) {
    let (current, peak) = ALLOCATED_BYTES.get();
    ALLOCATED_BYTES.set((current + byte_count, peak.max(current + byte_count)));
}

struct CountingAllocator;

// SAFETY: both methods pass their arguments on to `System`.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        record_allocation(layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        record_allocation(-(layout.size() as isize));
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

fn list_tensors() -> Vec<(String, Vec<usize>)> {
    let mut tensors = vec![
        ("embed_tokens.weight".into(), vec![VOCABULARY_SIZE, HIDDEN_SIZE]),
        ("norm.weight".into(), vec![HIDDEN_SIZE]),
    ];
    for index in 0..LAYER_COUNT {
        let modules = [
            ("input_layernorm", vec![HIDDEN_SIZE]),
            ("post_attention_layernorm", vec![HIDDEN_SIZE]),
            ("self_attn.q_proj", vec![HEAD_SIZE, HIDDEN_SIZE]),
            ("self_attn.k_proj", vec![HEAD_SIZE, HIDDEN_SIZE]),
            ("self_attn.v_proj", vec![HEAD_SIZE, HIDDEN_SIZE]),
            ("self_attn.o_proj", vec![HIDDEN_SIZE, HEAD_SIZE]),
            ("mlp.gate_proj", vec![INTERMEDIATE_SIZE, HIDDEN_SIZE]),
            ("mlp.up_proj", vec![INTERMEDIATE_SIZE, HIDDEN_SIZE]),
            ("mlp.down_proj", vec![HIDDEN_SIZE, INTERMEDIATE_SIZE]),
        ];
        tensors.extend(modules.map(|(module, shape)| (format!("layers.{index}.{module}.weight"), shape)));
    }
    tensors
}

/// A safetensors file of 6.4M parameters in bf16.
fn create_weights() -> Vec<u8> {
    let mut header = Map::new();
    let mut data = Vec::new();
    for (name, shape) in list_tensors() {
        let start = data.len();
        for index in start..start + shape.iter().product::<usize>() {
            let value = (index % 4099 * (index % 4093) % 1009) as f32 / 1e4 - 0.05;
            data.extend(&value.to_le_bytes()[2..]);
        }
        header.insert(name, json!({"dtype": "BF16", "shape": shape, "data_offsets": [start, data.len()]}));
    }
    let header = serde_json::to_vec(&header).unwrap();
    [&(header.len() as u64).to_le_bytes()[..], &header, &data].concat()
}

/// The files state no notation.
fn create_files(weights: FileContents) -> ModelFiles {
    let config = json!({
        "model_type": "llama", "vocab_size": VOCABULARY_SIZE, "hidden_size": HIDDEN_SIZE,
        "intermediate_size": INTERMEDIATE_SIZE, "num_hidden_layers": LAYER_COUNT, "num_attention_heads": 1,
        "max_position_embeddings": 64, "tie_word_embeddings": true,
    });
    ModelFiles(vec![("config.json".into(), config.to_string().into()), ("model.safetensors".into(), weights)])
}

/// Files whose weights are read on demand.
struct CountedFiles {
    files: ModelFiles,
    weights_size: u64,
    read_byte_count: Arc<AtomicU64>,
}

impl CountedFiles {
    /// Reading fails after `max_read_bytes`.
    fn new(max_read_bytes: u64) -> Self {
        let weights = create_weights();
        let size = weights.len() as u64;
        let read_byte_count = Arc::new(AtomicU64::new(0));
        let counter = read_byte_count.clone();
        let read_range = move |range: Range<u64>| {
            if counter.fetch_add(range.end - range.start, Ordering::Relaxed) > max_read_bytes {
                return Err(io::Error::other("the file is gone"));
            }
            Ok(weights[range.start as usize..range.end as usize].to_vec())
        };
        let files = create_files(FileContents::OnDemand { size, read_range: Arc::new(read_range) });
        Self { files, weights_size: size, read_byte_count }
    }
}

fn load_card(
    files: &ModelFiles,
    precision: Option<Precision>,
    known: KnownResults,
) -> Result<ModelCard, ModelLoadError> {
    block_on(LocalModel::load_with_known_results(files, &Hardware::Cpu, precision, known)).map(|model| model.card)
}

#[test]
fn a_load_holds_neither_the_file_nor_two_precisions() {
    let files = CountedFiles::new(u64::MAX).files;
    ALLOCATED_BYTES.set((0, 0));
    let card = load_card(&files, None, KnownResults::default()).unwrap();
    let bytes_per_parameter = ALLOCATED_BYTES.get().1 as f64 / card.parameters as f64;
    assert!(card.compute.int8_drift.is_some());
    // The f32 model takes 2 bytes, and the int8 model or the file would add 1 or 2. The rest is one layer in f32.
    assert!((2.0..3.0).contains(&bytes_per_parameter), "the peak is {bytes_per_parameter} bytes for each parameter");
}

#[test]
fn known_results_give_the_same_card_in_one_read() {
    let expected = load_card(&create_files(create_weights().into()), None, KnownResults::default()).unwrap();
    let counted = CountedFiles::new(u64::MAX);
    assert_eq!(json!(load_card(&counted.files, None, KnownResults::default()).unwrap()), json!(expected));

    counted.read_byte_count.store(0, Ordering::Relaxed);
    let create_known = || KnownResults { sha256: Some(expected.sha256.clone()), card: Some(expected.clone()) };
    assert_eq!(json!(load_card(&counted.files, None, create_known()).unwrap()), json!(expected));
    assert_eq!(counted.read_byte_count.load(Ordering::Relaxed) / counted.weights_size, 1);

    let compute = load_card(&counted.files, Some(Precision::Int4), create_known()).unwrap().compute;
    assert_eq!((compute.precision, compute.int8_drift), (Precision::Int4, None));
}

#[test]
fn a_drift_is_not_reused_for_other_files_or_another_device() {
    let files = create_files(create_weights().into());
    let expected = load_card(&files, None, KnownResults::default()).unwrap();
    let mut wrong = expected.clone();
    wrong.compute.int8_drift = Some(1.0);
    let other_files = ModelCard { sha256: "0".repeat(64), ..wrong.clone() };
    wrong.compute.device = "another CPU".into();
    for card in [other_files, wrong] {
        let actual = load_card(&files, None, KnownResults { sha256: None, card: Some(card) }).unwrap();
        assert_eq!(actual.compute.int8_drift, expected.compute.int8_drift);
    }
}

#[test]
fn a_file_that_goes_during_a_load_is_a_read_error() {
    let known = KnownResults { sha256: Some(String::new()), card: None };
    let result = load_card(&CountedFiles::new(1 << 20).files, None, known);
    assert!(matches!(result, Err(ModelLoadError::Checkpoint(LoadError::Read(_)))));
}
