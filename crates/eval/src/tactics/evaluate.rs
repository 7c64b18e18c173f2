//! Running a model on puzzles.

use plyglass_games::notation::Token;
use plyglass_games::{Puzzle, uci};

use super::line_following::{Line, follow_lines};
use super::{Decoding, LineStatus, Outcome, Probabilities, Record, Settings, judge_line_move};
use crate::model::{ModelError, MoveDistribution, MoveQuery, Predictor, SeededRng, TreeDecoder};

impl Decoding {
    /// The probability that one sample is correct, from the model's probabilities on the target and on all legal moves.
    pub fn compute_success_probability(self, target_probability: f64, legal_probability: f64) -> f64 {
        match self {
            Self::Legal if legal_probability > 0.0 => (target_probability / legal_probability).min(1.0),
            _ => target_probability,
        }
    }
}

/// How the tokens after the first pass are divided into passes. Both schedules sample from the same distributions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// Computes only the tokens that are needed: a pass for each step of generation, and for each turn of a line.
    Sequential,
    /// Computes all later turns of a line with the first step of generation, including turns after one that fails.
    /// It suits a GPU, where each pass ends in a readback.
    Speculative,
}

/// Evaluates validated puzzles together, each with its index in the run.
pub async fn evaluate<P: Predictor>(
    model: &mut TreeDecoder<P>,
    puzzles: &[(usize, &Puzzle)],
    settings: &Settings,
) -> Result<Vec<Record>, ModelError> {
    evaluate_with_schedule(model, puzzles, settings, Schedule::Sequential).await
}

/// As [`evaluate`], with the passes of `schedule`.
pub async fn evaluate_with_schedule<P: Predictor>(
    model: &mut TreeDecoder<P>,
    puzzles: &[(usize, &Puzzle)],
    settings: &Settings,
    schedule: Schedule,
) -> Result<Vec<Record>, ModelError> {
    model.reset(settings.sampling);
    let prompts: Vec<_> = puzzles.iter().map(|(_, puzzle)| model.notation.prompt(&puzzle.game, 0)).collect();
    let add_query = |((_, puzzle), prompt): (&(usize, &Puzzle), &Vec<Token>)| {
        let start = model.open(prompt);
        model.add_move_query(start, puzzle.game.position())
    };
    let queries: Vec<_> = puzzles.iter().zip(&prompts).map(add_query).collect();
    model.compute().await?;
    let move_distributions: Vec<_> = queries.iter().map(|query| model.get_move_distribution(query)).collect();

    let mut lines = Vec::new();
    let mut first_turns = Vec::new();
    for (record_index, (&(_, puzzle), moves)) in puzzles.iter().zip(&move_distributions).enumerate() {
        let best = moves.best().expect("the target is legal");
        let line_status = judge_line_move(puzzle, 0, Some(uci(best)));
        if line_status == LineStatus::Continues {
            let mut line = Line::new(record_index, puzzle, prompts[record_index].clone(), queries[record_index].start);
            if schedule == Schedule::Speculative {
                line.add_all_queries(model)?;
            }
            lines.push(line);
        }
        first_turns.push((best, line_status));
    }
    let rng = |query_index: usize, sample| SeededRng::new(settings.seed, &puzzles[query_index].1.id, sample);
    let mut answers = sample_answers(model, &queries, &move_distributions, settings, rng).await?.into_iter();

    let mut records = Vec::new();
    for (((&(index, puzzle), prompt), query), moves) in
        puzzles.iter().zip(prompts).zip(&queries).zip(&move_distributions)
    {
        let notation = &model.notation;
        let position = &query.position;
        let samples = answers
            .by_ref()
            .take(settings.samples)
            .map(|tokens| (notation.read(position, &tokens).found, notation.text(position, &tokens)));
        let (best, line_status) = first_turns[records.len()];
        let best_legal_outcome = Outcome::of(puzzle, Some(uci(best)));
        let probabilities = Probabilities {
            target_probability: moves
                .iter()
                .filter(|&(played, _)| puzzle.accepted().any(|accepted| accepted == played))
                .map(|(_, probability)| probability)
                .sum(),
            legal_probability: moves.total(),
            best_legal_uci: uci(best),
            best_legal_outcome,
            whole_line: line_status != LineStatus::Failed,
            decoding: settings.decoding,
        };
        records.push(Record {
            probabilities: Some(probabilities),
            move_probabilities: Some(moves.into()),
            ..Record::judge(index, puzzle, prompt, samples.collect())
        });
    }
    for failed in follow_lines(model, lines).await? {
        records[failed].probabilities.as_mut().expect("set above").whole_line = false;
    }
    Ok(records)
}

/// Every query's samples, one after another. `rng` takes the indices of a query and of a sample.
pub(crate) async fn sample_answers<P: Predictor>(
    model: &mut TreeDecoder<P>,
    queries: &[MoveQuery],
    move_distributions: &[MoveDistribution],
    settings: &Settings,
    rng: impl Fn(usize, usize) -> SeededRng + Copy,
) -> Result<Vec<Vec<Token>>, ModelError> {
    let rngs = (0..queries.len())
        .flat_map(|query_index| (0..settings.samples).map(move |sample| (query_index, rng(query_index, sample))));
    if settings.decoding == Decoding::Legal {
        let truncated: Vec<_> = move_distributions.iter().map(|moves| moves.truncate(&settings.sampling)).collect();
        let encode_sample = |(query_index, mut rng): (usize, SeededRng)| {
            truncated[query_index]
                .sample(&mut rng)
                .map_or(Vec::new(), |played| model.notation.encode_move(&queries[query_index].position, played))
        };
        return Ok(rngs.map(encode_sample).collect());
    }
    let mut sequences: Vec<_> = rngs.map(|(query_index, rng)| queries[query_index].start_sequence(Some(rng))).collect();
    model.complete(&mut sequences, settings.full_generation).await?;
    Ok(sequences.into_iter().map(|sequence| sequence.tokens).collect())
}
