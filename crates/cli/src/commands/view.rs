use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use crate::site_server::{SiteFiles, SiteServer};
use crate::table::print_line;

/// Where a wheel or an archive keeps the site, relative to the executable's directory.
const INSTALLED_SITE: &str = "../share/plyglass/site";

#[derive(Args)]
pub struct Arguments {
    /// Run directories to open
    #[arg(value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// The port on localhost. Printed links name the default, and 0 takes any free port
    #[arg(long, default_value_t = 8080)]
    port: u16,
    /// Do not open a browser. None is opened unless standard output is a terminal
    #[arg(long)]
    no_open: bool,
    /// A site that `cargo xtask site` built [default: the one that was installed with this command]
    #[arg(long, value_name = "DIR")]
    site_directory: Option<PathBuf>,
}

fn get_installed_site() -> io::Result<PathBuf> {
    Ok(std::env::current_exe()?.canonicalize()?.with_file_name("").join(INSTALLED_SITE))
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let site_directory = self.site_directory.map_or_else(get_installed_site, Ok)?;
        let server = SiteServer::bind(SiteFiles::list(&site_directory, &self.runs)?, self.port)?;
        let fragment = if self.runs.is_empty() { String::new() } else { format!("#/open/{}", self.runs.len()) };
        let url = format!("http://localhost:{}/{fragment}", server.get_port());
        print_line(&url)?;
        eprintln!("Serving Plyglass to this computer only. Press Ctrl+C to stop.");
        if !self.no_open
            && io::stdout().is_terminal()
            && let Err(error) = open::that_detached(&url).context("cannot open a browser: open the URL above")
        {
            eprintln!("note: {error}");
        }
        server.serve();
        Ok(())
    }
}
