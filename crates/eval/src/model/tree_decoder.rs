//! One view of causal and bidirectional models: cursors in an answer, each with a distribution over the next token.
//!
//! Callers request logits at cursors, and [`TreeDecoder::compute`] gets them all in one pass. A causal model runs each
//! prompt once, and each distinct continuation once.

use std::collections::HashMap;
use std::sync::Arc;

use plyglass_games::Game;
use plyglass_games::notation::{Head, Notation, Token};

use super::{Distribution, ModelError, Predictor, Prompt, PromptError, Sampling, Shape, TokenParent, fit_prompt};

/// A position in an answer: a node of a causal model's tree, or a bidirectional model's slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cursor(u32);

pub struct TreeDecoder<P> {
    predictor: P,
    pub notation: Arc<dyn Notation>,
    sampling: Sampling,
    distributions: HashMap<Cursor, Distribution>,
    /// How many tokens or inputs the predictor has been given.
    computed: usize,
    tokens: Vec<Token>,
    parents: Vec<TokenParent>,
    children: HashMap<(Cursor, Token), Cursor>,
    pending_nodes: Vec<Cursor>,
    inputs: Vec<Vec<Token>>,
}

impl<P: Predictor> TreeDecoder<P> {
    pub fn new(predictor: P, notation: Arc<dyn Notation>, sampling: Sampling) -> Self {
        Self {
            predictor,
            notation,
            sampling,
            distributions: HashMap::new(),
            computed: 0,
            tokens: Vec::new(),
            parents: Vec::new(),
            children: HashMap::new(),
            pending_nodes: Vec::new(),
            inputs: Vec::new(),
        }
    }

    pub fn get_shape(&self) -> Shape {
        self.predictor.shape()
    }

    pub fn is_causal(&self) -> bool {
        self.predictor.shape().causal
    }

    /// The most tokens in an answer.
    pub fn answer_length(&self) -> usize {
        self.notation.limit_answer_length(self.sampling.new_tokens)
    }

    /// The prompt for `game`, within this model's context.
    pub fn fit_prompt(&self, game: &Game) -> Result<Prompt, PromptError> {
        fit_prompt(&*self.notation, game, self.predictor.shape().context, self.sampling.new_tokens)
    }

    /// Clears every prompt, and replaces the sampling settings.
    pub fn reset(&mut self, sampling: Sampling) {
        self.sampling = sampling;
        self.rewind(0);
    }

    fn rewind(&mut self, tokens: usize) {
        self.predictor.truncate(tokens);
        self.computed = tokens;
        self.tokens.truncate(tokens);
        self.parents.truncate(tokens);
        self.distributions.clear();
        self.children.clear();
        self.pending_nodes.clear();
        self.inputs.clear();
    }

    /// The first cursor in the answer to `prompt`, beside those already open.
    pub fn open(&mut self, prompt: &[Token]) -> Cursor {
        if self.is_causal() {
            return self.push_prompt(prompt, 0);
        }
        let slots = self.notation.get_slot_token().map_or(Vec::new(), |token| vec![token; self.sampling.new_tokens]);
        self.inputs.push([prompt, &slots].concat());
        Cursor(((self.inputs.len() - 1) * self.answer_length()) as u32)
    }

    /// As [`open`](Self::open), but closes the others. A causal model reuses its first prompt's KV cache.
    pub fn reopen(&mut self, prompt: &[Token]) -> Cursor {
        let cached = self.tokens[..self.computed.min(self.tokens.len())].iter().zip(&self.parents).enumerate();
        let first_prompt = cached.take_while(|&(index, (_, &parent))| index == 0 || parent == TokenParent::InPrompt);
        let shared =
            first_prompt.zip(&prompt[..prompt.len() - 1]).take_while(|((_, (old, _)), new)| old == new).count();
        let shared = if self.predictor.shape().extends_prompts { shared } else { 0 };
        self.rewind(shared);
        if self.is_causal() { self.push_prompt(prompt, shared) } else { self.open(prompt) }
    }

