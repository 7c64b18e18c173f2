//! The library's index: which names refer to which stored files.

use plyglass_runs::ArtifactRef;
use plyglass_runs::bundled::{self, Bundled};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ArtifactKind {
    Model,
    Puzzles,
    /// Go problems.
    Problems,
    Games,
}

impl ArtifactKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Model => "Model",
            Self::Puzzles => "Puzzles",
            Self::Problems => "Go problems",
            Self::Games => "Games",
        }
    }

    pub fn list_bundled(self) -> &'static [Bundled] {
        match self {
            Self::Model => bundled::MODELS,
            Self::Puzzles => bundled::PUZZLES,
            Self::Problems => &[bundled::GO_PROBLEMS],
            Self::Games => bundled::GAMES,
        }
    }

    pub fn get_default(self) -> ArtifactRef {
        ArtifactRef::bundled(self.list_bundled()[0].name)
    }
}

/// What identifies `artifact` in routes and preferences: its name if it is bundled, and otherwise its hash.
pub fn get_artifact_key(artifact: &ArtifactRef) -> &str {
    if artifact.bundled { &artifact.name } else { &artifact.sha256 }
}

/// One name for stored files. Identical checkpoints in two series are two items with one hash.
#[derive(Clone, Debug, PartialEq)]
pub struct LibraryItem {
    pub kind: ArtifactKind,
    pub artifact: ArtifactRef,
    pub byte_count: f64,
}

impl LibraryItem {
    /// The owner in a Hub address such as `owner/name@commit`.
    fn get_hub_owner(&self) -> Option<&str> {
        Some(self.artifact.address.as_ref().filter(|address| !address.contains("://"))?.split_once('/')?.0)
    }

    /// This item's name, after its Hub owner if another owner's series in `items` has the same name.
    fn qualify_name(&self, items: &[Self]) -> String {
        let namesakes = items.iter().filter(|item| item.artifact.get_series() == self.artifact.get_series());
        match self.get_hub_owner() {
            Some(owner) if namesakes.filter_map(Self::get_hub_owner).any(|other| other != owner) => {
                format!("{} ({owner}){}", self.artifact.get_series(), self.get_step_suffix())
            }
            _ => self.artifact.name.clone(),
        }
    }

    /// What follows the series in this item's name, such as `/step_1`.
    fn get_step_suffix(&self) -> &str {
        self.artifact.name.strip_prefix(self.artifact.get_series()).unwrap_or_default()
    }

    /// This item's name, with a number after it or after its series if other files in `items` already have it.
    pub fn choose_unique_name(&self, items: &[Self]) -> String {
        let name = &self.qualify_name(items);
        let is_available = |candidate: &String| {
            let mut namesakes = items.iter().filter(|item| item.kind == self.kind && item.artifact.name == *candidate);
            namesakes.clone().next().is_none() || namesakes.any(|item| item.artifact.sha256 == self.artifact.sha256)
        };
        let numbered = (2..).map(|number| match name.split_once('/') {
            Some((series, step)) => format!("{series} ({number})/{step}"),
            None => format!("{name} ({number})"),
        });
        [name.clone()].into_iter().chain(numbered).find(is_available).expect("the range of numbers is unbounded")
    }
}

/// What the database stores beside the files that have one hash.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileSetMetadata {
    pub kind: ArtifactKind,
    #[serde(rename = "subject")]
    pub artifact: ArtifactRef,
    #[serde(rename = "bytes")]
    byte_count: f64,
    /// The kind and the name of each further item with these files.
    #[serde(default)]
    aliases: Vec<(ArtifactKind, String)>,
    /// The pinned addresses that served these files. Unlike `artifact.address`, the user cannot edit them.
    #[serde(default)]
    pub sources: Vec<String>,
}

impl FileSetMetadata {
    pub fn list_items(&self) -> Vec<LibraryItem> {
        let names = [(self.kind, self.artifact.name.clone())].into_iter().chain(self.aliases.clone());
        let create_item = |(kind, name)| LibraryItem {
            kind,
            artifact: ArtifactRef { name, ..self.artifact.clone() },
            byte_count: self.byte_count,
        };
        names.map(create_item).collect()
    }

