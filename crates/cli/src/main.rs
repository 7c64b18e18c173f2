//! The `plyglass` command.

#![deny(clippy::print_stdout, reason = "println! panics when standard output is closed: use table::print_line")]

// Unlike the standard macro, this one does not panic when the reader of standard error has gone.
#[macro_use(eprintln)]
extern crate anstream;

mod card_cache;
mod checkpoints;
mod clock;
mod commands;
mod config_file;
mod eval_options;
mod export_options;
mod files;
mod game_host;
mod host;
mod hub_cache;
mod inputs;
mod interpreter;
mod match_runner;
mod network;
mod options;
mod output;
mod parallel;
mod position_query;
mod progress;
mod record_store;
mod run_directory;
mod site_server;
mod solver_list;
mod solver_options;
mod solvers;
mod table;
mod training_data;

use std::env;
use std::io::ErrorKind;
use std::process::ExitCode;

use clap::Parser;

/// Every layer allocates its output, and the system allocator would return those pages to the kernel each time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Evaluate chess language models on puzzles and in matches, train them, and test chat models on Go.
#[derive(Parser)]
#[command(name = "plyglass", version)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
}

/// Without a desktop session, Mesa's layer that orders GPUs prints errors about Wayland to standard error.
fn disable_unused_device_selection() {
    let variables = ["XDG_RUNTIME_DIR", "DRI_PRIME", "MESA_VK_DEVICE_SELECT"];
    if cfg!(target_os = "linux") && variables.iter().all(|name| env::var_os(name).is_none()) {
        // SAFETY: `main` calls this before it starts any thread.
        unsafe { env::set_var("NODEVICE_SELECT", "1") };
    }
}

fn main() -> ExitCode {
    disable_unused_device_selection();
    let Err(error) = Arguments::parse().command.run() else { return ExitCode::SUCCESS };
    if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    eprintln!("error: {}", table::escape_control_characters(&format!("{error:#}")));
    ExitCode::FAILURE
}
