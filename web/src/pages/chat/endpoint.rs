//! The chat endpoint, its key and its catalogue of models.

use leptos::prelude::*;
use plyglass_remote::chat::{Catalogue, OPENROUTER, parse_endpoint};

use crate::browser::http::BrowserHttp;
use crate::browser::preference;
use crate::components::fields::{SecretField, TextField};
use crate::components::messages::TaskStatus;
use crate::error::{AppError, InputError};
use crate::services::sign_in::{finish_sign_in, start_sign_in};
use crate::task::Task;

/// The id of the `datalist` that suggests the catalogue's models.
pub const CATALOGUE_LIST_ID: &str = "catalogue";

#[derive(Clone, Copy)]
pub struct EndpointState {
    /// As the user typed it.
    url: RwSignal<String>,
    pub catalogue: RwSignal<Catalogue>,
}

impl EndpointState {
    pub fn new() -> Self {
        Self { url: preference::create_signal("endpoint", OPENROUTER.to_owned()), catalogue: RwSignal::default() }
    }

    pub async fn fetch_catalogue(self) -> Result<(), AppError> {
        let base_url = parse_endpoint(&self.url.get_untracked())?;
        let key = preference::get_secret(&base_url);
        self.catalogue.set(Catalogue::fetch(&BrowserHttp, &base_url, key.as_deref()).await?);
        Ok(())
    }
}

#[component]
fn CatalogueList(catalogue: RwSignal<Catalogue>) -> impl IntoView {
    let render_option = |(name, price): (&str, Option<[f64; 2]>)| {
        let price = price.map(|[prompt, completion]| format!("${prompt:.2} in, ${completion:.2} out"));
        view! { <option value=name.to_owned()>{price}</option> }
    };
    view! {
        <datalist id=CATALOGUE_LIST_ID>
            {move || catalogue.read().list_models().map(render_option).collect_view()}
        </datalist>
    }
}

#[component]
pub fn EndpointFields(state: EndpointState) -> impl IntoView {
    let EndpointState { url, catalogue } = state;
    let task = Task::new();
    let base_url = Memo::new(move |_| parse_endpoint(&url.read()).ok());
    let model_count = Memo::new(move |_| catalogue.read().list_models().count());
    // The list belongs to the endpoint that gave it.
    Effect::watch(
        move || base_url.track(),
        move |(), _, _| {
            task.cancel();
            catalogue.set(Catalogue::default());
        },
        false,
    );
    let signed_in = Trigger::new();
    task.run_silently(async move {
        finish_sign_in().await?;
        signed_in.notify();
        Ok(())
    });
    let key_field = move || {
        signed_in.track();
        base_url.get().map(|endpoint| view! { <SecretField label="Key" endpoint /> })
    };
    let list_models = move |_| {
        task.run("Listing…", async move {
            state.fetch_catalogue().await?;
            if model_count.get_untracked() == 0 { Err(InputError::EmptyCatalogue.into()) } else { Ok(()) }
        });
    };
    let sign_in = move |_| task.error.set(start_sign_in().err().map(AppError::from));
    let format_model_count = move || (model_count.get() > 0).then(|| format!("{} listed", model_count.get()));
    view! {
        <TextField label="Endpoint" value=url placeholder="http://localhost:11434/v1" />
        {key_field}
        <div class="row">
            <button type="button" on:click=list_models>
                "List its models"
            </button>
            <Show when=move || base_url.read().as_deref() == Some(OPENROUTER)>
                <button type="button" on:click=sign_in>
                    "Sign in to OpenRouter"
                </button>
            </Show>
            <span class="quiet">{format_model_count}</span>
        </div>
        <TaskStatus task />
        <CatalogueList catalogue />
    }
}
