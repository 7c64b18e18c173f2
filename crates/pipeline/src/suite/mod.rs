//! Planning, evaluating and verifying a suite.

mod execution;
mod planning;

use std::rc::Rc;

pub use execution::SuiteInputs;
pub use planning::{SuiteRequest, plan_suite};

use crate::Host;

/// Where a solver of any kind comes from.
pub enum SolverSource<H: Host> {
    Model(H::ModelSource),
    External(Rc<H::ExternalSolver>),
}

impl<H: Host> Clone for SolverSource<H> {
    fn clone(&self) -> Self {
        match self {
            Self::Model(source) => Self::Model(source.clone()),
            Self::External(solver) => Self::External(solver.clone()),
        }
    }
}
