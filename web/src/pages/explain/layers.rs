//! The logit lens on one position.

use leptos::prelude::*;
use plyglass_eval::statistics::percent;
use plyglass_report::lens::{create_move_chart, format_stage};
use plyglass_site_state::drawing::{ArrowColor, Drawing};
use plyglass_site_state::explain::lens::{find_probability, list_tracked_moves};
use shakmaty::Position;

use super::diagram::{Diagram, StepSlider};
use super::lens_accuracy::LensAccuracy;
use super::subject::{StoredSubject, ViewNote};
use crate::components::figures::{ChartFigure, PropertyList};

#[component]
pub fn LayersView(subject: StoredSubject) -> impl IntoView {
    let current = subject.get_value();
    let tracked = list_tracked_moves(&current.lens, current.target);
    let create_line = |&played| {
        let probabilities = current.lens.iter().map(|stage| find_probability(&stage.candidates, played));
        (current.format_move(played), probabilities.collect())
    };
    let chart = Signal::stored(Some(create_move_chart(tracked.iter().map(create_line).collect())));
    let conditions = vec![
        ("Model".to_owned(), current.model.artifact.name.clone()),
        ("Position".to_owned(), plyglass_games::fen(current.game.position())),
    ];
    let count = current.lens.len();
    let index = RwSignal::new(count - 1);
    let stage = Memo::new(move |_| subject.read_value().lens[index.get()].clone());
    let name = Signal::derive(move || format!("{} of {count}: {}", index.get() + 1, format_stage(stage.read().kind)));
    // Early stages put little on legal moves, so the arrows show each move's share of that.
    let legal_mass = move || stage.read().candidates.iter().map(|(_, probability)| probability).sum::<f64>();
    let drawing = Signal::derive(move || {
        let mut shares = stage.get().candidates;
        shares.truncate(5);
        shares.iter_mut().for_each(|(_, probability)| *probability /= legal_mass());
        let mut drawing = Drawing::from_candidates(&shares, ArrowColor::FirstModel);
        for arrow in drawing.arrows.iter_mut().filter(|arrow| Some(arrow.uci) == subject.read_value().target) {
            arrow.color = ArrowColor::Solution;
        }
        drawing
    });
    let properties = Signal::derive(move || {
        let describe = |&played| {
            (subject.read_value().format_move(played), percent(find_probability(&stage.read().candidates, played)))
        };
        tracked.iter().map(describe).chain([("All legal moves".into(), percent(legal_mass()))]).collect::<Vec<_>>()
    });
    let position = current.game.position();
    view! {
        <div class="stage">
            <Diagram
                label="The likeliest moves at this layer"
                board=position.board().clone()
                orientation=position.turn()
                drawing
            />
            <StepSlider count index name />
        </div>
        <div class="side card stack">
            <ChartFigure chart conditions />
            <PropertyList properties />
            <ViewNote
                shows="The logit lens: what the model would play if it stopped after each layer, or each L and H step of an HRM. Arrows show shares among the legal moves."
                limits="Only the last state was trained to be read this way, so an early layer may know more than appears here."
            />
        </div>
        <LensAccuracy subject />
    }
}
