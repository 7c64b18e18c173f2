use std::io::{BufWriter, Write, stdout};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use plyglass_formats::{ProblemSet, PuzzleSet, format_puzzle_line};
use plyglass_games::go::{MoveOutcome, Problem, Proof};
use plyglass_games::{Puzzle, PuzzleText};
use plyglass_remote::lichess::add_histories;
use plyglass_runs::bundled;

use crate::inputs::read_puzzles;
use crate::network::Network;
use crate::options::SelectionOptions;
use crate::table::print_exclusions;

#[derive(Args)]
pub struct Arguments {
    /// Puzzle or SGF files, an address or a bundled name
    #[arg(value_name = "FILE", default_value = bundled::PUZZLES[0].name)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    selection: SelectionOptions,
    /// Get from Lichess the games of the rows that have only a position
    #[arg(long)]
    fetch_histories: bool,
    /// List each enclosed Go problem's first moves that win without ko
    #[arg(long)]
    prove: bool,
    /// Has no effect, as the output is always JSON
    #[arg(long = "json")]
    _json: bool,
}

/// The first moves that the solver proves, if the problem is enclosed.
fn find_winning_moves(problem: &Problem) -> Option<Vec<String>> {
    let list_wins = |(proof, _): (Proof, _)| {
        proof
            .first_moves(problem.turn())
            .filter(|&(_, outcome)| outcome == MoveOutcome::Wins)
            .map(|(point, _)| point.map_or("pass".into(), |point| point.name(problem.size)))
            .collect()
    };
    Proof::of(problem).map(list_wins)
}

fn format_problem_line(problem: &Problem, includes_proof: bool) -> String {
    let accepted: Vec<_> = problem.accepted().iter().map(|point| point.name(problem.size)).collect();
    let Problem { id, size, rating, subset, .. } = problem;
    let line = serde_json::json!({
        "puzzle_id": id,
        "accepted": accepted,
        "size": size,
        "aim": problem.get_objective_text(),
        "rating": rating,
        "subset": subset,
        "proven": includes_proof.then(|| find_winning_moves(problem)),
    });
    format!("{line}\n")
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let (_, files) = read_puzzles(&self.files)?;
        let selection = self.selection.selection();
        let mut out = BufWriter::new(stdout().lock());
        let manifest = if ProblemSet::is_in(&files) {
            let set = ProblemSet::read(&files, &selection)?;
            set.problems
                .iter()
                .try_for_each(|problem| out.write_all(format_problem_line(problem, self.prove).as_bytes()))?;
            set.manifest
        } else {
            let mut set = PuzzleSet::read(&files, &selection, |_| Ok(()))?;
            if self.fetch_histories {
                let mut texts: Vec<PuzzleText> = set.puzzles.iter().map(Into::into).collect();
                let added_count = pollster::block_on(add_histories(&Network, &mut texts))?;
                eprintln!("{added_count} of {} puzzles got their games", texts.len());
                set.puzzles = texts.into_iter().map(Puzzle::try_from).collect::<Result<_, _>>()?;
            }
            set.puzzles.iter().try_for_each(|puzzle| out.write_all(format_puzzle_line(puzzle).as_bytes()))?;
            set.manifest
        };
        out.flush()?;
        print_exclusions(&manifest, usize::MAX);
        Ok(())
    }
}
