//! Adding parts to a stored run: which of the planned inputs it has already, and which it has besides.

use std::collections::BTreeSet;

use crate::{ArtifactRef, Differences, ResumeError, Spec, SpecField, TacticsSpec};

/// An input of the extended run, by its indices in the stored run and in the planned one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct AlignedInput {
    pub stored: Option<usize>,
    pub planned: Option<usize>,
}

impl AlignedInput {
    /// Whether it is planned, or has stored records. `has_records` takes its stored index.
    pub fn is_needed(self, has_records: impl Fn(usize) -> bool) -> bool {
        self.planned.is_some() || self.stored.is_some_and(has_records)
    }

    /// Prefers the planned item, which has the current name.
    pub fn select<'a, T>(self, stored: &'a [T], planned: &'a [T]) -> &'a T {
        let planned_item = self.planned.map(|index| &planned[index]);
        planned_item.or(self.stored.map(|index| &stored[index])).expect("an input is in at least one run")
    }
}

/// Lists the inputs that only `stored` has, and then the `planned` ones. Inputs match by hash, even after a rename.
pub(crate) fn align_inputs(stored: &[ArtifactRef], planned: &[ArtifactRef]) -> Result<Vec<AlignedInput>, ResumeError> {
    let mut inputs: Vec<_> =
        (0..planned.len()).map(|index| AlignedInput { stored: None, planned: Some(index) }).collect();
    let mut unmatched: Vec<_> = (0..stored.len()).collect();
    for is_name_required in [true, false] {
        for (input, artifact) in inputs.iter_mut().zip(planned).filter(|(input, _)| input.stored.is_none()) {
            let is_match = |&index: &usize| {
                stored[index].sha256 == artifact.sha256 && (!is_name_required || stored[index].name == artifact.name)
            };
            input.stored = unmatched.iter().position(is_match).map(|position| unmatched.remove(position));
        }
    }
    for ArtifactRef { name, sha256, .. } in unmatched.iter().map(|&index| &stored[index]) {
        let mut added = planned.iter().zip(&inputs).filter(|(_, input)| input.stored.is_none());
        if let Some((changed, _)) = added.find(|(artifact, _)| artifact.name == *name) {
            let actual = changed.sha256.clone();
            return Err(ResumeError::InputChanged { name: name.clone(), expected: sha256.clone(), actual });
        }
    }
    Ok(unmatched.into_iter().map(|index| AlignedInput { stored: Some(index), planned: None }).chain(inputs).collect())
}

/// Collects what keeps a stored run's parts from continuing under the planned ones.
#[derive(Default)]
pub(crate) struct Conflicts(pub BTreeSet<SpecField>);

impl Conflicts {
    /// The spec of a part that both runs have. It keeps the device that computed its stored records.
    pub fn continue_part(&mut self, stored: &TacticsSpec, has_records: bool, planned: TacticsSpec) -> TacticsSpec {
        self.0.extend(stored.find_resume_conflicts(&planned).0);
        if has_records { TacticsSpec { compute: stored.compute.clone(), ..planned } } else { planned }
    }

    pub fn into_result(self) -> Result<(), ResumeError> {
        Differences(self.0.into_iter().collect()).into_resume_result()
    }
}

#[test]
fn inputs_match_by_hash_and_a_changed_one_is_refused() {
    let create_artifacts = |items: &[(&str, &str)]| -> Vec<_> {
        items.iter().map(|&(name, hash)| ArtifactRef { sha256: hash.into(), ..ArtifactRef::files([name]) }).collect()
    };
    let stored = create_artifacts(&[("deleted", "1"), ("old name", "2"), ("kept", "3")]);
    let planned = create_artifacts(&[("copy", "3"), ("kept", "3"), ("new name", "2")]);
    let indices: Vec<_> =
        align_inputs(&stored, &planned).unwrap().iter().map(|input| (input.stored, input.planned)).collect();
    assert_eq!(indices, [(Some(0), None), (None, Some(0)), (Some(2), Some(1)), (Some(1), Some(2))]);
    let changed = align_inputs(&stored, &create_artifacts(&[("kept", "4")]));
    assert!(matches!(changed, Err(ResumeError::InputChanged { .. })));
}
