//! The Bradley-Terry likelihood, its maximum, and its profile along one contrast. Strengths are in logits.

const MAX_ITERATIONS: usize = 200;
const TOLERANCE: f64 = 1e-9;
/// With a step this small in each strength, Newton's method cannot overshoot on a logistic likelihood.
const MAX_STEP: f64 = 0.5;

/// The games between two players, of which the first took `points`.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub players: [usize; 2],
    pub games: f64,
    pub points: f64,
    /// The variance of `points`, as a multiple of what independent wins and losses would give.
    pub design_effect: f64,
}

impl Edge {
    fn get_gap(&self, values: &[f64]) -> f64 {
        values[self.players[0]] - values[self.players[1]]
    }

    fn compute_information(&self, strengths: &[f64]) -> f64 {
        let gap = self.get_gap(strengths);
        self.games * compute_expected_score(gap) * compute_expected_score(-gap)
    }
}

fn compute_expected_score(gap: f64) -> f64 {
    1.0 / (1.0 + libm::exp(-gap))
}

pub(super) fn compute_dot_product(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Solves a positive definite system by Gaussian elimination.
fn solve_linear_system(mut matrix: Vec<Vec<f64>>, mut vector: Vec<f64>) -> Vec<f64> {
    for pivot in 0..vector.len() {
        let pivot_row = matrix[pivot].clone();
        for row in pivot + 1..vector.len() {
            let factor = matrix[row][pivot] / pivot_row[pivot];
            for (entry, subtrahend) in matrix[row].iter_mut().zip(&pivot_row) {
                *entry -= factor * subtrahend;
            }
            vector[row] -= factor * vector[pivot];
        }
    }
    for row in (0..vector.len()).rev() {
        vector[row] =
            (vector[row] - compute_dot_product(&matrix[row][row + 1..], &vector[row + 1..])) / matrix[row][row];
    }
    vector
}

/// Adds `step` to `strengths`, scaled down to [`MAX_STEP`]. Returns whether the iteration has converged.
fn apply_step(strengths: &mut [f64], step: &[f64]) -> bool {
    let length = step.iter().fold(0.0_f64, |max, change| max.max(change.abs()));
    for (strength, change) in strengths.iter_mut().zip(step) {
        *strength += change * (MAX_STEP / length).min(1.0);
    }
    length < TOLERANCE
}

/// `edges` connect all the players, and each gives both of its players some points.
pub(super) struct Likelihood {
    pub player_count: usize,
    pub edges: Vec<Edge>,
}

impl Likelihood {
    fn compute_log_likelihood(&self, strengths: &[f64]) -> f64 {
        let compute_term = |edge: &Edge| {
            let gap = edge.get_gap(strengths);
            edge.points * libm::log(compute_expected_score(gap))
                + (edge.games - edge.points) * libm::log(compute_expected_score(-gap))
        };
        self.edges.iter().map(compute_term).sum()
    }

    /// H⁻¹·`vector`, where H is the information matrix and `vector` sums to zero.
    fn divide_by_information(&self, strengths: &[f64], vector: Vec<f64>) -> Vec<f64> {
        // Adding 1 to every entry removes the null space, and keeps the solution that sums to zero.
        let mut matrix = vec![vec![1.0; self.player_count]; self.player_count];
        for edge in &self.edges {
            let [a, b] = edge.players;
            let information = edge.compute_information(strengths);
            matrix[a][a] += information;
            matrix[b][b] += information;
            matrix[a][b] -= information;
            matrix[b][a] -= information;
        }
        solve_linear_system(matrix, vector)
    }

    fn compute_newton_step(&self, strengths: &[f64]) -> Vec<f64> {
        let mut gradient = vec![0.0; self.player_count];
        for edge in &self.edges {
            let residual = edge.points - edge.games * compute_expected_score(edge.get_gap(strengths));
            gradient[edge.players[0]] += residual;
            gradient[edge.players[1]] -= residual;
        }
        self.divide_by_information(strengths, gradient)
    }

    pub fn fit_strengths(&self) -> Vec<f64> {
        let mut strengths = vec![0.0; self.player_count];
        for _ in 0..MAX_ITERATIONS {
            let step = self.compute_newton_step(&strengths);
            if apply_step(&mut strengths, &step) {
                break;
            }
        }
        strengths
    }

    /// Maximizes the likelihood where `contrast`·`strengths` = `target`. Returns the Lagrange multiplier, which is the
    /// slope of the negative profile log-likelihood.
    fn fit_constrained(&self, strengths: &mut [f64], contrast: &[f64], target: f64) -> f64 {
        let mut multiplier = 0.0;
        for _ in 0..MAX_ITERATIONS {
            let free_step = self.compute_newton_step(strengths);
            let direction = self.divide_by_information(strengths, contrast.into());
            let shortfall =
                target - compute_dot_product(contrast, strengths) - compute_dot_product(contrast, &free_step);
            multiplier = shortfall / compute_dot_product(contrast, &direction);
            let step: Vec<_> =
                free_step.iter().zip(&direction).map(|(free, other)| free + multiplier * other).collect();
            if apply_step(strengths, &step) {
                break;
            }
        }
        multiplier
    }

    /// The value of `contrast` at which the signed root of the likelihood-ratio statistic is `z_score`.
    ///
    /// The statistic is divided by the contrast's design effect (the Rao-Scott correction). `fitted` is the maximum.
    pub fn find_bound(&self, fitted: &[f64], contrast: &[f64], z_score: f64) -> f64 {
        let direction = self.divide_by_information(fitted, contrast.into());
        let compute_variance =
            |edge: &Edge| edge.design_effect * edge.compute_information(fitted) * edge.get_gap(&direction).powi(2);
        let variance: f64 = self.edges.iter().map(compute_variance).sum();
        let design_effect = variance / compute_dot_product(contrast, &direction);
        let threshold = self.compute_log_likelihood(fitted) - design_effect * z_score * z_score / 2.0;
        // The profile is concave, so Newton's method converges from Wald's bound.
        let mut bound = compute_dot_product(contrast, fitted) + z_score * variance.sqrt();
        let mut strengths = fitted.to_vec();
        for _ in 0..MAX_ITERATIONS {
            let slope = self.fit_constrained(&mut strengths, contrast, bound);
            let change = (self.compute_log_likelihood(&strengths) - threshold) / slope;
            bound += change;
            if change.abs() < TOLERANCE.sqrt() {
                break;
            }
        }
        bound
    }
}
