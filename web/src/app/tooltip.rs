//! The one tooltip that all terms share. Its position is fixed, so no scrolling table clips it.

use leptos::ev;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Element, Event};

use crate::components::term::DEFINITION_ATTRIBUTE;

const WIDTH_PIXELS: f64 = 320.0;
const MARGIN_PIXELS: f64 = 8.0;

fn find_ancestor(event: &Event, selector: &str) -> Option<Element> {
    event.target()?.dyn_into::<Element>().ok()?.closest(selector).ok()?
}

/// Sets the tooltip's position: inside the viewport, on the side of `term` that has more space.
fn position_tooltip(tooltip: &web_sys::HtmlElement, term: &Element) -> Option<()> {
    let bounds = term.get_bounding_client_rect();
    let viewport_width = f64::from(document().document_element()?.client_width());
    let viewport_height = window().inner_height().ok()?.as_f64()?;
    let left = bounds.left().min(viewport_width - WIDTH_PIXELS - MARGIN_PIXELS).max(MARGIN_PIXELS);
    let (top, bottom) = if bounds.top() > viewport_height - bounds.bottom() {
        ("auto".into(), format!("{}px", viewport_height - bounds.top()))
    } else {
        (format!("{}px", bounds.bottom()), "auto".into())
    };
    tooltip.style().set_css_text(&format!("inset: {top} auto {bottom} {left}px; max-width: {WIDTH_PIXELS}px"));
    Some(())
}

#[component]
pub fn Tooltip() -> impl IntoView {
    let tooltip = NodeRef::<leptos::html::Div>::new();
    let active_term = RwSignal::new_local(None::<Element>);
    let update_term = move |event: &Event| {
        if find_ancestor(event, ".tooltip").is_none() {
            active_term.set(find_ancestor(event, ".term"));
        }
    };
    window_event_listener(ev::pointerover, move |event| update_term(&event));
    window_event_listener(ev::focusin, move |event| update_term(&event));
    window_event_listener(ev::click, move |event| {
        // A term in a `label` would otherwise pass the click, and the focus, to its field.
        if find_ancestor(&event, ".term").is_some() {
            event.prevent_default();
        }
        active_term.set(find_ancestor(&event, ".term"));
    });
    window_event_listener(ev::keydown, move |event| {
        if event.key() == "Escape" {
            active_term.set(None);
        }
    });
    window_event_listener(ev::hashchange, move |_| active_term.set(None));
    window_event_listener(ev::scroll, move |_| active_term.notify());
    Effect::new(move || {
        if let (Some(tooltip), Some(term)) = (tooltip.get(), active_term.get()) {
            position_tooltip(&tooltip, &term);
        }
    });
    let get_definition = move || active_term.read().as_ref()?.get_attribute(DEFINITION_ATTRIBUTE);
    view! {
        <div class="tooltip" role="tooltip" node_ref=tooltip hidden=move || active_term.read().is_none()>
            {get_definition}
        </div>
    }
}
