//! A checkpoint's files as safetensors and JSON, whatever they were saved as.

use std::borrow::Cow;

use plyglass_games::notation::TokenIds;
use plyglass_models::{Checkpoint, FileSlice, LoadError, compact};
use plyglass_runs::{FileContents, ModelFiles};
use serde_json::{Map, Value, json};

use crate::ModelLoadError;

const CONFIG: &str = "config.json";
const HRM_CONFIG: &str = "all_config.yaml";

pub struct ConvertedCheckpoint<'a> {
    /// The name of each weights file, and its contents as safetensors.
    weights: Vec<(&'a str, Cow<'a, FileContents>)>,
    /// The name and text of each other file. If a name repeats, the first applies: a file overrides an embedded one.
    metadata_files: Vec<(String, String)>,
}

fn slice_file(contents: &FileContents) -> FileSlice<'_> {
    match contents {
        FileContents::InMemory(bytes) => FileSlice::InMemory(bytes),
        FileContents::OnDemand { size, read_range } => {
            FileSlice::OnDemand { read_range: &**read_range, start: 0, size: *size }
        }
    }
}

impl<'a> ConvertedCheckpoint<'a> {
    /// Converts PyTorch files, YAML and `merges.txt`, and merges an adapter into its base model.
    pub fn of(files: &'a ModelFiles) -> Result<Self, ModelLoadError> {
        let (weights, others): (Vec<_>, Vec<_>) =
            files.list_effective_files().partition(|(name, _)| ModelFiles::is_weights(name));
        let mut converted = Self { weights: Vec::new(), metadata_files: Vec::new() };
        for (name, contents) in others {
            let bytes = contents.read_all().map_err(LoadError::Read)?;
            let text = String::from_utf8_lossy(&bytes);
            converted.metadata_files.push((name.clone(), text.trim_start_matches('\u{feff}').into()));
        }
        for (name, contents) in weights {
            if name.ends_with(ModelFiles::QUANTIZED) {
                converted.metadata_files.extend(compact::read_metadata_files(name, slice_file(contents))?);
            }
            match ModelFiles::is_torch(name) {
                true => converted.add_torch_file(name, &contents.read_all().map_err(LoadError::Read)?)?,
                false => converted.weights.push((name, Cow::Borrowed(contents))),
            }
        }
        if converted.text(CONFIG).is_none() && converted.text(HRM_CONFIG).is_some() {
            converted.convert_hrm_config()?;
        }
        if converted.weights.iter().any(|(name, _)| ModelFiles::is_adapter_weights(name)) {
            converted.merge_adapter()?;
        }
        if let Some(merges) = converted.remove_text(ModelFiles::MERGES) {
            let tokenizer = build_gpt2_tokenizer(converted.text("vocab.json").unwrap_or_default(), &merges)?;
            converted.metadata_files.push(("tokenizer.json".into(), tokenizer));
        }
        Ok(converted)
    }

    /// The text of the metadata file `name`.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.metadata_files.iter().find(|file| file.0 == name).map(|file| &*file.1)
    }

    fn remove_text(&mut self, name: &str) -> Option<String> {
        let removed: Vec<_> = self.metadata_files.extract_if(.., |file| file.0 == name).collect();
        removed.into_iter().next().map(|(_, text)| text)
    }

    fn list_weights(&self) -> Vec<(&str, FileSlice<'_>)> {
        self.weights.iter().map(|(name, contents)| (*name, slice_file(contents))).collect()
    }

    pub fn checkpoint(&self) -> Result<Checkpoint<'_>, ModelLoadError> {
        Ok(Checkpoint::open_files(self.text(CONFIG).map(str::as_bytes), &self.list_weights())?)
    }
}

#[cfg(feature = "formats")]
impl<'a> ConvertedCheckpoint<'a> {
    fn add_torch_file(&mut self, name: &'a str, bytes: &[u8]) -> Result<(), ModelLoadError> {
        let (weights, config) = plyglass_formats::torch_to_safetensors(bytes)
            .map_err(|cause| LoadError::Conversion { file: name.into(), cause: cause.into() })?;
        self.weights.push((name, Cow::Owned(weights.into())));
        self.metadata_files.extend(config.map(|config| (CONFIG.into(), config)));
        Ok(())
    }

