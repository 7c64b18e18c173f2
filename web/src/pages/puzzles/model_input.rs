//! Whether a model can read a puzzle that has no history.

use leptos::prelude::*;
use plyglass_runs::ArtifactRef;

use crate::state::use_app_state;
use crate::task::Task;

/// Loads `model`, and gives whether it reads the whole game. The value is `None` while the model loads.
pub fn use_needs_history(model: Signal<Option<ArtifactRef>>) -> Memo<Option<bool>> {
    let models = use_app_state().models;
    let task = Task::new();
    let loaded = RwSignal::new(None);
    Effect::new(move || {
        let Some(artifact) = model.get() else { return task.cancel() };
        task.run_silently(async move {
            // The inspector reports a model that fails to load.
            let needs_history = models.get_or_load(&artifact).await.is_ok_and(|model| model.card.needs_history());
            loaded.set(Some((artifact, needs_history)));
            Ok(())
        });
    });
    Memo::new(move |_| {
        let (artifact, needs_history) = loaded.get()?;
        (model.get() == Some(artifact)).then_some(needs_history)
    })
}
