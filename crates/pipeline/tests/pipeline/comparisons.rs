//! Comparison links: honest ones hold, and no edit of their paired figures is called identical.

use plyglass_runs::{Agreement, Comparison, ComparisonClaim, PairedFigures, ResultLink, Run, TacticsSpec};

use crate::fake_host::{FakeHost, create_request, run_eval};

fn run_pair(host: &FakeHost, limits: [usize; 2]) -> [Run<TacticsSpec>; 2] {
    [("a/step_1", limits[0]), ("a/step_2", limits[1])]
        .map(|(model, limit)| run_eval(host, model, &create_request(limit)).unwrap())
}

fn create_claim([first, second]: &[Run<TacticsSpec>; 2]) -> ComparisonClaim {
    let url = Comparison::new(first, second).to_link().unwrap().to_url("").unwrap();
    let Ok(ResultLink::Comparison(claim)) = ResultLink::parse(&url) else { panic!("expected a comparison link") };
    *claim
}

fn verify_claim(claim: &ComparisonClaim, reruns: &[Run<TacticsSpec>; 2]) -> Agreement {
    if claim.is_edited() {
        return Agreement::Edited;
    }
    let verdicts = [0, 1].map(|side| claim.runs[side].verify(&reruns[side], None));
    claim.verify_figures(reruns.each_ref(), verdicts.each_ref())
}

#[test]
fn an_honest_comparison_holds_on_either_device() {
    for limits in [[1, 1], [7, 25], [60, 60], [200, 60]] {
        let runs = run_pair(&FakeHost::default(), limits);
        assert_eq!(verify_claim(&create_claim(&runs), &runs), Agreement::Identical, "{limits:?}");
        let agreement = verify_claim(&create_claim(&run_pair(&FakeHost::with_gpu(), limits)), &runs);
        assert!(matches!(agreement, Agreement::Identical | Agreement::WithinRounding), "{limits:?}: {agreement:?}");
    }
}

#[test]
fn an_edited_figure_is_caught() {
    let runs = run_pair(&FakeHost::default(), [60, 60]);
    let verify_edit = |edit: fn(&mut PairedFigures)| {
        let mut claim = create_claim(&runs);
        edit(&mut claim.figures);
        verify_claim(&claim, &runs)
    };
    assert_eq!(verify_edit(|figures| figures.differences[0].difference.value += 0.001), Agreement::Edited);
    assert_eq!(
        verify_edit(|figures| figures.differences[0].means = figures.differences[0].means.map(|mean| mean + 0.01)),
        Agreement::Edited
    );
    assert_eq!(verify_edit(|figures| figures.pair_count += 1), Agreement::Edited);
    assert_eq!(verify_edit(|figures| figures.pair_count -= 1), Agreement::Differs);
    assert_eq!(verify_edit(|figures| figures.flipped_count ^= 1), Agreement::Differs);
    assert_eq!(verify_edit(|figures| figures.differences[0].difference.low += 0.001), Agreement::Differs);
    assert_eq!(verify_edit(|figures| figures.agreement.as_mut().unwrap().value += 0.001), Agreement::Differs);
}