    fn convert_hrm_config(&mut self) -> Result<(), ModelLoadError> {
        let config = plyglass_formats::hrm_config(self.text(HRM_CONFIG).unwrap_or_default())
            .map_err(|cause| LoadError::Conversion { file: HRM_CONFIG.into(), cause: cause.into() })?;
        self.metadata_files.push((CONFIG.into(), config));
        Ok(())
    }

    /// Replaces the adapter's and the base model's weights and configs with those of the merged model.
    fn merge_adapter(&mut self) -> Result<(), LoadError> {
        use plyglass_models::AdapterError;
        let adapter_config = self.remove_text(ModelFiles::ADAPTER_CONFIG).ok_or(AdapterError::MissingConfig)?;
        let (adapter_weights, base_weights): (Vec<_>, Vec<_>) =
            self.list_weights().into_iter().partition(|(name, _)| ModelFiles::is_adapter_weights(name));
        if base_weights.is_empty() {
            let base = plyglass_runs::BaseModel::parse(adapter_config.as_bytes());
            return Err(AdapterError::MissingBase(base.map_or("(not named)".into(), |base| base.name)).into());
        }
        let base = Checkpoint::open_files(self.text(CONFIG).map(str::as_bytes), &base_weights)?;
        let merged = plyglass_models::merge_adapter(base, &adapter_config, &adapter_weights)?;
        self.weights = vec![("the base model with its adapter", Cow::Owned(merged.weights.into()))];
        self.remove_text(CONFIG);
        self.metadata_files.push((CONFIG.into(), merged.config_json));
        Ok(())
    }
}

/// The landing page's worker leaves these conversions to a build with `formats`.
#[cfg(not(feature = "formats"))]
impl ConvertedCheckpoint<'_> {
    fn add_torch_file(&mut self, _: &str, _: &[u8]) -> Result<(), ModelLoadError> {
        Err(ModelLoadError::NeedsFormats)
    }

    fn convert_hrm_config(&mut self) -> Result<(), ModelLoadError> {
        Err(ModelLoadError::NeedsFormats)
    }

    fn merge_adapter(&mut self) -> Result<(), ModelLoadError> {
        Err(ModelLoadError::NeedsFormats)
    }
}

/// The `tokenizer.json` that transformers' `GPT2Tokenizer` builds from `vocab.json` and `merges.txt`.
fn build_gpt2_tokenizer(vocabulary: &str, merges: &str) -> Result<String, ModelLoadError> {
    const END_OF_TEXT: &str = "<|endoftext|>";
    let vocabulary: TokenIds = serde_json::from_str(vocabulary).map_err(ModelLoadError::Vocabulary)?;
    let lines = (1..).zip(merges.lines()).filter(|(_, line)| !line.is_empty() && !line.starts_with("#version"));
    let merges = lines.map(|(number, line)| line.split_once(' ').ok_or(ModelLoadError::Merges(number)));
    let merges: Vec<_> = merges.collect::<Result<_, _>>()?;
    let added_tokens = Vec::from_iter(vocabulary.get(END_OF_TEXT).map(|id| {
        json!({
            "id": id, "content": END_OF_TEXT, "special": true,
            "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
        })
    }));
    let byte_level = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": true});
    let tokenizer = json!({
        "version": "1.0",
        "added_tokens": added_tokens,
        "pre_tokenizer": byte_level,
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": vocabulary, "merges": merges},
    });
    Ok(tokenizer.to_string())
}

/// `config_json` without `_name_or_path`, which can be a private path.
fn remove_name_or_path(config_json: &str) -> String {
    let mut fields: Map<String, Value> = serde_json::from_str(config_json).unwrap_or_default();
    match fields.remove("_name_or_path") {
        Some(_) => Value::Object(fields).to_string(),
        None => config_json.into(),
    }
}

/// The contents of a `.plyglass` file. `files` must be a checkpoint that loads.
pub fn quantize(files: &ModelFiles) -> Result<Vec<u8>, ModelLoadError> {
    let mut converted = ConvertedCheckpoint::of(files)?;
    // The trainer's YAML holds paths and run names, and `config.json` now has the model's settings from it.
    converted.remove_text(HRM_CONFIG);
    for (_, text) in converted.metadata_files.iter_mut().filter(|(name, _)| name == CONFIG) {
        *text = remove_name_or_path(text);
    }
    Ok(compact::write(&converted.list_weights(), converted.metadata_files.clone())?)
}
