//! Editing the current problem's labels.

use leptos::prelude::*;
use plyglass_games::go::Objective;
use plyglass_site_state::formatting::trim_to_option;
use plyglass_site_state::go_labels::Labels;

use super::problem_set::ProblemSet;
use crate::browser::address::navigate;
use crate::components::fields::{SelectField, TextField, create_options, handle_submit};
use crate::components::messages::TaskStatus;
use crate::state::use_app_state;
use crate::task::Task;

#[component]
pub fn LabelForm(problem_set: StoredValue<ProblemSet>) -> impl IntoView {
    let library = use_app_state().library;
    let task = Task::new();
    let problem = problem_set.read_value().get_current_problem().clone();
    let objective = RwSignal::new(problem.objective);
    let rating = RwSignal::new(problem.rating.unwrap_or_default());
    let subset = RwSignal::new(problem.subset.unwrap_or_default());
    let save_labels = move || {
        let labels = Labels {
            objective: objective.get(),
            rating: trim_to_option(&rating.read()),
            subset: trim_to_option(&subset.read()),
        };
        task.run("Saving…", async move {
            let saved = problem_set.get_value().save_with_labels(library, labels).await?;
            navigate(&saved.create_offset_route(0));
            Ok(())
        });
    };
    let options = create_options([(None, "none"), (Some(Objective::Live), "live"), (Some(Objective::Kill), "kill")]);
    view! {
        <form class="stack" on:submit=handle_submit(save_labels)>
            <div class="row">
                <SelectField label="Objective" value=objective options />
                <TextField label="Rating" value=rating placeholder="25 kyu" />
                <TextField label="Subset" value=subset placeholder="easy" />
            </div>
            <button>"Save as a new set"</button>
            <TaskStatus task />
        </form>
    }
}
