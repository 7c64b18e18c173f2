//! Where each input of a link would come from, with a drop zone for those that only their owner has.

use leptos::prelude::*;
use plyglass_pipeline::find_file_order;
use plyglass_runs::{ArtifactRef, FileEntry};
use plyglass_site_state::library::ArtifactKind;
use plyglass_worker::NamedBlob;

use crate::components::drop_zone::{DropZone, create_file_handler};
use crate::error::AppError;
use crate::services::library::store::compute_hash;
use crate::services::remote::{check_link_hash, describe_origin};
use crate::state::use_app_state;

/// Puts several puzzle files in the order that has `expected_sha256`, if there is one.
async fn order_files(files: Vec<NamedBlob>, expected_sha256: &str) -> Result<Vec<NamedBlob>, AppError> {
    let mut entries = Vec::new();
    for file in &files {
        let sha256 = compute_hash(ArtifactKind::Puzzles, std::slice::from_ref(file)).await?;
        entries.push(FileEntry { name: file.name.clone(), sha256, bytes: file.blob.size() as usize });
    }
    Ok(match find_file_order(&entries, expected_sha256) {
        Some(order) => order.into_iter().map(|index| files[index].clone()).collect(),
        None => files,
    })
}

fn describe_availability(artifact: &ArtifactRef, is_available: bool) -> String {
    match (is_available, &artifact.address) {
        (true, _) => "is in this browser, with the right hash".into(),
        (false, Some(address)) => format!("would be downloaded from {}", describe_origin(address)),
        (false, None) => "was a file on its owner's machine".into(),
    }
}

#[component]
fn LinkInput(kind: ArtifactKind, artifact: ArtifactRef) -> impl IntoView {
    let library = use_app_state().library;
    let name = artifact.name.clone();
    let artifact = StoredValue::new(artifact);
    let on_files = create_file_handler(move |mut files| async move {
        let expected_sha256 = artifact.get_value().sha256;
        if matches!(kind, ArtifactKind::Puzzles | ArtifactKind::Games) && files.len() > 1 {
            files = order_files(files, &expected_sha256).await?;
        }
        let added = library.import_files(kind, files, None).await?;
        Ok(check_link_hash(kind, &added, &expected_sha256)?)
    });
    let is_available = Memo::new(move |_| library.contains(&artifact.read_value()));
    let label = match kind {
        ArtifactKind::Model => "Add the model",
        ArtifactKind::Puzzles | ArtifactKind::Problems => "Add the puzzles",
        ArtifactKind::Games => "Add the games",
    };
    view! {
        <p>
            <b>{name}</b>
            {move || format!(" {}.", describe_availability(&artifact.read_value(), is_available.get()))}
        </p>
        <Show when=move || !is_available.get()>
            <DropZone label hint="Drop it here if you have it" on_files />
        </Show>
    }
}

/// The inputs that do not come with the site.
#[component]
pub fn LinkInputs(mut inputs: Vec<(ArtifactKind, ArtifactRef)>) -> impl IntoView {
    inputs.sort_by_key(|(kind, artifact)| (*kind, artifact.get_sort_key()));
    inputs.dedup();
    inputs.retain(|(_, artifact)| !artifact.is_bundled());
    inputs.into_iter().map(|(kind, artifact)| view! { <LinkInput kind artifact /> }).collect_view()
}
