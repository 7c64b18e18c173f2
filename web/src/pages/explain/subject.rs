//! The model and the position that every view explains.

use std::rc::Rc;

use leptos::prelude::*;
use plyglass_eval::model::Sampling;
use plyglass_games::{Game, GameText};
use plyglass_interpret::LensStage;
use plyglass_site_state::drawing::{ArrowColor, Drawing};
use plyglass_site_state::inspection::format_answer;
use plyglass_worker::interpret_requests::{InterpretRequest, Interpretation};
use plyglass_worker::requests::Request;
use shakmaty::uci::UciMove;

use crate::components::fields::{SelectField, create_options};
use crate::error::AppError;
use crate::services::model::Model;

#[derive(Clone)]
pub struct Subject {
    pub model: Rc<Model>,
    pub game: Game,
    pub sampling: Sampling,
    /// A legal move to compare with the model's.
    pub target: Option<UciMove>,
    /// The model's likeliest legal move.
    pub choice: UciMove,
    pub lens: Rc<[LensStage]>,
}

pub type StoredSubject = StoredValue<Subject, LocalStorage>;

impl Subject {
    /// Returns `None` if there is no legal move.
    pub fn new(
        model: Rc<Model>,
        game: Game,
        sampling: Sampling,
        target: Option<UciMove>,
        lens: Vec<LensStage>,
    ) -> Option<Self> {
        let candidates = &lens.last()?.candidates;
        let choice = candidates.first()?.0;
        let target = target.filter(|target| candidates.iter().any(|(candidate, _)| candidate == target));
        Some(Self { model, game, sampling, target, choice, lens: lens.into() })
    }

    /// Every legal move with its probability, likeliest first.
    pub fn get_candidates(&self) -> &[(UciMove, f64)] {
        &self.lens[self.lens.len() - 1].candidates
    }

    pub fn format_move(&self, played: UciMove) -> String {
        format_answer(self.game.position(), Some(played))
    }

    pub fn to_game_text(&self) -> GameText {
        self.game.clone().into()
    }

    pub fn draw_move(&self, played: UciMove) -> Drawing {
        Drawing::from_move(
            played,
            if Some(played) == self.target { ArrowColor::Solution } else { ArrowColor::FirstModel },
        )
    }

    pub async fn send<R: Request<Message = InterpretRequest>>(&self, request: R) -> Result<R::Response, AppError> {
        self.model.send(Interpretation(request)).await
    }
}

/// Chooses one of the legal moves.
#[component]
pub fn MoveSelect(subject: StoredSubject, value: RwSignal<UciMove>) -> impl IntoView {
    let subject = subject.get_value();
    let options =
        create_options(subject.get_candidates().iter().map(|&(played, _)| (played, subject.format_move(played))));
    view! { <SelectField label="Move" value options /> }
}

/// What a view shows, and what it does not.
#[component]
pub fn ViewNote(shows: &'static str, limits: &'static str) -> impl IntoView {
    view! {
        <p class="quiet">{shows}</p>
        <p class="quiet">
            <b>"What it does not show: "</b>
            {limits}
        </p>
    }
}
