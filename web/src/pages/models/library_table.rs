//! What this browser stores, with each item's public address and its removal.

use leptos::prelude::*;
use leptos::task::spawn_local;
use plyglass_runs::ArtifactRef;
use plyglass_site_state::formatting::format_byte_count;
use plyglass_site_state::library::LibraryItem;

use crate::browser::dialogs::confirm;
use crate::components::messages::OptionalError;
use crate::components::tables::{ScrollTable, TableHeader};
use crate::error::AppError;
use crate::services::library::store::FileStore;
use crate::services::runs::store::RunStore;
use crate::state::{AppState, use_app_state};

/// The question names the unfinished runs that would lose their files.
async fn confirm_and_remove(store: FileStore, runs: RunStore, item: LibraryItem) -> Result<(), AppError> {
    let ArtifactRef { name, sha256, .. } = &item.artifact;
    let is_last_name =
        store.items.read_untracked().iter().filter(|other| other.artifact.sha256 == *sha256).count() == 1;
    let warning = match runs.list_unfinished_dependents(sha256).await {
        _ if !is_last_name => " Its files stay, as they also have another name.".into(),
        Ok(names) if names.is_empty() => String::new(),
        Ok(names) => format!(" These unfinished runs cannot be resumed without it: “{}”.", names.join("”, “")),
        Err(_) => " The runs could not be read, so an unfinished one may need it.".into(),
    };
    if confirm(&format!("Remove “{name}” from this browser?{warning}")) {
        store.remove(item).await?;
    }
    Ok(())
}

/// Runs `edit` to its end even if the page is left, and reports its result in `error`.
fn spawn_edit(error: RwSignal<Option<AppError>>, edit: impl Future<Output = Result<(), AppError>> + 'static) {
    spawn_local(async move {
        error.try_set(edit.await.err());
    });
}

#[component]
fn ItemRow(item: LibraryItem, error: RwSignal<Option<AppError>>) -> impl IntoView {
    let AppState { library, runs, .. } = use_app_state();
    let LibraryItem { kind, artifact: ArtifactRef { name, sha256, address, .. }, byte_count } = item.clone();
    let address_label = format!("Public address of {name}");
    let remove_label = format!("Remove {name}");
    let item = StoredValue::new(item);
    let set_address = move |event| {
        let sha256 = item.get_value().artifact.sha256;
        let address = event_target_value(&event);
        spawn_edit(error, async move { library.set_public_address(&sha256, &address).await });
    };
    let remove_item = move |_| spawn_edit(error, confirm_and_remove(library.store, runs, item.get_value()));
    view! {
        <tr>
            <th scope="row" title=sha256>
                {name}
            </th>
            <td>{kind.label()}</td>
            <td>{format_byte_count(byte_count)}</td>
            <td>
                <input
                    aria-label=address_label
                    placeholder="none: links ask for the file"
                    value=address
                    on:change=set_address
                />
            </td>
            <td>
                <button class="plain" aria-label=remove_label on:click=remove_item>
                    "Remove"
                </button>
            </td>
        </tr>
    }
}

#[component]
fn DamagedItem(sha256: String, error: RwSignal<Option<AppError>>) -> impl IntoView {
    let store = use_app_state().library.store;
    let message = format!("The stored item {sha256:.12} is damaged. Adding its files again repairs it. ");
    let remove_item = move |_| {
        if confirm("Remove this damaged item from this browser?") {
            let sha256 = sha256.clone();
            spawn_edit(error, async move { Ok(store.delete_damaged(&sha256).await?) });
        }
    };
    view! {
        <p class="error" role="alert">
            {message}
            <button class="plain" on:click=remove_item>
                "Remove it"
            </button>
        </p>
    }
}

#[component]
pub fn LibraryCard() -> impl IntoView {
    let FileStore { items, is_loaded, read_error, damaged_hashes, .. } = use_app_state().library.store;
    let error = RwSignal::new(None);
    let is_empty = move || {
        is_loaded.get() && read_error.read().is_none() && items.read().is_empty() && damaged_hashes.read().is_empty()
    };
    let get_row_key = |LibraryItem { kind, artifact, .. }: &LibraryItem| {
        (*kind, artifact.name.clone(), artifact.sha256.clone(), artifact.address.clone())
    };
    view! {
        <section class="card stack">
            <h3>"Kept in this browser"</h3>
            <Show when=is_empty>
                <p class="quiet">"Nothing yet."</p>
            </Show>
            <Show when=move || !items.read().is_empty()>
                <ScrollTable label="Kept in this browser">
                    <TableHeader columns=["Name", "Kind", "Size", "Public address", "Remove"] />
                    <tbody>
                        <For each=move || items.get() key=get_row_key let:item>
                            <ItemRow item error />
                        </For>
                    </tbody>
                </ScrollTable>
            </Show>
            {move || {
                damaged_hashes.get().into_iter().map(|sha256| view! { <DamagedItem sha256 error /> }).collect_view()
            }}
            <OptionalError error />
        </section>
    }
}
