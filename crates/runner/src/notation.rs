//! What a checkpoint's files say about its notation.

use plyglass_eval::reasoning::ProtocolError;
use plyglass_games::notation::{
    NotationError, NotationKind, NotationSpec, ReasoningMarkers, ReasoningSetting, TokenIds,
};
use plyglass_models::LoadError;
use plyglass_models::architecture::ModelInfo;
use serde_json::{Value, from_str, from_value, json};

use crate::ModelLoadError;
use crate::converted_checkpoint::ConvertedCheckpoint;
use crate::protocol::Protocol;
use crate::special_tokens::SpecialTokens;

/// Which settings the files leave to detection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unstated {
    Nothing,
    /// The order of a three-token move's fields.
    Order,
    Notation,
}

pub struct NotationFiles {
    /// The fields of `notation.json`, without `ids`, `labels` and `tokenizer`.
    pub settings: NotationSpec,
    pub unstated: Unstated,
    /// From `notation.json`, or else `vocab.json`, or else `tokenizer.json`. Empty for a stated text notation's tokenizer.
    pub ids: TokenIds,
    pub tokenizer: Option<String>,
    pub labels: Vec<String>,
    pub special_tokens: SpecialTokens,
    pub protocol: Protocol,
    pub model_info: ModelInfo,
}

/// A `tokenizer.json` that splits text into the longest names in `ids`, or none if the names need merge rules.
fn build_longest_match_tokenizer(ids: &TokenIds) -> Option<String> {
    let needs_merges = ids.keys().any(|name| name.starts_with(['Ġ', '▁']) || name.starts_with("##"));
    (!ids.is_empty() && !needs_merges).then(|| {
        // The name is a key of no vocabulary, so encoding unknown text is an error.
        let model = json!({
            "type": "WordPiece", "vocab": ids, "unk_token": "", "continuing_subword_prefix": "",
            "max_input_chars_per_word": null,
        });
        let pre_tokenizer = (!ids.contains_key(" ")).then(|| json!({"type": "WhitespaceSplit"}));
        json!({"version": "1.0", "pre_tokenizer": pre_tokenizer, "model": model}).to_string()
    })
}

impl NotationFiles {
    /// The notation is stated by `notation` in `notation.json`, or else in `config.json`.
    pub fn read(files: &ConvertedCheckpoint, model_info: ModelInfo) -> Result<Self, ModelLoadError> {
        let mut config: Value = from_str(files.text("config.json").unwrap_or_default()).map_err(LoadError::Config)?;
        let mut settings: NotationSpec =
            from_str(files.text("notation.json").unwrap_or("{}")).map_err(NotationError::Syntax)?;
        // A file that does not parse is reported by the notation that uses it.
        let parse_file = |name| files.text(name).and_then(|json| from_str::<Value>(json).ok()).unwrap_or_default();
        let unstated = if parse_file("notation.json").get("notation").is_some() {
            let lacks_order = settings.notation == NotationKind::ThreeToken && settings.order.is_none();
            if lacks_order { Unstated::Order } else { Unstated::Nothing }
        } else if let Some(kind) = from_value(config["notation"].take()).map_err(LoadError::Config)? {
            settings.notation = kind;
            Unstated::Nothing
        } else {
            Unstated::Notation
        };
        if settings.labels.is_empty() {
            let get_label = |index: usize| match config["id2label"][index.to_string()].as_str() {
                Some(label) => label.into(),
                None => format!("LABEL_{index}"),
            };
            settings.labels = (0..model_info.label_count.unwrap_or(0)).map(get_label).collect();
        }
        let mut tokenizer_fields = parse_file("tokenizer.json");
        let special_tokens = SpecialTokens::collect(&settings.ids, &parse_file("vocab.json"), &tokenizer_fields);
        let protocol = Protocol::read(&settings, &special_tokens)?;
        let tokenizer = files.text("tokenizer.json").map(String::from).or(settings.tokenizer.take());
        let mut ids = std::mem::take(&mut settings.ids);
        let has_encoder = tokenizer.is_some() || settings.characters.is_some();
        if ids.is_empty() && !(settings.notation.is_text() && has_encoder) {
            let in_tokenizer = || from_value::<TokenIds>(tokenizer_fields.pointer_mut("/model/vocab")?.take()).ok();
            let listed = files.text("vocab.json").map(from_str).transpose().map_err(ModelLoadError::Vocabulary)?;
            ids = listed.or_else(in_tokenizer).unwrap_or_default();
        }
        let labels = std::mem::take(&mut settings.labels);
        settings.tokenizer = None;
        let mut files = Self { settings, unstated, ids, tokenizer, labels, special_tokens, protocol, model_info };
        // Detection measures direct answers, which a model that reasons does not give.
        if let Protocol::Reasoning(markers) = &files.protocol {
            files.settings = files.get_reasoning_settings(markers);
            if files.unstated == Unstated::Notation && files.settings.notation.is_text() {
                return Err(ModelLoadError::ReasoningWithoutNotation);
            }
            files.unstated = Unstated::Nothing;
        }
        Ok(files)
    }

