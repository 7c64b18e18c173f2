//! Suites, and adding checkpoints to a sweep.

use plyglass_eval::tactics::Metric;
use plyglass_pipeline::{Device, Scope, SolverSource, SuiteInputs, SuiteRequest, plan_suite, plan_sweep};
use plyglass_report::conditions::describe_sweep_run;
use plyglass_runs::{Precision, ResultLink, Run, SolverSpec, Spec, SuiteSpec, SweepSpec, TableAgreement};
use pollster::block_on;

use crate::fake_host::{FakeHost, FakeSolver, Source, create_request, run_sweep};

/// The models, and then the random mover.
fn create_inputs<'a>(host: &'a FakeHost, models: &[Source]) -> SuiteInputs<'a, FakeHost> {
    let baseline = SolverSource::External(FakeSolver(SolverSpec::Random).into());
    let solvers = models.iter().copied().map(SolverSource::Model).chain([baseline]).map(Some).collect();
    SuiteInputs { host, solvers, sets: vec![Some(&())], device: Device::Gpu }
}

fn plan_run(inputs: &SuiteInputs<FakeHost>) -> Run<SuiteSpec> {
    let solvers: Vec<_> = inputs.solvers.iter().flatten().cloned().collect();
    let request = SuiteRequest { evaluation: create_request(30), metrics: vec![Metric::Pass(4)] };
    block_on(plan_suite(inputs.host, &solvers, &[&()], &request, |_| {})).unwrap()
}

#[test]
fn a_cell_that_fails_does_not_stop_the_others() {
    let host = FakeHost::with_gpu();
    let inputs = create_inputs(&host, &["a"]);
    let mut run = plan_run(&inputs);
    host.gpu_lifetime.set(Some(10));
    let error = block_on(inputs.finish_suite(&mut run, |_| {})).unwrap_err();
    assert!(error.to_string().ends_with("a on puzzles: device lost"), "{error}");
    assert_eq!([0, 1].map(|cell_index| run.list_remaining_of(cell_index).len()), [20, 0]);
}

#[test]
fn a_rerun_refutes_an_edited_significance_mark() {
    let host = FakeHost::with_gpu();
    let inputs = create_inputs(&host, &["a", "short"]);
    let mut run = plan_run(&inputs);
    block_on(inputs.finish_suite(&mut run, |_| {})).unwrap();
    let url = run.to_link().unwrap().to_url("").unwrap();
    let Ok(ResultLink::Suite(mut claim)) = ResultLink::parse(&url) else { panic!("expected a suite's link") };
    let verify_claim = |claim: &_, scope| block_on(inputs.verify_suite(claim, scope, |_, _, _| {}, |_, _| {})).unwrap();
    assert_eq!(verify_claim(&claim, Scope::Whole), TableAgreement::Identical);
    claim.tables[0].groups[2] = vec![0];
    assert_eq!(verify_claim(&claim, Scope::Whole), TableAgreement::Differs);
    assert_eq!(verify_claim(&claim, Scope::SpotCheck { seed: 1 }), TableAgreement::NotRerun);

    let get_claim = plyglass_runs::SuiteCell::get_run_mut;
    for cell in claim.suite.cells.iter_mut().filter_map(get_claim) {
        cell.spec.header.release = "0.0.1".into();
    }
    assert_eq!(verify_claim(&claim, Scope::Whole), TableAgreement::OtherRounding);
    let estimate = plyglass_eval::statistics::Estimate { value: 2.0, low: 0.0, high: 2.0 };
    claim.tables[0].figures[0] = Some(plyglass_runs::CellFigure::Estimate(estimate));
    assert_eq!(verify_claim(&claim, Scope::Whole), TableAgreement::Differs);
}

#[test]
fn a_new_checkpoint_that_int8_distorts_leaves_the_stored_ones_in_int8() {
    let host = FakeHost::default();
    let request = create_request(3);
    let stored = run_sweep(&host, &["b"], &request).unwrap();
    let (planned, _) = block_on(plan_sweep(&host, vec!["a-fragile", "b", "c"], &(), &request, |_| {})).unwrap();
    let sweep = SweepSpec::resume(planned, stored).unwrap();
    let precisions = sweep.spec.checkpoints.iter().map(|spec| spec.compute.as_ref().unwrap().precision);
    assert!(precisions.eq([Precision::F32, Precision::Int8, Precision::Int8]));
    assert_eq!([0, 1, 2].map(|index| sweep.list_remaining_of(index).len()), [3, 0, 3]);
    assert!(describe_sweep_run(&sweep).iter().any(|(_, text)| text.starts_with("f32 for a-fragile")));
}
