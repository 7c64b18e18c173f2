//! Copying a model with a notation or a config that the user types.

use leptos::prelude::*;
use plyglass_runs::ArtifactRef;
use plyglass_site_state::library::ArtifactKind;
use plyglass_worker::NamedBlob;

use crate::components::fields::{SelectField, TextAreaField, create_options, handle_submit};
use crate::components::messages::TaskStatus;
use crate::state::{AppState, use_app_state};
use crate::task::Task;

const FILE_NAMES: [&str; 2] = ["notation.json", "config.json"];
const EXAMPLE_NOTATION: &str = r#"{"notation": "pgn", "template": ";{moves}", "tight_numbers": true, "characters": " #+-.0123456789;=BKNOQRabcdefghx"}"#;

#[component]
pub fn ModelConfigForm(model: RwSignal<ArtifactRef>) -> impl IntoView {
    let AppState { library, models, .. } = use_app_state();
    let task = Task::new();
    let file_name = RwSignal::new(FILE_NAMES[0]);
    let text = RwSignal::new(String::new());
    let save_copy = move || {
        let original = model.get();
        let file = NamedBlob::new(file_name.get(), text.read().as_bytes());
        task.run("Saving…", async move {
            let mut files = library.load_files(&original).await?;
            files.retain(|other| other.name != file.name);
            files.push(file);
            let name = format!("{} (copy)", original.name);
            let earlier_items = library.store.items.get_untracked();
            let copy = library.add(ArtifactKind::Model, ArtifactRef::files([&*name]), files, None).await?;
            // Only a stored model can be loaded, so a copy that fails is removed again.
            if let Err(error) = models.get_or_load(&copy).await {
                let mut items = library.store.items.get_untracked().into_iter();
                if let Some(item) = items.find(|item| item.artifact == copy && !earlier_items.contains(item)) {
                    library.store.remove(item).await?;
                }
                return Err(error);
            }
            model.set(copy);
            Ok(())
        });
    };
    let options = create_options(FILE_NAMES.map(|name| (name, name)));
    view! {
        <details>
            <summary>"Give it a notation or a config"</summary>
            <form class="stack" on:submit=handle_submit(save_copy)>
                <SelectField label="File" value=file_name options />
                <TextAreaField label="Its text" value=text row_count=4 placeholder=EXAMPLE_NOTATION />
                <button>"Save as a new model"</button>
                <TaskStatus task />
            </form>
        </details>
    }
}
