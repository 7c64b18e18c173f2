//! Measures the bundled models, and writes the Models page's results and the example runs to `assets/gallery`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::native::build_cli;
use crate::shell::{create_command, get_repository_root, get_target_directory, remove_directory, run_command};
use crate::tools;

/// Each model, with the bundled sets that it can read. `lichess` has no histories.
const MODELS: [(&str, &[&str]); 4] = [
    ("control-hrm-2", &["mined", "lichess"]),
    ("lan-causal", &["mined"]),
    ("three-token", &["mined"]),
    ("lan-hrm", &["mined"]),
];
/// In f32, a rerun on any other device agrees in nearly every sample.
const COMPUTE_FLAGS: &str = "--precision f32 --device cpu";
const RUN_FILES: [&str; 3] = ["evaluation_spec.json", "benchmark_manifest.json", "traces.jsonl"];

/// Runs `program` into an empty `output_directory`, and returns its link's fragment.
fn measure(program: &str, arguments: &str, output_directory: &Path) -> Result<String> {
    remove_directory(output_directory)?;
    let log_path = output_directory.with_extension("txt");
    let mut command = create_command(program);
    command.args(arguments.split(' ')).arg("--out").arg(output_directory).stdout(fs::File::create(&log_path)?);
    run_command(&mut command)?;
    let output = fs::read_to_string(log_path)?;
    let (_, route) = output.trim().rsplit_once("#/").with_context(|| format!("`{arguments}` printed no link"))?;
    Ok(format!("#/{route}"))
}

fn list_leaderboard_commands() -> Vec<String> {
    let mut commands = Vec::new();
    for (model, sets) in MODELS {
        commands.extend(sets.iter().map(|set| format!("eval --model {model} --puzzles {set} {COMPUTE_FLAGS}")));
        commands.push(format!("match --model {model}"));
    }
    commands.extend(["mined", "lichess"].map(|set| format!("eval --model-random --puzzles {set}")));
    commands
}

/// Each example's directory name, with its command.
fn list_example_commands() -> [(&'static str, String); 3] {
    [
        ("puzzles", format!("eval --puzzles lichess --limit 200 --sample-seed 1 {COMPUTE_FLAGS}")),
        ("sweep", format!("sweep --model lan-causal --limit 50 {COMPUTE_FLAGS}")),
        ("match", "match --games 6".into()),
    ]
}

/// Builds the CLI, unless `prebuilt_program` is the path of one.
pub fn generate(prebuilt_program: Option<&str>) -> Result<()> {
    if prebuilt_program.is_none() {
        build_cli()?;
        tools::install_python_packages("tests/requirements.txt")?;
    }
    let program = prebuilt_program.unwrap_or("plyglass");
    let work_directory = get_target_directory().join("gallery");
    fs::create_dir_all(&work_directory)?;
    let examples = list_example_commands();
    for (name, arguments) in &examples {
        measure(program, arguments, &work_directory.join(name))?;
    }
    let mut links = String::new();
    for arguments in list_leaderboard_commands() {
        links += &(measure(program, &arguments, &work_directory.join("leaderboard"))? + "\n");
    }

    // The assets change only after every run has finished.
    let gallery = get_repository_root().join("assets/gallery");
    remove_directory(&gallery)?;
    for (name, _) in examples {
        fs::create_dir_all(gallery.join(name))?;
        for file in RUN_FILES {
            fs::copy(work_directory.join(name).join(file), gallery.join(name).join(file))?;
        }
    }
    Ok(fs::write(gallery.join("leaderboard.txt"), links)?)
}
