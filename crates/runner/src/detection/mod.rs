//! Detecting the notation of a checkpoint that states none, by its probability on legal moves in known games.
//!
//! The vocabulary prunes the candidates first. The rest run on the CPU in f32, so the outcome depends on neither the
//! device nor the precision that the model is loaded with.

mod id_candidates;
#[cfg(feature = "formats")]
mod prefixes;
mod probe;
mod reasoning;
mod rook;
mod selection;
#[cfg(feature = "formats")]
mod text_candidates;

use std::sync::Arc;

use id_candidates::list_id_candidates;
use plyglass_games::notation::{Notation, NotationChoice, NotationKind, NotationSpec};
use probe::{Candidate, Probe};
use reasoning::{MAX_UNUSED_PROBABILITY, MIN_USED_PROBABILITY, measure_marker_probability};
use rook::{create_rook_settings, generates_rook_format};
use selection::{Family, Finalist, MIN_LEGAL_MASS, screen_families, select_finalist};

use crate::ModelLoadError;
use crate::notation::{NotationFiles, Unstated};
use crate::predictor::Weights;
use crate::protocol::Protocol;

/// No notation can be clearly better than one with half of the mass. The margin covers quantization.
const CONCLUSIVE_MASS: f64 = 0.7;
/// A model answers at once if its legal mass is this many times its probability on reasoning tokens.
const DIRECT_ANSWER_RATIO: f64 = 10.0;
/// A larger vocabulary that has the three-token notation's names was made for another notation.
const MAX_THREE_TOKEN_VOCABULARY: usize = 96;

pub struct ResolvedNotation {
    pub spec: NotationSpec,
    pub notation: Arc<dyn Notation>,
    /// Absent if the notation was stated or is the standard one.
    pub choice: Option<NotationChoice>,
}

pub struct Detector {
    files: NotationFiles,
    /// The stated notation, or else the standard one, if it can be built. A tokenizer is left to detection.
    standard: Option<ResolvedNotation>,
}

fn build_standard_notation(files: &NotationFiles) -> Result<ResolvedNotation, ModelLoadError> {
    let spec = files.create_spec(&files.get_standard_settings())?;
    Ok(ResolvedNotation { notation: spec.build()?, spec, choice: None })
}

impl Detector {
    /// Reports what needs no weights: an invalid stated notation, and a build that lacks tokenizers.
    pub fn new(files: NotationFiles) -> Result<Self, ModelLoadError> {
        let standard = match files.unstated {
            Unstated::Nothing | Unstated::Order => Some(build_standard_notation(&files)?),
            Unstated::Notation if files.get_standard_settings().notation.is_text() => None,
            Unstated::Notation => build_standard_notation(&files).ok(),
        };
        if standard.is_none() && !cfg!(feature = "formats") {
            return Err(ModelLoadError::NeedsFormats);
        }
        Ok(Self { files, standard })
    }

    /// Whether the candidates include text notations.
    fn tries_text(&self) -> bool {
        let is_possible = self.files.unstated == Unstated::Notation && self.files.model_info.segments.is_none();
        is_possible && (self.standard.is_none() || self.files.tokenizer.is_some())
    }

    fn list_id_families(&self) -> Vec<Family> {
        let files = &self.files;
        let kinds: &[_] = match files.unstated {
            Unstated::Nothing => &[],
            Unstated::Order => &[NotationKind::ThreeToken],
            Unstated::Notation if files.has_lan_vocabulary() => &[NotationKind::Lan],
            Unstated::Notation if files.ids.len() > MAX_THREE_TOKEN_VOCABULARY => &[],
            Unstated::Notation => &[NotationKind::Lan, NotationKind::ThreeToken],
        };
        // Without a vocabulary, the standard ids of the three-token notation are only a guess.
        let has_default = self.standard.is_some() || !files.ids.is_empty();
        let candidates = kinds.iter().flat_map(|&kind| list_id_candidates(files, kind)).enumerate();
        candidates
            .map(|(index, candidate)| Family { variants: vec![candidate], is_default: has_default && index == 0 })
            .collect()
    }

    /// Returns the standard notation with the benchmark's markers, if the model has them and uses them.
    async fn detect_reasoning(&self, weights: &Weights) -> Result<Option<ResolvedNotation>, ModelLoadError> {
        let Protocol::MaybeReasoning(markers) = &self.files.protocol else { return Ok(None) };
        let unclear = || ModelLoadError::ReasoningToken(markers.iter().next().cloned().unwrap_or_default());
        let settings = self.files.get_reasoning_settings(markers);
        if settings.notation != NotationKind::Lan || self.files.model_info.segments.is_some() {
            return Err(unclear());
        }
        let spec = self.files.create_spec(&settings)?;
        let notation = spec.build()?;
        match measure_marker_probability(weights, &notation, markers).await? {
            MIN_USED_PROBABILITY.. => Ok(Some(ResolvedNotation { spec, notation, choice: None })),
            ..MAX_UNUSED_PROBABILITY => Ok(None),
            _ => Err(unclear()),
        }
    }