    /// As [`open`](Self::open), for a prompt that may continue an `earlier` one, whose answer begins at `cursor`.
    pub fn open_after(&mut self, earlier: &[Token], cursor: Cursor, prompt: &[Token]) -> Cursor {
        match prompt.strip_prefix(earlier).filter(|_| self.predictor.shape().extends_prompts) {
            Some(rest) => rest.iter().fold(cursor, |cursor, &token| self.step(cursor, token)),
            None => self.open(prompt),
        }
    }

    /// Appends `tokens` to the prompt that was opened last, and returns the first cursor in the longer prompt's answer.
    ///
    /// The earlier cursors stay valid, and an answer that follows `tokens` reuses their nodes. The model must extend
    /// prompts, and no [`step`](Self::step) may have been taken since that prompt was opened.
    pub fn extend_prompt(&mut self, tokens: &[Token]) -> Cursor {
        for &token in tokens {
            let index = self.tokens.len() as u32;
            self.children.insert((Cursor(index - 1), token), Cursor(index));
            self.tokens.push(token);
            self.parents.push(TokenParent::InPrompt);
        }
        Cursor(self.tokens.len() as u32 - 1)
    }

    fn push_prompt(&mut self, prompt: &[Token], cached_count: usize) -> Cursor {
        self.tokens.extend(&prompt[cached_count..]);
        self.parents.extend(
            (cached_count..prompt.len())
                .map(|index| if index == 0 { TokenParent::PromptStart } else { TokenParent::InPrompt }),
        );
        Cursor(self.tokens.len() as u32 - 1)
    }

    /// The cursor that follows `token` at `cursor`.
    pub fn step(&mut self, cursor: Cursor, token: Token) -> Cursor {
        if !self.is_causal() {
            return Cursor(cursor.0 + 1);
        }
        *self.children.entry((cursor, token)).or_insert_with(|| {
            self.tokens.push(token);
            self.parents.push(TokenParent::After(cursor.0));
            Cursor(self.tokens.len() as u32 - 1)
        })
    }

    /// Asks the next [`compute`](Self::compute) for the distribution at a cursor made since the last one.
    pub fn request_logits(&mut self, cursor: Cursor) {
        if cursor.0 as usize >= self.computed && self.is_causal() {
            self.pending_nodes.push(cursor);
        }
    }

    pub fn distribution(&self, cursor: Cursor) -> Option<&Distribution> {
        self.distributions.get(&cursor)
    }

    pub async fn compute(&mut self) -> Result<(), ModelError> {
        let first = self.computed;
        let (cursors, logits) = if !self.pending_nodes.is_empty() {
            let mut cursors = std::mem::take(&mut self.pending_nodes);
            cursors.sort_unstable();
            cursors.dedup();
            let logit_indices: Vec<u32> = cursors.iter().map(|cursor| cursor.0 - first as u32).collect();
            let logits =
                self.predictor.forward_causal(&self.tokens[first..], &self.parents[first..], &logit_indices).await?;
            self.computed = self.tokens.len();
            (cursors, logits)
        } else if first < self.inputs.len() {
            let slots = self.answer_length();
            let logits =
                self.predictor.forward_bidirectional(&self.inputs[first..], slots, self.sampling.segments).await?;
            self.computed = self.inputs.len();
            ((first * slots..self.computed * slots).map(|slot| Cursor(slot as u32)).collect(), logits)
        } else {
            return Ok(());
        };
        for (cursor, logits) in cursors.into_iter().zip(logits) {
            let distribution = match Distribution::new(&logits, &self.sampling) {
                Ok(distribution) => distribution,
                Err(error) => {
                    // A NaN in the KV cache would reach the next prompt that reuses it.
                    self.rewind(0);
                    return Err(error);
                }
            };
            let is_board = self.notation.get_head() == Head::Pointer;
            self.distributions.insert(cursor, if is_board { distribution.with_block_sampling() } else { distribution });
        }
        Ok(())
    }
}
