//! The controls that save a document, or one of its tables or charts, as a file.

use leptos::prelude::*;
use plyglass_report::Document;
use plyglass_report::export::{ExportRequest, Format};
use plyglass_runs::sanitize_file_name;
use plyglass_worker::requests::ExportDocument;

use super::messages::TaskStatus;
use crate::browser::files::save_file;
use crate::browser::worker::send_file_request;
use crate::task::Task;

/// A page has at most one menu.
const MENU_ID: &str = "export-menu";

/// Renders `document` in the files worker, which keeps the writers out of the page's download.
fn save_document(task: Task, document: Document, request: ExportRequest, stem: &str) {
    let name = format!("{}.{}", sanitize_file_name(stem), request.format.get_extension());
    task.run("Writing…", async move {
        save_file(&send_file_request(ExportDocument { name, document, request }).await?);
        Ok(())
    });
}

/// A button that closes the [`ExportMenu`] that holds it.
#[component]
pub fn MenuButton(label: &'static str, #[prop(into)] on_click: Callback<()>) -> impl IntoView {
    view! {
        <button popovertarget=MENU_ID popovertargetaction="hide" on:click=move |_| on_click.run(())>
            {label}
        </button>
    }
}

/// A button that opens a list of every report format. `children` are the [`MenuButton`]s of the raw data.
#[component]
pub fn ExportMenu(
    /// Read only when the menu is used, so it may be costly to derive.
    #[prop(into)]
    document: Signal<Document>,
    /// The result's link, if it has one.
    #[prop(into, optional)]
    url: Signal<Option<String>>,
    /// Its status is for the page to show.
    task: Task,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    let has_chart = RwSignal::new(true);
    let render_format = move |format: Format| {
        let save = move || {
            let mut document = document.get_untracked();
            if let Some(url) = url.get_untracked() {
                document.add_link("this result", url);
            }
            let stem = document.title.clone();
            save_document(task, document, format.into(), &stem);
        };
        move || {
            (has_chart.get() || !format.is_chart())
                .then(|| view! { <MenuButton label=format.get_label() on_click=save /> })
        }
    };
    let data_group = children.map(|children| {
        view! {
            <div>
                <span class="quiet">"Data"</span>
                {children()}
            </div>
        }
    });
    let find_chart = move |_| has_chart.set(document.read_untracked().list_charts().next().is_some());
    view! {
        <button class="menu-button" popovertarget=MENU_ID on:click=find_chart>
            "Export"
        </button>
        <div id=MENU_ID class="menu" popover="auto">
            <div>
                <span class="quiet">"Report"</span>
                {Format::ALL.map(render_format)}
            </div>
            {data_group}
        </div>
    }
}

#[derive(Clone, Copy)]
pub enum DocumentPart {
    Table,
    Chart,
}

/// Small buttons that save the first table or chart of `document`.
#[component]
pub fn SaveButtons(part: DocumentPart, document: Signal<Document>) -> impl IntoView {
    let task = Task::new();
    let formats: &[_] = match part {
        DocumentPart::Table => &[(Format::Csv, "CSV"), (Format::Latex, "LaTeX"), (Format::Markdown, "Markdown")],
        DocumentPart::Chart => &[(Format::Svg, "SVG"), (Format::Pdf, "PDF")],
    };
    let render_format = |&(format, label): &(Format, &'static str)| {
        let save = move |_| {
            let document = document.get_untracked();
            let stem = document.list_charts().next().map_or(&document.title, |chart| &chart.title).clone();
            let request = ExportRequest { selector: Some("1".into()), ..format.into() };
            save_document(task, document, request, if stem.is_empty() { "table" } else { &stem });
        };
        view! {
            <button class="plain" aria-label=format!("Save as {label}") on:click=save>
                {label}
            </button>
        }
    };
    view! {
        <div class="row save-buttons">
            <span class="quiet" aria-hidden="true">
                "Save as"
            </span>
            {formats.iter().map(render_format).collect_view()}
        </div>
        <TaskStatus task />
    }
}
