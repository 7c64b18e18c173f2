//! One file for each subcommand.

mod batches;
mod capture;
mod chat;
mod compare;
mod eval;
mod eval_games;
mod export;
mod grade;
mod label;
mod lens;
mod list;
mod logits;
mod matches;
mod merge;
mod mine;
mod overlap;
mod probe;
mod problems;
mod puzzles;
mod quantize;
mod score;
mod suite;
mod sweep;
mod tournament;
#[cfg(feature = "train")]
mod train;
mod uci;
mod verify;
mod view;

use anyhow::Result;
use clap::{CommandFactory, Subcommand};

use crate::table::print_line;

#[derive(Subcommand)]
pub enum Command {
    /// Measure the pass@k of a model, an engine or a server on puzzles, or its move match on whole games
    Eval(Box<eval::Arguments>),
    /// Measure every checkpoint of one or more models
    Sweep(sweep::Arguments),
    /// Measure any solvers on any puzzle sets, as one table with significance marks
    Suite(Box<suite::Arguments>),
    /// Give the paired difference between two runs
    Compare(compare::Arguments),
    /// Measure how much win probability a run's wrong moves lose, with a UCI engine
    Grade(grade::Arguments),
    /// Write runs as an HTML report, tables, a chart or traces
    Export(export::Arguments),
    /// Find the evaluation positions that occur in a training corpus, and the scores without them
    Overlap(overlap::Arguments),
    /// Score samples that were generated elsewhere
    Score(score::Arguments),
    /// Print each puzzle as it is understood, as a line of JSON
    Puzzles(puzzles::Arguments),
    /// Join the shards of a run
    Merge(merge::Arguments),
    /// Rerun a link's evaluation, and exit with 0 if its claim holds
    Verify(verify::Arguments),
    /// Open the site in a browser, with the runs that are named
    View(view::Arguments),
    /// Play a match against an engine, another model or a random mover
    Match(Box<matches::Arguments>),
    /// Play a round robin, and rate its players
    Tournament(Box<tournament::Arguments>),
    /// Serve a model as a UCI engine
    Uci(uci::Arguments),
    /// Put Go problems or chess puzzles to chat models
    Chat(Box<chat::Arguments>),
    /// Print a fresh set of proven Go problems as SGF
    Problems(problems::Arguments),
    /// Write a checkpoint as one small file for hosting
    Quantize(quantize::Arguments),
    /// Print the logits at the last of some token ids, to compare with your own code
    Logits(logits::Arguments),
    /// Write the hidden states and the attention for one position as safetensors
    Capture(capture::Arguments),
    /// Measure accuracy after each layer, or each step of an HRM, with the logit lens
    Lens(lens::Arguments),
    /// Fit a linear probe that reads the board from each layer of a model that reads the game
    Probe(probe::Arguments),
    /// Train a model from a recipe
    #[cfg(feature = "train")]
    Train(train::Arguments),
    /// Write a recipe's batches to standard output, for another trainer
    ///
    /// A batch is little-endian 32-bit integers: a sequence's length, the number of tokens, the number of labels, and
    /// then the tokens and the labels. The label 4294967295 takes no part in the loss.
    Batches(batches::Arguments),
    /// Write positions with a UCI engine's best move, for a board model to train on
    Label(label::Arguments),
    /// Find puzzles in games, with a UCI engine
    Mine(mine::Arguments),
    /// List the bundled models and puzzles
    List {
        /// Print them as a line of JSON
        #[arg(long)]
        json: bool,
    },
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Eval(arguments) => arguments.run(),
            Self::Sweep(arguments) => arguments.run(),
            Self::Suite(arguments) => arguments.run(),
            Self::Tournament(arguments) => arguments.run(),
            Self::Export(arguments) => arguments.run(),
            Self::Overlap(arguments) => arguments.run(),
            Self::Score(arguments) => arguments.run(),
            Self::Puzzles(arguments) => arguments.run(),
            Self::Merge(arguments) => arguments.run(),
            Self::Verify(arguments) => arguments.run(),
            Self::View(arguments) => arguments.run(),
            Self::Match(arguments) => arguments.run(),
            Self::Uci(arguments) => arguments.run(),
            Self::Compare(arguments) => arguments.run(),
            Self::Grade(arguments) => arguments.run(),
            Self::Chat(arguments) => arguments.run(),
            Self::Problems(arguments) => arguments.run(),
            Self::Quantize(arguments) => arguments.run(),
            Self::Capture(arguments) => arguments.run(),
            Self::Probe(arguments) => arguments.run(),
            Self::Lens(arguments) => arguments.run(),
            Self::Logits(arguments) => arguments.run(),
            #[cfg(feature = "train")]
            Self::Train(arguments) => arguments.run(),
            Self::Batches(arguments) => arguments.run(),
            Self::Label(arguments) => arguments.run(),
            Self::Mine(arguments) => arguments.run(),
            Self::List { json } => list::print_bundled_items(json),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut crate::Arguments::command(), "plyglass", &mut script);
                print_line(String::from_utf8(script)?.trim_end())
            }
        }
    }
}
