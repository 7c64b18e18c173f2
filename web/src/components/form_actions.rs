//! The last row of a form that starts a run.

use leptos::prelude::*;

use super::messages::TaskStatus;
use crate::browser::address::get_current_route;
use crate::browser::form_memory::clear_form;
use crate::state::use_app_state;
use crate::task::Task;

/// `children` are the primary button. The row stays on screen, with the progress and the error of `task`.
#[component]
pub fn FormActions(task: Task, children: Children) -> impl IntoView {
    let router = use_app_state().router;
    let reset_form = move |_| {
        clear_form(&get_current_route());
        router.load_address();
    };
    view! {
        <div class="row form-actions">
            {children()} <button type="button" class="plain" on:click=reset_form>
                "Reset the form"
            </button> <TaskStatus task />
        </div>
    }
}
