//! What a command that measures prints: the result for people on standard error, and the link or JSON on standard output.

use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use plyglass_report::{Document, Reported, create_summary};
use plyglass_runs::{LinkError, ResultLink, Run};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::files::write_atomic;
use crate::options::OutputOptions;
use crate::table::{print_document, print_exclusions, print_line, print_properties};

const LINK_FILE: &str = "link.txt";

/// `summary` with `url` as its field `link`. A summary that is not an object becomes the field `results`.
fn add_link_field(summary: Value, url: Option<String>) -> Value {
    let mut fields = match summary {
        Value::Object(fields) => fields,
        results => Map::from_iter([("results".into(), results)]),
    };
    fields.insert("link".into(), url.into());
    fields.into()
}

fn save_temporary_link(url: &str) -> Result<PathBuf> {
    let mut file = tempfile::Builder::new().prefix("plyglass-link-").suffix(".txt").tempfile()?;
    writeln!(file, "{url}")?;
    Ok(file.keep()?.1)
}

fn quote_path(path: &Path) -> String {
    shell_words::quote(&path.to_string_lossy()).into()
}

impl OutputOptions {
    /// These options for a result that is saved in `directory`.
    pub fn with_directory(&self, directory: Option<&Path>) -> Self {
        Self { directory: directory.map(Into::into), ..self.clone() }
    }

    /// `link` is `None` for a kind of result that has no link.
    pub fn print_result(
        &self,
        document: &Document,
        summary: &impl Serialize,
        link: Option<Result<ResultLink, LinkError>>,
    ) -> Result<()> {
        print_document(document);
        let url = link.map(|link| link?.to_url(&self.site)).transpose().unwrap_or_else(|reason| {
            eprintln!("note: {reason}");
            None
        });
        let link_path = self.update_link_file(url.as_deref())?;
        match url {
            _ if self.json => print_line(&add_link_field(serde_json::to_value(summary)?, url).to_string()),
            // A link takes 25 lines of a terminal, and would scroll the figures out of view.
            Some(url) if io::stdout().is_terminal() => match link_path.or_else(|| save_temporary_link(&url).ok()) {
                Some(path) => {
                    self.print_next_steps(&path);
                    Ok(())
                }
                None => print_line(&url),
            },
            Some(url) => print_line(&url),
            None => Ok(()),
        }
    }

    /// Writes `url` into the result's directory, or removes the link of an earlier result. Returns the path written.
    fn update_link_file(&self, url: Option<&str>) -> Result<Option<PathBuf>> {
        let Some(path) = self.directory.as_ref().map(|directory| directory.join(LINK_FILE)) else { return Ok(None) };
        let Some(url) = url else {
            let _ = fs::remove_file(path);
            return Ok(None);
        };
        write_atomic(&path, format!("{url}\n"))?;
        Ok(Some(path))
    }

    fn print_next_steps(&self, link_path: &Path) {
        let mut steps = vec![("Link", format!("saved in {}, and printed when output is piped", quote_path(link_path)))];
        if let Some(directory) = self.directory.as_deref().map(quote_path) {
            steps.push(("View", format!("plyglass view {directory}")));
            steps.push(("Export", format!("plyglass export {directory} --out report.html")));
        }
        print_properties(&steps.into_iter().map(|(label, text)| (label.into(), text)).collect());
    }

    /// As [`Self::print_result`], with the run's own document, excluded rows and `summary.json`.
    pub fn print_run<S: Reported>(&self, run: &Run<S>, link: Result<ResultLink, LinkError>) -> Result<()> {
        print_exclusions(&run.manifest, 5);
        self.print_result(&S::create_short_document(run), &self.json.then(|| create_summary(run)), Some(link))
    }
}
