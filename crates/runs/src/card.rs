use plyglass_eval::matches::MatchSettings;
use plyglass_eval::model::{PromptError, Sampling, Shape, fit_prompt};
use plyglass_games::notation::{NotationChoice, NotationSpec, ReasoningMarkers};
use serde::{Deserialize, Serialize};

use crate::Compute;

/// What is known of a loaded model, for those who do not hold its weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelCard {
    pub sha256: String,
    pub parameters: usize,
    pub shape: Shape,
    /// The context that its notation needs to play whole games.
    #[serde(default)]
    pub min_context: usize,
    /// An HRM's `halt_max_steps`.
    pub segments: Option<usize>,
    pub notation: NotationSpec,
    /// Absent if the notation was stated or is the standard one.
    pub notation_choice: Option<NotationChoice>,
    /// What fills an HRM's slots.
    pub slot_token: Option<u32>,
    pub compute: Compute,
    /// How many tokens are worth a pass together.
    pub batch_tokens: usize,
}

impl ModelCard {
    /// While a GPU runs one batch's pass, the host samples from the other's logits.
    pub const GPU_BATCHES_IN_FLIGHT: usize = 2;

    pub fn needs_history(&self) -> bool {
        self.notation.needs_history()
    }

    /// Whether the prompt is a 64-token board, and the model has a pointer head.
    pub fn is_board(&self) -> bool {
        self.notation.notation.is_board()
    }

    /// Refuses a model whose context cannot hold the last two plies of a game and its answer.
    pub fn check_context(&self) -> Result<(), PromptError> {
        if self.shape.context < self.min_context {
            return Err(PromptError::ContextTooShort { context: self.shape.context, required: self.min_context });
        }
        Ok(())
    }

    /// Refuses a match that this model cannot play, for its context or for unknown tokens in an opening.
    ///
    /// `settings` must have passed [`MatchSettings::check`]. A build without text notations, such as the page, cannot
    /// encode the openings for a model that has one: there, the worker refuses each such prompt and its game fails.
    pub fn check_match(&self, settings: &MatchSettings) -> Result<(), PromptError> {
        self.check_context()?;
        let Ok(notation) = self.notation.build() else { return Ok(()) };
        for index in (0..settings.games).step_by(2) {
            let opening = settings.pairing(index).opening;
            fit_prompt(&*notation, &opening, self.shape.context, Sampling::default().new_tokens)?;
        }
        Ok(())
    }

    pub fn is_reasoning(&self) -> bool {
        self.notation.get_reasoning_markers().is_some()
    }

    /// About how many tokens a puzzle of a usual length adds to a pass.
    pub fn estimate_puzzle_tokens(&self) -> usize {
        match self.needs_history() {
            true => 240,
            false if self.is_board() => 64,
            false => 120,
        }
    }

    /// How many puzzles fill a pass. The samples of one puzzle fill a reasoning model's.
    pub fn get_batch_size(&self) -> usize {
        if self.is_reasoning() { 1 } else { (self.batch_tokens / self.estimate_puzzle_tokens()).max(1) }
    }

    /// How many puzzles keep the device busy, if it is given them together.
    pub fn get_request_size(&self) -> usize {
        let has_overlap = self.compute.device_kind.is_gpu() && !self.is_reasoning();
        self.get_batch_size() * if has_overlap { Self::GPU_BATCHES_IN_FLIGHT } else { 1 }
    }
}

/// Evidence that a checkpoint's notation was understood, from before any run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preview {
    /// The prompt after 1. e4 e5, each token with its id.
    pub tokens: Vec<(String, u32)>,
    /// The mean probability on legal moves, in the openings of known games.
    pub legal_mass: f64,
    /// Absent if the notation was stated or is the standard one.
    pub notation_choice: Option<NotationChoice>,
    /// Present if the model reasons. `legal_mass` is then that of answers without reasoning, and is not shown.
    pub reasoning: Option<ReasoningMarkers>,
}

impl Preview {
    pub fn prompt(&self) -> String {
        let tokens: Vec<_> = self.tokens.iter().map(|(name, id)| format!("{name:?} {id}")).collect();
        format!("Its prompt after 1. e4 e5: {}", tokens.join(", "))
    }

    pub fn is_suspect(&self) -> bool {
        self.reasoning.is_none() && self.legal_mass < 0.1
    }

    pub fn format_verdict(&self) -> String {
        if let Some(markers) = &self.reasoning {
            return format!("It reasons before it moves, and its move is read after {:?}.", markers.answer);
        }
        let warning = ", so it has learned little chess, or its notation or token ids are wrong";
        let percentage = self.legal_mass * 100.0;
        let warning = if self.is_suspect() { warning } else { "" };
        let choice = self.notation_choice.as_ref().map(|choice| format!(" {choice}")).unwrap_or_default();
        format!("In known games it puts {percentage:.1}% on legal moves{warning}.{choice}")
    }
}