    /// The item that represents `added`, which has the same files. A checkpoint of a series keeps its own name.
    pub fn find_item(&self, added: &LibraryItem) -> Option<LibraryItem> {
        let is_in_series = added.kind == ArtifactKind::Model && added.artifact.get_series() != added.artifact.name;
        let candidates: Vec<_> = self.list_items().into_iter().filter(|item| item.kind == added.kind).collect();
        let same_name = candidates.iter().find(|item| item.artifact.name == added.artifact.name);
        same_name.or(candidates.first().filter(|_| !is_in_series)).cloned()
    }

    /// Adds `added` and `source` to `existing`, whose names and address are kept.
    pub fn merge(existing: Option<Self>, added: &LibraryItem, source: Option<&String>) -> Self {
        let LibraryItem { kind, artifact, byte_count } = added.clone();
        let mut merged =
            existing.unwrap_or(Self { kind, artifact, byte_count, aliases: Vec::new(), sources: Vec::new() });
        if merged.find_item(added).is_none() {
            merged.aliases.push((kind, added.artifact.name.clone()));
        }
        if merged.artifact.address.is_none() {
            merged.artifact.address.clone_from(&added.artifact.address);
        }
        if let Some(source) = source
            && !merged.sources.contains(source)
        {
            merged.sources.push(source.clone());
        }
        merged
    }

    /// Returns `None` if `removed` was the only item.
    pub fn remove_item(self, removed: &LibraryItem) -> Option<Self> {
        let names = self.list_items().into_iter().map(|item| (item.kind, item.artifact.name));
        let mut names = names.filter(|(kind, name)| *kind != removed.kind || *name != removed.artifact.name);
        let (kind, name) = names.next()?;
        Some(Self { kind, artifact: ArtifactRef { name, ..self.artifact }, aliases: names.collect(), ..self })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_item(name: &str, sha256: &str) -> LibraryItem {
        let artifact = ArtifactRef { name: name.into(), sha256: sha256.into(), ..ArtifactRef::default() };
        LibraryItem { kind: ArtifactKind::Model, artifact, byte_count: 1.0 }
    }

    #[test]
    fn only_other_files_get_a_numbered_name() {
        let items = [create_item("run/step_1", "a"), create_item("model", "b"), create_item("model (2)", "c")];
        let added = [("run/step_1", "a"), ("run/step_1", "d"), ("model", "c"), ("model", "d")];
        let names = added.map(|(name, sha256)| create_item(name, sha256).choose_unique_name(&items));
        assert_eq!(names, ["run/step_1", "run (2)/step_1", "model (2)", "model (3)"]);
    }

    #[test]
    fn two_owners_of_one_name_get_two_series() {
        let create_download = |name, owner: &str| {
            let mut item = create_item(name, &format!("{owner}{name}"));
            item.artifact.address = Some(format!("{owner}/chess@0a"));
            item
        };
        let items = [create_download("chess/step_1", "alice")];
        let added = [("chess/step_2", "alice"), ("chess/step_2", "bob"), ("chess", "bob")];
        let names = added.map(|(name, owner)| create_download(name, owner).choose_unique_name(&items));
        assert_eq!(names, ["chess/step_2", "chess (bob)/step_2", "chess (bob)"]);
    }

    #[test]
    fn files_are_deleted_with_their_last_name() {
        let [first, second, loose] = ["a/step_1", "b/step_1", "my model"].map(|name| create_item(name, "hash"));
        let merge = |existing, item| Some(FileSetMetadata::merge(existing, item, None));
        let metadata = [&first, &second, &loose].into_iter().fold(None, merge).unwrap();
        assert_eq!(metadata.list_items(), [first.clone(), second.clone()]);
        assert_eq!(metadata.find_item(&loose).as_ref(), Some(&first));
        let metadata = metadata.remove_item(&first).unwrap();
        assert_eq!(metadata.artifact, second.artifact);
        assert!(metadata.remove_item(&second).is_none());
    }

    #[test]
    fn version_1_metadata_is_readable() {
        let stored = r#"{"kind": "model", "subject": {"name": "m", "sha256": "a", "bundled": false}, "bytes": 1}"#;
        assert_eq!(serde_json::from_str::<FileSetMetadata>(stored).unwrap().list_items(), [create_item("m", "a")]);
    }
}
