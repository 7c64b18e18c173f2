//! Keeping the result of an action on a small screen.

use leptos::prelude::*;
use web_sys::Element;

/// The space that is left between an element and the edge of the viewport.
const MARGIN_PIXELS: f64 = 6.0;

/// Scrolls the page by the least distance that shows all of `element`, or its top if it is taller than the viewport.
pub fn scroll_into_view(element: &Element) {
    let Some(viewport_height) = window().inner_height().ok().and_then(|height| height.as_f64()) else { return };
    let bounds = element.get_bounding_client_rect();
    if bounds.top() < 0.0 {
        window().scroll_by_with_x_and_y(0.0, bounds.top() - MARGIN_PIXELS);
    } else if bounds.bottom() > viewport_height {
        window().scroll_by_with_x_and_y(0.0, (bounds.bottom() - viewport_height + MARGIN_PIXELS).min(bounds.top()));
    }
}

/// Shows the page's main board if more than half of it is above the viewport.
pub fn scroll_to_board() {
    if let Ok(Some(board)) = document().query_selector(".table-top .board") {
        let bounds = board.get_bounding_client_rect();
        if bounds.top() + bounds.height() / 2.0 < 0.0 {
            scroll_into_view(&board);
        }
    }
}
