//! Saving the run directories that the site's own server has, each at most once.

use std::collections::HashMap;

use leptos::prelude::*;
use plyglass_runs::{MANIFEST_FILE, RECORDS_FILE, Run, SPEC_FILE, Spec, SpecHeader};

use super::handle::{RunExecutor, encode_record};
use super::lifecycle::{create_run, match_evaluation, open_run};
use crate::browser::files::fetch_text;
use crate::browser::storage::Durability;
use crate::browser::storage::schema::{MANIFEST_INDEX, SPEC_INDEX, Store};
use crate::error::AppError;
use crate::state::AppState;

/// Whether `run` has every final record of `other`.
fn includes_records<S: Spec>(run: &Run<S>, other: &Run<S>) -> bool {
    let is_included = |record| run.record(S::index(record)).map(Run::<S>::line) == Some(Run::<S>::line(record));
    other.records().filter(|record| S::is_final(record)).all(is_included)
}

pub struct RunImporter {
    app: AppState,
    /// The ids of the saved runs, by the text of their spec.
    ids_by_spec: HashMap<String, Vec<String>>,
}

impl RunImporter {
    pub async fn new(app: AppState) -> Self {
        app.runs.refresh().await;
        let mut ids_by_spec = HashMap::<_, Vec<_>>::new();
        for entry in app.runs.entries.get_untracked().into_iter().flatten() {
            // A run that cannot be read is left as it is, and reports its own error when it is opened.
            let headers = app.storage.read_values(Store::Headers, &entry.id).await.unwrap_or_default();
            if let Some(spec) = headers.get(SPEC_INDEX).and_then(|value| value.as_string()) {
                ids_by_spec.entry(spec).or_default().push(entry.id);
            }
        }
        Self { app, ids_by_spec }
    }

    /// Returns the id of the run at `directory_url`. A saved version keeps its id and its name, and gains any new records.
    pub async fn import(&mut self, directory_url: &str) -> Result<String, AppError> {
        let fetch_file = async |name| fetch_text(&format!("{directory_url}/{name}")).await;
        let spec = fetch_file(SPEC_FILE).await?;
        let evaluation = SpecHeader::read(&spec)?.evaluation;
        let manifest = fetch_file(MANIFEST_FILE).await?;
        let records = fetch_file(RECORDS_FILE).await?;
        match_evaluation!(evaluation, S => self.save_run(Run::<S>::read(&spec, &manifest, &records)?).await)
    }

    async fn save_run<S: RunExecutor>(&mut self, run: Run<S>) -> Result<String, AppError> {
        let app = self.app;
        let [(_, spec), (_, manifest)] = run.headers();
        let ids = self.ids_by_spec.entry(spec).or_default();
        for id in ids.iter() {
            let Ok(handle) = open_run::<S>(app, id).await else { continue };
            if includes_records(&handle.run.read_untracked(), &run) {
                return Ok(id.clone());
            }
            if includes_records(&run, &handle.run.read_untracked()) {
                let mut values = vec![(Store::Headers, MANIFEST_INDEX, manifest.into())];
                values.extend(run.records().map(encode_record::<S>));
                app.storage.put_run_values(id, values, Durability::Strict).await?;
                handle.run.set(run);
                handle.show_records(Vec::new());
                return Ok(id.clone());
            }
        }
        let id = create_run(app, run).await;
        ids.push(id.clone());
        Ok(id)
    }
}
