//! Every kind of run directory that a release stored opens whole, and gives the figures that it was stored with.

use std::fs;
use std::path::Path;

use plyglass_report::{Reported, list_files};
use plyglass_runs::{ChatSpec, MANIFEST_FILE, MatchSpec, RECORDS_FILE, Run, SPEC_FILE, SweepSpec, TacticsSpec};
use serde_json::Value;

/// `pointer` names a figure in `summary.json`.
fn check_directory<S: Reported>(name: &str, pointer: &str) {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/stored").join(name);
    let read = |file| fs::read_to_string(directory.join(file)).unwrap();
    let records = read(RECORDS_FILE);
    let run = Run::<S>::read(&read(SPEC_FILE), &read(MANIFEST_FILE), &records).unwrap();
    assert_eq!(run.count_progress(), (records.lines().count(), records.lines().count()), "{name}");
    let (_, summary) = list_files(&run).into_iter().find(|(file, _)| file == "summary.json").unwrap();
    let get_figure = |summary: &str| serde_json::from_str::<Value>(summary).unwrap().pointer(pointer).unwrap().clone();
    assert_eq!(get_figure(&summary), get_figure(&read("summary.json")), "{name}");
}

#[test]
fn version_1_directories_open_whole() {
    check_directory::<TacticsSpec>("1/run", "/micro/pass@1");
    check_directory::<SweepSpec>("1/sweep", "/2/micro/pass@1");
    check_directory::<MatchSpec>("1/match", "/by_colour");
    check_directory::<ChatSpec>("1/chat", "/models/0/accuracy/value");
}
