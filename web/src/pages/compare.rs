//! Two tactics runs on the same puzzles.

use leptos::prelude::*;
use plyglass_eval::tactics::Record;
use plyglass_report::comparison::{AUDIT_TITLE, create_document, describe_audit};
use plyglass_runs::{Comparison, LinkError, ResultLink, TacticsClaim, TacticsSpec};

use crate::browser::address::get_site_url;
use crate::components::document::DocumentView;
use crate::components::export_menu::ExportMenu;
use crate::components::figures::PropertyList;
use crate::components::loader::Loader;
use crate::components::messages::{ErrorMessage, TaskStatus};
use crate::components::pager::{Pager, Pagination};
use crate::components::record_detail::{RecordDetail, scroll_to_record};
use crate::components::result_url::ResultUrl;
use crate::components::tables::{RowSelector, ScrollTable, TableHeader};
use crate::execution::handle::RunHandle;
use crate::execution::lifecycle::open_run;
use crate::state::use_app_state;
use crate::task::Task;

#[component]
fn AuditFindings(
    /// Each finding's text, after whether the two runs agree on it.
    findings: Vec<(bool, String)>,
    /// False when the traces name another model, as differences are then expected.
    is_open: bool,
) -> impl IntoView {
    let render_finding = |(agrees, text): (bool, String)| {
        view! { <p class=if agrees { "verdict correct" } else { "verdict wrong" }>{text}</p> }
    };
    (!findings.is_empty()).then(|| {
        view! {
            <details open=is_open>
                <summary>{AUDIT_TITLE}</summary>
                <div class="stack">{findings.into_iter().map(render_finding).collect_view()}</div>
            </details>
        }
    })
}

/// The comparison's link, with the public address of each input that has one.
fn create_url(comparison: &Comparison) -> Result<String, LinkError> {
    let library = use_app_state().library;
    let mut link = comparison.to_link()?;
    if let ResultLink::Comparison(claim) = &mut link {
        for TacticsClaim { spec, .. } in &mut claim.runs {
            spec.model = library.with_public_address(&spec.model);
            spec.puzzles = library.with_public_address(&spec.puzzles);
        }
    }
    link.to_url(&get_site_url())
}

/// The puzzles that only one of the runs solved.
#[component]
fn FlippedPuzzles(pairs: Vec<[Record; 2]>) -> impl IntoView {
    let pair_count = pairs.len();
    let pairs = StoredValue::new(pairs);
    let selected_index = RwSignal::new(Some(0));
    let pagination = Pagination::new(Signal::stored(pair_count));
    let render_row = move |index: usize| {
        let [first, second] = &pairs.read_value()[index];
        view! {
            <tr>
                <RowSelector label=first.puzzle.id.clone() index selected_index />
                <td>{first.puzzle.rating}</td>
                <td>{first.num_correct}</td>
                <td>{second.num_correct}</td>
            </tr>
        }
    };
    let detail = move || {
        let [first, second] = pairs.read_value().get(selected_index.get()?)?.clone();
        let records = vec![("A".into(), first), ("B".into(), second)];
        Some(view! { <RecordDetail records /> })
    };
    view! {
        <section class="card split">
            <div class="stack">
                <h2>
                    {format!("{pair_count} puzzles flipped")}
                    <small>" Solved by some sample in one run, and by none in the other"</small>
                </h2>
                <ScrollTable label="Flipped puzzles">
                    <TableHeader columns=["Puzzle", "Rating", "Correct in A", "Correct in B"] />
                    <tbody on:click=|_| scroll_to_record()>
                        {move || pagination.rows.get().map(render_row).collect_view()}
                    </tbody>
                </ScrollTable>
                <Pager pagination />
            </div>
            {detail}
        </section>
    }
}

#[component]
fn RunComparison(first: RunHandle<TacticsSpec>, second: RunHandle<TacticsSpec>) -> impl IntoView {
    let first_run = first.run.read_untracked();
    let second_run = second.run.read_untracked();
    let comparison = Comparison::new(&first_run, &second_run);
    if comparison.pairs.is_empty() {
        return view! { <ErrorMessage message="these runs have no puzzle in common" /> }.into_any();
    }
    let runs = use_app_state().runs;
    let get_name = |handle: RunHandle<TacticsSpec>| Some(runs.find_entry_untracked(&handle.id()?)?.name);
    let names =
        vec![("A".into(), get_name(first).unwrap_or_default()), ("B".into(), get_name(second).unwrap_or_default())];
    let task = Task::new();
    let url = create_url(&comparison);
    let exported_url = Signal::stored(url.clone().ok());
    let document = create_document(&comparison, false);
    let exported_document = Signal::stored(if comparison.has_related_traces() {
        create_document(&comparison, true)
    } else {
        document.clone()
    });
    let findings = comparison.audit().as_ref().map(describe_audit).unwrap_or_default();
    let pairs = comparison.list_discordant_pairs().into_iter().map(|pair| pair.map(Record::clone)).collect();
    view! {
        <div class="card stack">
            <PropertyList properties=Signal::stored(names) />
            <div class="row">
                <ResultUrl url=Signal::stored(url) />
                <ExportMenu document=exported_document url=exported_url task />
            </div>
            <TaskStatus task />
            <AuditFindings findings is_open=comparison.has_related_traces() />
        </div>
        <DocumentView document />
        <FlippedPuzzles pairs />
    }
    .into_any()
}

#[component]
pub fn ComparePage(first_id: String, second_id: String) -> impl IntoView {
    let app = use_app_state();
    let future = async move {
        app.runs.refresh().await;
        Ok([open_run(app, &first_id).await?, open_run(app, &second_id).await?])
    };
    let render = |[first, second]: [RunHandle<TacticsSpec>; 2]| view! { <RunComparison first second /> };
    view! {
        <div class="stack">
            <h1>"Compare"</h1>
            <Loader future render />
        </div>
    }
}
