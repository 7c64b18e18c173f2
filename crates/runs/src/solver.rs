//! How a spec names a solver.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{ArtifactRef, Compute, sha256};

/// A solver, without anything that could run a program or reach a server: specs are shared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum SolverSpec {
    Model {
        model: ArtifactRef,
        compute: Compute,
    },
    /// A UCI engine, by the name that it reports. `limit` follows `go`.
    Engine {
        name: String,
        options: Vec<(String, String)>,
        limit: String,
    },
    /// A model on an OpenAI-compatible completions server, by the server's name for it.
    Server {
        name: String,
        /// The contents of its `notation.json`.
        notation: Value,
    },
    Random,
}

impl SolverSpec {
    pub const SUNFISH_LIMIT: &str = "nodes 1000";

    pub fn name(&self) -> &str {
        match self {
            Self::Model { model, .. } => &model.name,
            Self::Engine { name, .. } | Self::Server { name, .. } => name,
            Self::Random => "Random mover",
        }
    }

    pub fn is_sunfish(&self) -> bool {
        matches!(self, Self::Engine { name, options, .. } if name.to_lowercase().starts_with("sunfish") && options.is_empty())
    }

    pub fn limit(&self) -> Option<&str> {
        if let Self::Engine { limit, .. } = self { Some(limit) } else { None }
    }

    pub fn model(&self) -> Option<(&ArtifactRef, &Compute)> {
        if let Self::Model { model, compute } = self { Some((model, compute)) } else { None }
    }

    /// Everything that decides its moves, without a model's name and device name.
    pub(crate) fn get_identity(&self) -> Value {
        let mut identity = match self {
            Self::Model { model, compute } => json!([model.sha256, compute.precision, compute.device_kind]),
            Self::Engine { name, options, limit } => json!([name, options, limit]),
            Self::Server { name, notation } => json!([name, notation]),
            Self::Random => json!([]),
        };
        identity.sort_all_objects();
        identity
    }

    /// A model's own artifact, or [`Self::to_artifact`] for any other solver.
    pub fn get_artifact(&self) -> ArtifactRef {
        self.model().map_or_else(|| self.to_artifact(), |(model, _)| model.clone())
    }

    /// What a tactics spec holds as its `model`. The hash is that of the solver's name and settings.
    pub fn to_artifact(&self) -> ArtifactRef {
        ArtifactRef { sha256: sha256(self.get_identity().to_string()), ..ArtifactRef::files([self.name()]) }
    }
}
