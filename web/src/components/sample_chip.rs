//! One sampled answer.

use leptos::prelude::*;
use plyglass_site_state::inspection::MoveVerdict;

use super::css::ColorClass;

const SAMPLE_DELAY_MILLISECONDS: usize = 35;
/// Later samples appear together.
const MAX_DELAYED_SAMPLES: usize = 16;

/// A list item whose colour and mark show `verdict`.
#[component]
pub fn SampleChip(
    text: String,
    verdict: MoveVerdict,
    /// Delays its appearance.
    #[prop(optional)]
    sample_index: usize,
) -> impl IntoView {
    let delay = sample_index.min(MAX_DELAYED_SAMPLES) * SAMPLE_DELAY_MILLISECONDS;
    view! {
        <li class=verdict.get_color_class() title=verdict.label() style:animation-delay=format!("{delay}ms")>
            {text}
            <span class="unseen">{format!(", {}", verdict.label())}</span>
        </li>
    }
}