    pub fn get_reasoning_settings(&self, markers: &ReasoningMarkers) -> NotationSpec {
        NotationSpec { reasoning: Some(ReasoningSetting::Markers(markers.clone())), ..self.get_standard_settings() }
    }

    /// Whether `ids` has LAN's pawn and castling tokens. A byte-level vocabulary, which has `Ġ`, can hold both by chance.
    pub fn has_lan_vocabulary(&self) -> bool {
        self.ids.contains_key("P") && self.ids.contains_key("O-O-O") && !self.ids.contains_key("Ġ")
    }

    /// The stated settings. Otherwise the standard ones: PGN for a tokenizer that lacks LAN's tokens, and else LAN.
    pub fn get_standard_settings(&self) -> NotationSpec {
        let has_encoder = self.tokenizer.is_some() || self.settings.characters.is_some();
        let is_text = has_encoder && !self.has_lan_vocabulary();
        let is_pgn = self.unstated == Unstated::Notation && is_text;
        NotationSpec {
            notation: if is_pgn { NotationKind::Pgn } else { self.settings.notation },
            ..self.settings.clone()
        }
    }

    /// Adds the checkpoint's vocabulary to `settings`, and checks the result against the model.
    pub fn create_spec(&self, settings: &NotationSpec) -> Result<NotationSpec, ModelLoadError> {
        let mut spec = NotationSpec { labels: self.labels.clone(), ..settings.clone() };
        if !spec.notation.is_text() {
            spec.ids = self.ids.clone();
            if spec.ids.is_empty() && spec.notation.standard_ids().len() == self.model_info.vocabulary {
                spec.ids = spec.notation.standard_ids();
            }
            // A tokenizer's added tokens are not part of its model's vocabulary.
            let markers = settings.get_reasoning_markers().into_iter().flat_map(ReasoningMarkers::iter);
            let added_names: Vec<_> = settings.names.values().chain(markers).collect();
            for token in self.special_tokens.0.iter().filter(|token| added_names.contains(&&token.name)) {
                spec.ids.entry(token.name.clone()).or_insert(token.id);
            }
        } else if spec.characters.is_none() {
            if !cfg!(feature = "formats") {
                return Err(ModelLoadError::NeedsFormats);
            }
            spec.tokenizer = self.tokenizer.clone().or_else(|| build_longest_match_tokenizer(&self.ids));
        }
        check_spec(&spec, self.model_info)?;
        Ok(spec)
    }
}

/// Refuses a notation that does not match the model's input and output layers.
fn check_spec(spec: &NotationSpec, model_info: ModelInfo) -> Result<(), ModelLoadError> {
    let notation = spec.notation;
    let model_size = model_info.vocabulary;
    if model_info.pointer.map(|pointer| (pointer.side, pointer.variants)) != notation.is_board().then_some((8, 3)) {
        return Err(ModelLoadError::Pointer { notation, actual: model_info.pointer });
    }
    if model_info.token_digits != notation.token_digits() {
        let expected = notation.token_digits();
        return Err(ModelLoadError::TokenDigits { notation, expected, actual: model_info.token_digits });
    }
    let label_count = model_info.label_count.unwrap_or(0);
    if spec.labels.len() != label_count {
        return Err(ModelLoadError::LabelCount { expected: label_count, actual: spec.labels.len() });
    }
    if notation.is_text() && model_info.segments.is_some() {
        return Err(ModelLoadError::TextWithSlots);
    }
    if spec.get_reasoning_markers().is_some() && model_info.segments.is_some() {
        return Err(ProtocolError::NotGenerative.into());
    }
    if spec.ids.is_empty() && !notation.is_text() {
        return Err(ModelLoadError::MissingVocabulary { model_size });
    }
    let character_count = spec.characters.as_ref().map(|table| table.chars().count());
    match spec.ids.values().map(|&id| id as usize + 1).chain(character_count).max() {
        Some(id_count) if id_count > model_size => Err(ModelLoadError::VocabularySize { id_count, model_size }),
        _ => Ok(()),
    }
}
