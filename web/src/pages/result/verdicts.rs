//! The banner that says how much of a link has been checked.

use leptos::html::Div;
use leptos::prelude::*;
use plyglass_report::verdict::{EDITED_MESSAGE, describe_verdict};
use plyglass_runs::Verdict;

/// A verdict, with the name of its checkpoint in a sweep.
pub type NamedVerdict = (Option<String>, Verdict);

/// Green only when every figure was rerun. A partial check stays neutral, as an unverified link is.
fn get_color_class(verdict: &Verdict) -> &'static str {
    if verdict.covers_every_figure() {
        "verdict correct"
    } else if verdict.is_verified() {
        "verdict"
    } else {
        "verdict wrong"
    }
}

#[component]
pub fn VerdictBanner(
    /// Whether the link contradicts itself, which is known without a rerun.
    is_edited: bool,
    #[prop(into)] verdicts: Signal<Vec<NamedVerdict>>,
    /// How many verdicts a complete check gives.
    #[prop(default = 1)]
    claim_count: usize,
    /// The plural noun for what each verdict is about.
    #[prop(default = "checkpoints")]
    part_name: &'static str,
) -> impl IntoView {
    let render_verdict = |(name, verdict): NamedVerdict| {
        let prefix = name.map(|name| format!("{name}. ")).unwrap_or_default();
        view! { <p class=get_color_class(&verdict)>{prefix + &describe_verdict(&verdict)}</p> }
    };
    let render_remainder = move || {
        let (class, text) = match verdicts.read().len() {
            0 if is_edited => ("verdict wrong", EDITED_MESSAGE.into()),
            0 => (
                "verdict",
                "Unverified: these are the figures that the link claims. You can check them on this device.".into(),
            ),
            done if done < claim_count => {
                ("verdict", format!("Unverified: the other {} of {claim_count} {part_name}.", claim_count - done))
            }
            _ => return None,
        };
        Some(view! { <p class=class>{text}</p> })
    };
    // A failure comes first, so that a long sweep cannot push it off screen.
    let render_verdicts = move || {
        let (passed, failed): (Vec<_>, Vec<_>) =
            verdicts.get().into_iter().partition(|(_, verdict)| verdict.is_verified());
        failed.into_iter().chain(passed).map(render_verdict).collect_view()
    };
    let banner = NodeRef::<Div>::new();
    let is_decided = Memo::new(move |_| {
        let verdicts = verdicts.read();
        verdicts.len() >= claim_count || verdicts.iter().any(|(_, verdict)| !verdict.is_verified())
    });
    Effect::new(move || {
        if is_decided.get()
            && let Some(banner) = banner.get()
        {
            let viewport_height = window().inner_height().ok().and_then(|height| height.as_f64()).unwrap_or_default();
            if !(0.0..viewport_height / 2.0).contains(&banner.get_bounding_client_rect().top()) {
                banner.scroll_into_view();
            }
        }
    });
    view! {
        <div role="status" class="stack" node_ref=banner>
            {render_verdicts}
            {render_remainder}
        </div>
    }
}
