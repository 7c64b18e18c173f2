use plyglass_eval::model::ModelError;
use plyglass_eval::reasoning::ProtocolError;
use plyglass_games::notation::{NotationError, NotationKind, ScoredNotation};
use plyglass_models::LoadError;
use plyglass_models::architecture::Pointer;
use thiserror::Error;

#[derive(Debug, Error)]
pub enum ModelLoadError {
    #[error(transparent)]
    Checkpoint(#[from] LoadError),
    #[error(transparent)]
    Notation(#[from] NotationError),
    #[error("this build cannot read PyTorch files, YAML or tokenizers")]
    NeedsFormats,
    #[error("vocab.json is not a map from tokens to ids ({0}): use the vocabulary that the model was trained with")]
    Vocabulary(serde_json::Error),
    #[error(
        "the model's {model_size} tokens are not the standard ones: add its vocab.json or tokenizer.json, or a \
         notation.json"
    )]
    MissingVocabulary { model_size: usize },
    #[error(
        "its vocabulary has {id_count} ids, but config.json has {model_size} tokens: use the files that were saved together"
    )]
    VocabularySize { id_count: usize, model_size: usize },
    #[error(
        "config.json: a board notation requires pointer.side=8 and pointer.variants=3, and other notations require no \
         pointer; found {} for the notation {notation:?}",
        actual.map_or("no pointer".into(), |pointer| format!("{pointer:?}"))
    )]
    Pointer { notation: NotationKind, actual: Option<Pointer> },
    #[error("config.json: the notation {notation:?} requires token_digits={expected:?}; found {actual:?}")]
    TokenDigits { notation: NotationKind, expected: Option<u32>, actual: Option<u32> },
    #[error("an HRM with slots needs the notation lan or three-token")]
    TextWithSlots,
    #[error("labels: expected {expected}, one for each output of the model's classifier head; found {actual}")]
    LabelCount { expected: usize, actual: usize },
    #[error(
        "no known notation puts this model's probability on legal moves. Add a notation.json with the one that it was \
         trained on, or give it with --with. The best candidates:{}",
        format_candidates(.0)
    )]
    NoNotation(Vec<ScoredNotation>),
    #[error(
        "several notations put this model's probability on legal moves. Add a notation.json with the one that it was \
         trained on, or give it with --with. The best candidates:{}",
        format_candidates(.0)
    )]
    AmbiguousNotation(Vec<ScoredNotation>),
    #[error(
        "its vocabulary has the token {0}, and its probabilities do not show whether it reasons before it moves. Give \
         it a notation.json with \"reasoning\": true, or with \"reasoning\": false if it answers at once"
    )]
    ReasoningToken(String),
    #[error(
        "notation.json has \"reasoning\": true, but the vocabulary has no pair of reasoning tags. Name the text that \
         precedes the move, as in \"reasoning\": {{\"answer\": \"B:\"}}"
    )]
    NoReasoningMarkers,
    #[error(
        "notation.json: the notation of a model that reasons cannot be detected. Add \"notation\" and any \"template\", \
         as in {{\"notation\": \"uci\", \"template\": \"FEN: {{fen}}\", \"reasoning\": true}}"
    )]
    ReasoningWithoutNotation,
    #[error(transparent)]
    Reasoning(#[from] ProtocolError),
    #[error("merges.txt, line {0}: expected two tokens separated by a space")]
    Merges(usize),
    #[error(transparent)]
    Run(#[from] ModelError),
    #[error("this GPU's results differ from the CPU's, so its driver cannot be trusted")]
    WrongOnGpu,
}

fn format_candidates(candidates: &[ScoredNotation]) -> String {
    candidates.iter().map(|candidate| format!("\n  {candidate}")).collect()
}

impl ModelLoadError {
    /// Whether a load that failed on a GPU with this error could succeed on the CPU.
    pub fn is_device_error(&self) -> bool {
        matches!(self, Self::WrongOnGpu | Self::Run(_))
    }
}
