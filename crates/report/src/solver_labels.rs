//! Names that tell the solvers and the sets of one table apart.

use plyglass_runs::{ArtifactRef, SolverSpec};

/// Adds the start of its hash to each name that occurs more than once.
fn disambiguate_names(names: Vec<String>, get_hash: impl Fn(usize) -> String) -> Vec<String> {
    let create_label = |(index, name): (usize, &String)| match names.iter().filter(|other| *other == name).count() {
        1 => name.clone(),
        _ => format!("{name} ({:.6})", get_hash(index)),
    };
    names.iter().enumerate().map(create_label).collect()
}

/// An engine's label has its limit and its options, as its strength depends on them.
pub fn list_solver_labels(solvers: &[SolverSpec]) -> Vec<String> {
    let format_name = |solver: &SolverSpec| match solver {
        SolverSpec::Engine { name, options, limit } => {
            let options: String = options.iter().map(|(name, value)| format!(", {name}={value}")).collect();
            format!("{name} ({limit}{options})")
        }
        _ => solver.name().into(),
    };
    disambiguate_names(solvers.iter().map(format_name).collect(), |index| solvers[index].get_artifact().sha256)
}

pub fn list_set_labels(sets: &[ArtifactRef]) -> Vec<String> {
    disambiguate_names(sets.iter().map(|set| set.name.clone()).collect(), |index| sets[index].sha256.clone())
}

#[test]
fn equal_names_get_their_hashes() {
    let sets = [("a", "1111111"), ("b", "2222222"), ("a", "3333333")]
        .map(|(name, hash)| ArtifactRef { sha256: hash.into(), ..ArtifactRef::files([name]) });
    assert_eq!(list_set_labels(&sets), ["a (111111)", "b", "a (333333)"]);
}