    async fn detect_rook_format(&self, probe: &mut Probe) -> Result<Option<ResolvedNotation>, ModelLoadError> {
        let files = &self.files;
        if !self.tries_text() || files.settings != NotationSpec::default() || !files.labels.is_empty() {
            return Ok(None);
        }
        let Ok(spec) = files.create_spec(&create_rook_settings()) else { return Ok(None) };
        let Ok(notation) = spec.build() else { return Ok(None) };
        let has_format = generates_rook_format(probe, &*notation).await?;
        Ok(has_format.then_some(ResolvedNotation { spec, notation, choice: None }))
    }

    /// Whether [`confirm_standard`](Self::confirm_standard) is worth loading weights for.
    pub fn may_confirm_standard(&self) -> bool {
        self.standard.is_some() || matches!(self.files.protocol, Protocol::MaybeReasoning(_))
    }

    /// Returns the standard notation if [`detect`](Self::detect) is certain to, as `weights` in any precision show.
    pub async fn confirm_standard(&mut self, weights: &Weights) -> Result<Option<ResolvedNotation>, ModelLoadError> {
        if let Some(reasoning) = self.detect_reasoning(weights).await? {
            return Ok(Some(reasoning));
        }
        if self.standard.is_none() || !self.files.protocol.list_unused_tokens().is_empty() {
            return Ok(None);
        }
        let families = self.list_id_families();
        let candidates: Vec<_> = families.iter().flat_map(|family| &family.variants).collect();
        if let Some((&standard, others)) = candidates.split_first() {
            let mut probe = Probe::new(weights, &self.files);
            let mass = probe.screen(&[standard], 0.0).await?[0];
            if mass < CONCLUSIVE_MASS {
                let limit = mass.max(MIN_LEGAL_MASS / 2.0);
                if self.tries_text() || probe.screen(others, 0.0).await?.into_iter().any(|other| other > limit) {
                    return Ok(None);
                }
            }
        }
        Ok(self.standard.take())
    }

    /// The best candidates on the screening games. Empty if the vocabulary can encode none.
    async fn list_finalists(&self, probe: &mut Probe) -> Result<Vec<Finalist>, ModelLoadError> {
        let mut families = self.list_id_families();
        if self.tries_text() {
            return cfg_select! {
                feature = "formats" => text_candidates::screen_with_text(probe, &self.files, families).await,
                _ => Err(ModelLoadError::NeedsFormats),
            };
        }
        if let (Unstated::Nothing, Some(stated)) = (self.files.unstated, &self.standard) {
            let candidate = Candidate { settings: self.files.settings.clone(), notation: stated.notation.clone() };
            families.push(Family { variants: vec![candidate], is_default: true });
        }
        Ok(screen_families(probe, &self.files, &families).await?)
    }

    /// Chooses the notation. `weights` must be on the CPU, in f32.
    pub async fn detect(self, weights: &Weights) -> Result<ResolvedNotation, ModelLoadError> {
        let mut probe = Probe::new(weights, &self.files);
        if let Some(rook) = self.detect_rook_format(&mut probe).await? {
            return Ok(rook);
        }
        let finalists = self.list_finalists(&mut probe).await?;
        if let [only] = &finalists[..]
            && only.is_default
            && only.candidate.settings == self.files.get_standard_settings()
            && self.files.protocol.list_unused_tokens().is_empty()
        {
            let spec = self.files.create_spec(&only.candidate.settings)?;
            return Ok(ResolvedNotation { spec, notation: only.candidate.notation.clone(), choice: None });
        }
        let selection = match finalists.is_empty() {
            true => None,
            false => Some(select_finalist(&mut probe, finalists).await),
        };
        if let Some(token) = self.files.protocol.list_unused_tokens().first() {
            let min_legal_mass = probe.max_reasoning_probability * DIRECT_ANSWER_RATIO;
            let may_answer_directly = match &selection {
                Some(Ok((chosen, _))) => chosen.legal_mass >= min_legal_mass && chosen.is_learned(&mut probe).await?,
                Some(Err(_)) => min_legal_mass < MIN_LEGAL_MASS,
                None => false,
            };
            if !may_answer_directly {
                return Err(ModelLoadError::ReasoningToken(token.name.clone()));
            }
        }
        let is_lan_or_unknown = self.files.has_lan_vocabulary() || self.files.ids.is_empty();
        let (chosen, choice) = match selection {
            None => return build_standard_notation(&self.files),
            // That LAN lacks a token, or that there is no vocabulary, says more than a list of failed guesses.
            Some(Err(error @ ModelLoadError::NoNotation(_))) if is_lan_or_unknown => {
                return Err(build_standard_notation(&self.files).err().unwrap_or(error));
            }
            Some(selection) => selection?,
        };
        let Candidate { settings, notation } = chosen.candidate;
        if self.files.unstated == Unstated::Order && chosen.is_default {
            return build_standard_notation(&self.files);
        }
        let choice = (settings != self.files.get_standard_settings()).then_some(choice);
        Ok(ResolvedNotation { spec: self.files.create_spec(&settings)?, notation, choice })
    }
}
