//! The files that make a checkpoint, and their hash.

mod base_model;
mod contents;
mod grouping;
mod names;

use std::collections::BTreeMap;
use std::io;

pub use base_model::BaseModel;
pub use contents::FileContents;
use plyglass_games::notation::TokenIds;
use serde_json::{Map, Value};
use thiserror::Error;

use crate::sha256;

/// A smaller file is read whole, which is quicker than a read for each tensor.
const MIN_ON_DEMAND_BYTES: u64 = 16 << 20;

/// Each extension of a weight format that cannot be loaded, with the format's name.
const UNSUPPORTED_FORMATS: [(&str, &str); 7] = [
    (".gguf", "GGUF"),
    (".onnx", "ONNX"),
    (".h5", "TensorFlow"),
    (".keras", "Keras"),
    (".msgpack", "Flax"),
    (".distcp", "PyTorch's distributed format"),
    (".pb.gz", "Leela Chess Zero's format"),
];

/// Why a list of files holds no checkpoint.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum NoCheckpointError {
    #[error("give a directory with config.json and model.safetensors, or a .pt file")]
    NoWeights,
    #[error(
        "{file} holds weights in {format}, and Plyglass reads only safetensors and PyTorch files: give the checkpoint \
         in one of those, or evaluate the model through a completions server or as a UCI engine"
    )]
    UnsupportedFormat { file: String, format: &'static str },
}

/// The name and contents of each file of one checkpoint.
#[derive(Clone, Default)]
pub struct ModelFiles(pub Vec<(String, FileContents)>);

impl ModelFiles {
    /// The files that describe a model's weights and its notation.
    pub const METADATA_FILES: [&str; 6] = names::METADATA_FILES;
    /// With a byte-level `vocab.json`, this file replaces `tokenizer.json`.
    pub const MERGES: &str = names::MERGES;
    /// The file that describes a PEFT adapter.
    pub const ADAPTER_CONFIG: &str = names::ADAPTER_CONFIG;
    /// The extension of a file from `plyglass quantize`, which contains its own metadata files.
    pub const QUANTIZED: &str = names::QUANTIZED_EXTENSION;

    pub fn is_torch(name: &str) -> bool {
        names::is_torch(name)
    }

    pub fn is_weights(name: &str) -> bool {
        names::is_weights(name)
    }

    /// Whether the file `name`, of `size` bytes, should be [`FileContents::OnDemand`].
    pub fn is_read_on_demand(name: &str, size: u64) -> bool {
        Self::is_weights(name) && !Self::is_torch(name) && size >= MIN_ON_DEMAND_BYTES
    }

    pub fn is_adapter_weights(name: &str) -> bool {
        names::is_adapter_weights(name)
    }

    /// `name` without its extension, and without a shard suffix such as `-00001-of-00002`.
    pub fn stem(name: &str) -> &str {
        names::get_stem(name)
    }

    /// Whether the files `names` hold an adapter and no weights of a base model.
    pub fn needs_base(names: &[&str]) -> bool {
        names::needs_base(names)
    }

    /// Whether an adapter with the files `adapter_names` uses its base model's file `name`.
    pub fn is_inherited(name: &str, adapter_names: &[&str]) -> bool {
        names::is_inherited(name, adapter_names)
    }

    /// The directories in which a Lightning checkpoint in `directory` has its metadata files, nearest first.
    pub fn list_lightning_directories(directory: &str) -> impl Iterator<Item = &str> {
        grouping::list_lightning_directories(directory)
    }

