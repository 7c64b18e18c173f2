//! The prompt of a model that the user added, and whether its notation looks right.

use leptos::prelude::*;
use plyglass_report::notation::describe_notation_choice;
use plyglass_runs::{ArtifactRef, Preview};
use plyglass_worker::requests::PreviewModel;
use serde_json::json;

use super::messages::TaskStatus;
use super::term::Term;
use crate::state::use_app_state;
use crate::task::Task;

#[component]
pub fn ModelPreview(model: RwSignal<ArtifactRef>) -> impl IntoView {
    let models = use_app_state().models;
    let task = Task::new();
    let preview = RwSignal::new(None::<Preview>);
    Effect::new(move || {
        let artifact = model.get();
        preview.set(None);
        if artifact.bundled {
            return task.cancel();
        }
        task.run("Checking the model…", async move {
            preview.set(Some(models.get_or_load(&artifact).await?.send(PreviewModel {}).await?));
            Ok(())
        });
    });
    let result = move || {
        let mut preview = preview.get()?;
        let choice = preview.notation_choice.take();
        let notation = choice.as_ref().map(|choice| {
            view! { <p>"The detected " <Term text="notation" /> ": " {describe_notation_choice(choice)} "."</p> }
        });
        let notation_file = choice.map(|choice| format!("As notation.json: {}", json!(choice.chosen.settings)));
        Some(view! {
            <p class:notice=preview.is_suspect() role="status">
                {preview.format_verdict()}
            </p>
            {notation}
            <details>
                <summary>"What the model reads"</summary>
                <p class="tokens">{preview.prompt()}</p>
                <p class="tokens">{notation_file}</p>
            </details>
        })
    };
    view! {
        <TaskStatus task />
        {result}
    }
}
