//! Joining the shards of a run.

use thiserror::Error;

use crate::{Differences, Run, Shard, Spec, TacticsSpec};

/// An evaluation that can be split into shards.
pub trait ShardedSpec: Spec {
    fn get_shard(&self) -> Shard;
    fn set_shard(&mut self, shard: Shard);

    fn with_shard(&self, shard: Shard) -> Self {
        let mut spec = self.clone();
        spec.set_shard(shard);
        spec
    }
}

impl ShardedSpec for TacticsSpec {
    fn get_shard(&self) -> Shard {
        self.shard
    }

    fn set_shard(&mut self, shard: Shard) {
        self.shard = shard;
    }
}

/// Each `name` is the one that the caller gave a shard.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum MergeError {
    #[error("there are no shards")]
    NoShards,
    #[error("{name} and {first_name} are not one run: they differ in {differences}")]
    OtherRun { name: String, first_name: String, differences: Differences },
    #[error("{name} is shard {shard}, but {first_name} is shard {first_shard}")]
    OtherShardCount { name: String, shard: Shard, first_name: String, first_shard: Shard },
    #[error("{name} has {remaining_count} puzzles to go: run its command again to finish it")]
    Unfinished { name: String, remaining_count: usize },
    #[error("shard {0} is missing")]
    Missing(Shard),
    #[error("shard {0} is given more than once")]
    Duplicate(Shard),
}

fn check_shard<S: ShardedSpec>(
    (name, run): &(String, Run<S>),
    (first_name, first): &(String, Run<S>),
) -> Result<(), MergeError> {
    let name = name.clone();
    let first_name = first_name.clone();
    let shard = run.spec.get_shard();
    let first_shard = first.spec.get_shard();
    let differences = first.spec.find_differences(&run.spec.with_shard(first_shard));
    if !differences.is_empty() {
        return Err(MergeError::OtherRun { name, first_name, differences });
    }
    if !first_shard.iter_siblings().any(|sibling| sibling == shard) {
        return Err(MergeError::OtherShardCount { name, shard, first_name, first_shard });
    }
    match run.remaining().len() {
        0 => Ok(()),
        remaining_count => Err(MergeError::Unfinished { name, remaining_count }),
    }
}

impl<S: ShardedSpec> Run<S> {
    /// Joins all the shards of one run, each with a name for error messages.
    pub fn merge(shards: Vec<(String, Self)>) -> Result<Self, MergeError> {
        let named_first @ (_, first) = shards.first().ok_or(MergeError::NoShards)?;
        for shard in &shards {
            check_shard(shard, named_first)?;
        }
        for expected in first.spec.get_shard().iter_siblings() {
            match shards.iter().filter(|(_, shard)| shard.spec.get_shard() == expected).count() {
                0 => return Err(MergeError::Missing(expected)),
                1 => {}
                _ => return Err(MergeError::Duplicate(expected)),
            }
        }
        let mut whole = Self::new(first.spec.with_shard(Shard::WHOLE), first.manifest.clone());
        whole.extend(shards.into_iter().flat_map(|(_, shard)| shard.into_records()));
        Ok(whole)
    }
}