    /// Sorts `paths` into checkpoints, and returns each one's path and the indices of its files.
    ///
    /// A checkpoint's path is that of its directory, or that of its weights without the extension if they have a name
    /// of their own. An adapter includes a base model that is in its own directory, or in a directory named `base`.
    pub fn group<'a>(paths: impl Iterator<Item = &'a str>) -> Vec<(String, Vec<usize>)> {
        Self::group_with_bases(paths, &BTreeMap::new())
    }

    /// As [`Self::group`], and an adapter also includes a directory that is named like its base model.
    ///
    /// `named_bases` maps the index of each `adapter_config.json` in `paths` to the base model that it names.
    pub fn group_with_bases<'a>(
        paths: impl Iterator<Item = &'a str>,
        named_bases: &BTreeMap<usize, BaseModel>,
    ) -> Vec<(String, Vec<usize>)> {
        grouping::group_paths(paths, named_bases)
    }

    /// The reason that [`Self::group`] finds no checkpoint in `paths`.
    pub fn explain_no_checkpoint<'a>(mut paths: impl Iterator<Item = &'a str>) -> NoCheckpointError {
        let create_error = |path: &str| {
            let &(_, format) = UNSUPPORTED_FORMATS.iter().find(|(extension, _)| path.ends_with(extension))?;
            Some(NoCheckpointError::UnsupportedFormat { file: path.rsplit('/').next()?.into(), format })
        };
        paths.find_map(create_error).unwrap_or(NoCheckpointError::NoWeights)
    }

    /// The standard name of a metadata file that a user gave as `name`. If `name` is not standard, `contents` decide.
    pub fn identify_metadata_file(name: &str, contents: &[u8]) -> Option<&'static str> {
        let mut standard_names = Self::METADATA_FILES.into_iter().chain([Self::ADAPTER_CONFIG]);
        if let Some(name) = standard_names.find(|&standard| standard == name) {
            return Some(name);
        }
        if name.ends_with(".yaml") || name.ends_with(".yml") {
            return Some("all_config.yaml");
        }
        let json = contents.strip_prefix("\u{feff}".as_bytes()).unwrap_or(contents);
        let fields: Map<String, Value> = serde_json::from_slice(json).ok()?;
        let has_any = |keys: &[&str]| keys.iter().any(|&key| fields.contains_key(key));
        Some(match () {
            () if has_any(&["peft_type"]) => Self::ADAPTER_CONFIG,
            () if has_any(&["model_type", "architectures", "H_cycles", "vocab_size"]) => "config.json",
            () if fields.get("model").is_some_and(Value::is_object) => "tokenizer.json",
            () if fields.len() > 1 && fields.values().all(Value::is_u64) => "vocab.json",
            () => "notation.json",
        })
    }

    /// The contents of the file `name`, if it is in memory, as every metadata file is.
    pub fn get(&self, name: &str) -> Option<&[u8]> {
        match &self.0.iter().find(|file| file.0 == name)?.1 {
            FileContents::InMemory(bytes) => Some(bytes),
            FileContents::OnDemand { .. } => None,
        }
    }

    /// Reads every file that is not in memory.
    pub fn read_into_memory(mut self) -> io::Result<Self> {
        for (_, contents) in &mut self.0 {
            *contents = contents.read_all()?.into_owned().into();
        }
        Ok(self)
    }

    pub fn list_names(&self) -> Vec<&str> {
        self.0.iter().map(|(name, _)| name.as_str()).collect()
    }

    /// The files that decide the results: all but a `merges.txt` that is not part of the tokenizer.
    pub fn list_effective_files(&self) -> impl Iterator<Item = &(String, FileContents)> {
        let is_byte_level = |json| serde_json::from_slice::<TokenIds>(json).is_ok_and(|ids| ids.contains_key("Ġ"));
        let uses_merges = self.get("tokenizer.json").is_none() && self.get("vocab.json").is_some_and(is_byte_level);
        self.0.iter().filter(move |(name, _)| uses_merges || name != Self::MERGES)
    }

    /// What `sha256sum config.json model.safetensors vocab.json | sha256sum` prints.
    pub fn compute_sha256(&self) -> io::Result<String> {
        let mut files: Vec<_> = self.list_effective_files().collect();
        files.sort_by_key(|file| &file.0);
        let lines = files.iter().map(|(name, contents)| Ok(format!("{}  {name}\n", contents.compute_sha256()?)));
        Ok(sha256(lines.collect::<io::Result<String>>()?))
    }
}

#[test]
fn merges_are_hashed_only_as_part_of_the_tokenizer() {
    let changes_hash = |files: &[(&str, &str)]| {
        let mut files = ModelFiles(files.iter().map(|&(name, text)| (name.into(), text.into())).collect());
        let hash = files.compute_sha256().unwrap();
        files.0.push((ModelFiles::MERGES.into(), "Ġ 1".into()));
        files.compute_sha256().unwrap() != hash
    };
    assert!(changes_hash(&[("vocab.json", r#"{"Ġ": 0}"#)]));
    assert!(!changes_hash(&[("vocab.json", r#"{"Ġ": 0}"#), ("tokenizer.json", "{}")]));
    assert!(!changes_hash(&[("vocab.json", r#"{"<bos>": 0}"#)]));
}

#[test]
fn a_metadata_file_under_another_name_is_identified_by_its_contents() {
    for (contents, expected) in [
        (r#"{"notation": "uci"}"#, Some("notation.json")),
        (r#"{"model_type": "llama", "notation": "uci"}"#, Some("config.json")),
        (r#"{"H_cycles": 2, "num_heads": 4}"#, Some("config.json")),
        (r#"{"version": "1.0", "model": {}}"#, Some("tokenizer.json")),
        (r#"{"e2": 0, "e4": 1}"#, Some("vocab.json")),
        ("1. e4", None),
    ] {
        assert_eq!(ModelFiles::identify_metadata_file("mine.json", contents.as_bytes()), expected, "{contents}");
    }
}
