//! Planning, fallback and resume.

use plyglass_eval::tactics::Settings;
use plyglass_pipeline::{Device, EvalRequest, PipelineError, Replanner, plan_sweep};
use plyglass_report::conditions::{describe_sweep_run, describe_tactics_run};
use plyglass_report::export::{ExportRequest, Format};
use plyglass_report::tactics::{create_document, to_csv, to_jsonl};
use plyglass_runs::{Comparison, DeviceKind, Differences, Precision, Run, Selection, SpecField, TacticsSpec};
use pollster::block_on;

use crate::fake_host::{FakeHost, create_request, finish_run, run_eval, run_sweep};

fn keep_first_records(run: &Run<TacticsSpec>, count: usize) -> Run<TacticsSpec> {
    let mut partial = Run::new(run.spec.clone(), run.manifest.clone());
    partial.extend(run.records().take(count).cloned());
    partial
}

fn resume(host: &FakeHost, run: Run<TacticsSpec>) -> Result<Run<TacticsSpec>, PipelineError> {
    let plan = block_on(Replanner::new(host, vec![Some("a")], &(), Device::PreferGpu).plan(0, &run.spec))?;
    finish_run(host, &plan, run)
}

#[test]
fn the_cpu_finishes_after_a_device_loss_unless_the_gpu_was_demanded() {
    let host = FakeHost::with_gpu();
    host.gpu_lifetime.set(Some(2));
    let run = run_eval(&host, "a", &create_request(5)).unwrap();
    let devices: Vec<_> = run.records().map(|record| record.device.as_deref().unwrap()).collect();
    assert_eq!(devices, ["GPU", "GPU", "CPU", "CPU", "CPU"]);
    assert_eq!(*host.fallbacks.borrow(), ["device lost"]);
    assert!(run.has_mixed_devices());

    let demanded = run_eval(&host, "a", &EvalRequest { device: Device::Gpu, ..create_request(5) });
    assert_eq!(demanded.unwrap_err().to_string(), "device lost");
}

#[test]
fn a_gpu_that_fails_before_the_first_record_is_not_named_in_the_spec() {
    let host = FakeHost::with_gpu();
    host.gpu_lifetime.set(Some(0));
    let run = run_eval(&host, "a", &create_request(5)).unwrap();
    assert_eq!(run.spec.compute.as_ref().unwrap().device_kind, DeviceKind::Cpu);
    assert!(!run.has_mixed_devices());
}

#[test]
fn a_run_resumes_only_with_its_own_inputs_release_and_platform() {
    let host = FakeHost::default();
    let whole = run_eval(&host, "a", &create_request(10)).unwrap();
    let partial = keep_first_records(&whole, 4);
    assert!(resume(&host, partial.clone()).unwrap().records().eq(whole.records()));

    for revision in [&host.model_revision, &host.puzzle_revision] {
        revision.set(1);
        assert!(matches!(resume(&host, partial.clone()), Err(PipelineError::InputChanged { .. })));
        revision.set(0);
    }
    let mut older = partial.clone();
    older.spec.header.release = "0.0.1".into();
    assert_eq!(resume(&host, older).unwrap_err(), PipelineError::NotResumable(Differences(vec![SpecField::Release])));
    let browser = FakeHost { is_browser: true, ..FakeHost::default() };
    assert_eq!(
        resume(&browser, partial).unwrap_err(),
        PipelineError::NotResumable(Differences(vec![SpecField::Device]))
    );
}

#[test]
fn records_of_another_run_are_refused() {
    let host = FakeHost::default();
    let request = create_request(5);
    let [(_, spec), (_, manifest), (_, own_records)] = run_eval(&host, "a", &request).unwrap().stored_files();
    assert_eq!(Run::<TacticsSpec>::read(&spec, &manifest, &own_records).unwrap().records().len(), 5);
    let other_runs = [
        ("b", request.clone()),
        ("a", EvalRequest { settings: Settings { seed: 1, ..request.settings }, ..request.clone() }),
        ("a", EvalRequest { precision: Some(Precision::F32), ..request.clone() }),
        ("a", EvalRequest { selection: Selection { sample_seed: Some(1), ..Selection::first(5) }, ..request }),
    ];
    for (model, request) in other_runs {
        let [.., (_, records)] = run_eval(&host, model, &request).unwrap().stored_files();
        let error = Run::<TacticsSpec>::read(&spec, &manifest, &records).unwrap_err();
        assert!(error.to_string().contains("a record of another run"), "{error}");
    }
}

#[test]
fn a_sweep_scores_every_checkpoint_on_the_same_puzzles_and_lists_the_rest() {
    let sweep = run_sweep(&FakeHost::default(), &["long", "short"], &create_request(30)).unwrap();
    let list_ids = |index| sweep.part(index).records().map(|record| record.puzzle.id.clone()).collect::<Vec<_>>();
    assert_eq!(list_ids(0).len(), 30);
    assert_eq!(list_ids(0), list_ids(1));
    assert!(sweep.manifest.excluded[0].reason.contains("context of 200"), "{:?}", sweep.manifest);
}

#[test]
fn a_sweep_names_the_checkpoint_that_int8_distorts() {
    let sweep = run_sweep(&FakeHost::default(), &["a", "b-fragile"], &create_request(3)).unwrap();
    assert_eq!(describe_sweep_run(&sweep).last().unwrap().1, "f32 for all, as int8 distorts b-fragile");
    assert!(
        describe_tactics_run(&sweep.part(0)).last().unwrap().1.starts_with("f32 was chosen for another checkpoint")
    );
}

#[test]
fn too_many_checkpoints_are_refused_before_any_is_loaded() {
    let host = FakeHost::default();
    let error = block_on(plan_sweep(&host, vec!["a"; 501], &(), &create_request(3), |_| {})).unwrap_err();
    assert_eq!(error.to_string(), "a sweep has from 1 to 500 checkpoints, not 501");
    assert_eq!(host.load_count.get(), 0);
}

#[test]
fn every_export_names_the_filters_the_settings_and_an_unfinished_run() {
    let mut request = create_request(10);
    request.selection.theme = Some("mate".into());
    request.settings.sampling.top_k = Some(3);
    let run = keep_first_records(&run_eval(&FakeHost::default(), "a", &request).unwrap(), 4);
    let markdown = ExportRequest::from(Format::Markdown).render(&create_document(&run)).unwrap();
    for export in [to_csv(&run), String::from_utf8(markdown).unwrap(), to_jsonl(&run)] {
        for expected in ["theme mate", "top-k 3", "not the published protocol", "4 of 10"] {
            assert!(export.contains(expected), "{expected} is missing from {export}");
        }
    }
}

#[test]
fn a_run_does_not_differ_from_itself() {
    let run = run_eval(&FakeHost::default(), "a", &create_request(100)).unwrap();
    let differences = Comparison::new(&run, &run).list_differences();
    assert_eq!(differences.len(), 14);
    assert!(differences.iter().all(|row| row.difference.to_array() == [0.0; 3]), "{differences:?}");
}
