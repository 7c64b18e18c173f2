//! pass@k on puzzles.

mod averaging;
mod breakdowns;
mod evaluate;
mod grading;
mod line_following;
mod metric;
mod record;
mod settings;
mod summary;
mod validation;
mod whole_line;
mod with_solver;

pub use averaging::{Average, PuzzleLayout, PuzzleWeights, strip_move_counters};
pub use breakdowns::Breakdowns;
pub(crate) use evaluate::sample_answers;
pub use evaluate::{Schedule, evaluate, evaluate_with_schedule};
pub use grading::{ErrorSeverity, Grade, Grader, GradingSummary, compute_win_probability};
pub use metric::{Metric, MetricUnit, ParseMetricError};
pub use record::{Outcome, Probabilities, Record};
pub use settings::{Decoding, Settings};
pub use summary::{MetricSet, Summary};
pub use validation::{ExclusionReason, validate_puzzle};
pub use whole_line::{LineStatus, judge_line_move};
pub use with_solver::evaluate_with_solver;
