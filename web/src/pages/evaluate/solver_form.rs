//! What answers the puzzles: a model, or a baseline or a server in its role.

use std::num::NonZeroU32;

use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use crate::browser::form_memory::remember_field;
use crate::browser::preference;
use crate::components::fields::{NumberField, SecretField, SelectField, TextField, create_options};
use crate::error::{AppError, InputError};
use crate::services::engine::{EngineConfig, EngineKind};
use crate::services::external_solver::{BrowserSolver, DEFAULT_SERVER_URL, SERVER_URL_PREFERENCE};

const DEFAULT_NODE_LIMIT: u32 = 1000;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum SolverKind {
    Model,
    Sunfish,
    Stockfish,
    Server,
    Random,
}

#[derive(Clone, Copy)]
pub struct SolverForm {
    pub kind: RwSignal<SolverKind>,
    node_limit: RwSignal<Option<NonZeroU32>>,
    server_url: RwSignal<String>,
    server_model: RwSignal<String>,
    notation_json: RwSignal<String>,
}

impl SolverForm {
    pub fn new() -> Self {
        Self {
            kind: remember_field("kind", SolverKind::Model),
            node_limit: remember_field("node_limit", None),
            server_url: preference::create_signal(SERVER_URL_PREFERENCE, DEFAULT_SERVER_URL.to_owned()),
            server_model: remember_field("server_model", String::new()),
            notation_json: remember_field("notation_json", String::new()),
        }
    }

    /// Returns `None` if the solver is a model.
    pub async fn create_solver(self) -> Result<Option<BrowserSolver>, AppError> {
        let get_text =
            |field: RwSignal<String>| Some(field.get_untracked().trim().to_owned()).filter(|text| !text.is_empty());
        let node_limit = self.node_limit.get_untracked().map_or(DEFAULT_NODE_LIMIT, NonZeroU32::get);
        let create_engine = |kind| BrowserSolver::Engine(EngineConfig { kind, node_limit });
        Ok(Some(match self.kind.get_untracked() {
            SolverKind::Model => return Ok(None),
            SolverKind::Random => BrowserSolver::Random,
            SolverKind::Sunfish => create_engine(EngineKind::Sunfish),
            SolverKind::Stockfish => create_engine(EngineKind::Stockfish),
            SolverKind::Server => {
                let notation = get_text(self.notation_json).map(|json| serde_json::from_str(&json)).transpose();
                let notation = notation.map_err(|cause| InputError::InvalidNotationJson(cause.into()))?;
                let name = get_text(self.server_model);
                BrowserSolver::connect(&self.server_url.get_untracked(), name.as_deref(), notation).await?
            }
        }))
    }
}

#[component]
pub fn ServerFields(form: SolverForm) -> impl IntoView {
    view! {
        <p class="quiet">
            "An OpenAI-compatible completions server that allows this site, such as vLLM or llama.cpp. "
            "Running sends it each puzzle's game."
        </p>
        <TextField label="Server URL" value=form.server_url placeholder=DEFAULT_SERVER_URL />
        {move || view! { <SecretField label="Key, if it needs one" endpoint=form.server_url.get() /> }}
        <TextField label="Name on the server" value=form.server_model placeholder="the only one that it lists" />
        <TextField label="notation.json" value=form.notation_json placeholder=r#"{"notation": "pgn"}"# />
    }
}

/// `children` are the fields of a model.
#[component]
pub fn SolverFields(form: SolverForm, children: ChildrenFn) -> impl IntoView {
    let options = create_options([
        (SolverKind::Model, "A model in this browser"),
        (SolverKind::Server, "A model on a server"),
        (SolverKind::Sunfish, "The engine Sunfish"),
        (SolverKind::Stockfish, "The engine Stockfish"),
        (SolverKind::Random, "The random mover"),
    ]);
    let fields = move || match form.kind.get() {
        SolverKind::Model => children(),
        SolverKind::Server => view! { <ServerFields form /> }.into_any(),
        SolverKind::Sunfish | SolverKind::Stockfish => {
            let placeholder = DEFAULT_NODE_LIMIT.to_string();
            view! { <NumberField label="Nodes" value=form.node_limit placeholder /> }.into_any()
        }
        SolverKind::Random => {
            view! { <p class="quiet">"It plays each legal move with the same probability."</p> }.into_any()
        }
    };
    view! {
        <SelectField label="Solver" value=form.kind options />
        {fields}
    }
}
