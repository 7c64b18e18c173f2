//! The errors of loading and running a model.

use thiserror::Error;

/// Why a checkpoint cannot be loaded.
#[derive(Debug, Error)]
pub enum LoadError {
    #[error("there is no {0}: choose the whole checkpoint directory, with config.json and model.safetensors")]
    MissingFile(&'static str),
    #[error("{file} is cut short or is not a safetensors file ({cause}): download or save it again")]
    Damaged { file: String, cause: String },
    #[error("config.json cannot be read ({0}): use the config that was saved with these weights")]
    Config(#[from] serde_json::Error),
    #[error("config.json: {field} is {value}, but Plyglass supports only {supported}")]
    Unsupported { field: &'static str, value: String, supported: String },
    #[error(
        "{file} has no tensor {name}, which config.json calls for: use the config that was saved with these weights"
    )]
    MissingTensor { file: String, name: String },
    #[error(
        "{file} has a tensor {name} that config.json does not describe: use the config that was saved with these weights"
    )]
    UnusedTensor { file: String, name: String },
    #[error(
        "{file}: {name} has shape {actual:?}, but config.json calls for {expected:?}: use the config that was saved with these weights"
    )]
    Shape { file: String, name: String, expected: Vec<usize>, actual: Vec<usize> },
    #[error("{file}: {name} is stored as {dtype}: save the weights as f32, f16 or bf16")]
    Dtype { file: String, name: String, dtype: String },
    #[error("{file}: {name} holds NaN or infinity: training diverged, so use an earlier checkpoint")]
    NotFinite { file: String, name: String },
    #[error("{name} is in both {first} and {second}: keep one checkpoint's weights in the directory")]
    Repeated { name: String, first: String, second: String },
    #[error(
        "this HRM has no config.json or all_config.yaml, and its shapes cannot tell its num_heads, H_cycles, L_cycles and halt_max_steps: add a config.json with those four"
    )]
    UnstatedHrm,
    #[error("{0} was made by a newer Plyglass: update to open it")]
    Newer(String),
    #[error("{0} is a Git LFS pointer and not the weights: run `git lfs pull`, or download the file itself")]
    LfsPointer(String),
    #[error(
        "config.json has no model_type, so the architecture is unknown: use the config that save_pretrained wrote, or \
         set model_type to one of {MODEL_TYPES}"
    )]
    MissingModelType,
    #[error(
        "this is a {model_type} model{}, and Plyglass runs only {MODEL_TYPES}: serve it with vLLM or llama.cpp and \
         evaluate the server, or evaluate it as a UCI engine",
        class.as_ref().map(|class| format!(" ({class})")).unwrap_or_default()
    )]
    UnknownArchitecture { model_type: String, class: Option<String> },
    #[error("these weights are quantized with {0}: use the checkpoint that they were made from, in f32, f16 or bf16")]
    Quantized(String),
    /// A file in another format than safetensors or JSON could not be converted.
    #[error("{file}: {cause}")]
    Conversion { file: String, cause: Box<dyn std::error::Error + Send + Sync> },
    /// A file that is read on demand has changed or gone. The cause names it.
    #[error(transparent)]
    Read(#[from] std::io::Error),
    #[error(transparent)]
    Adapter(#[from] AdapterError),
}

const MODEL_TYPES: &str =
    "llama, mistral, qwen2, qwen3, gemma3, gemma3_text, gpt2, nanogpt, gpt_neox, hrm and hrm_text";

/// Why a PEFT adapter cannot be applied to its base model.
#[derive(Debug, Error)]
pub enum AdapterError {
    #[error("this is a PEFT adapter without its adapter_config.json: choose the whole adapter directory")]
    MissingConfig,
    #[error("adapter_config.json cannot be read ({0}): use the config that was saved with this adapter")]
    Config(#[from] serde_json::Error),
    #[error(
        "this is a PEFT adapter, and its base model {0} was not found: put the base model's files in the adapter's \
         directory, or give the adapter together with a directory named base that holds them"
    )]
    MissingBase(String),
    #[error(
        "this is a PEFT adapter whose {field} is {value}, which Plyglass cannot apply: merge it into its base model \
         with merge_and_unload(), and save the result"
    )]
    Unsupported { field: &'static str, value: String },
    #[error(
        "the adapter's tensor {0} is not part of LoRA: merge the adapter into its base model with merge_and_unload(), \
         and save the result"
    )]
    UnknownTensor(String),
    #[error("the adapter changes {0}, which the base model does not have: use the base model that it was trained on")]
    UnknownModule(String),
    #[error("the adapter's tensors for {0} do not match adapter_config.json: use the files that were saved together")]
    Incomplete(String),
    #[error(
        "the adapter has a tensor of shape {actual:?} for {module}, but its config and the base model call for \
         {expected:?}: use the base model that it was trained on"
    )]
    Shape { module: String, expected: Vec<usize>, actual: Vec<usize> },
}

/// Why a forward pass gave no logits.
#[derive(Debug, Error)]
pub enum InferenceError {
    #[error("the GPU failed: {0}")]
    Gpu(String),
    #[error("{length} tokens do not fit the model's context of {context}")]
    TooLong { length: usize, context: usize },
    #[error("token {token} is outside the model's vocabulary of {vocabulary}")]
    UnknownToken { token: u32, vocabulary: usize },
    #[error("a KV cache of {token_count} tokens is over this GPU's limit of {capacity}: use fewer samples, or the CPU")]
    CacheFull { token_count: usize, capacity: usize },
    #[error(
        "the capture would hold {value_count} values, over the limit of {limit}: use a shorter game or fewer segments"
    )]
    CaptureTooLarge { value_count: u64, limit: u64 },
}

/// Refuses a config unless `is_supported`. `supported` describes the values that `field` may have.
pub(crate) fn require(
    is_supported: bool,
    field: &'static str,
    value: impl ToString,
    supported: impl ToString,
) -> Result<(), LoadError> {
    if is_supported {
        return Ok(());
    }
    Err(LoadError::Unsupported { field, value: value.to_string(), supported: supported.to_string() })
}
