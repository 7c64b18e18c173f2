//! A tournament's ratings, cross table, summary and PGN.

use plyglass_eval::matches::{PairingOutcomes, Rating, Ratings, Score, Standings};
use plyglass_eval::statistics::Estimate;
use plyglass_runs::{CompositeSpec, Run, Spec, TournamentClaim, TournamentSpec, sha256, to_pretty_json};
use serde_json::{Value, json};

use crate::conditions::{describe_solver, push_progress};
use crate::files::SUMMARY_FILE;
use crate::matches::{PgnLabels, write_pgn};
use crate::properties::push_property;
use crate::solver_labels::list_solver_labels;
use crate::{Block, Cell, Document, Properties, Reported, Table};

pub fn format_title(spec: &TournamentSpec) -> String {
    format!("Tournament of {} players", spec.players.len())
}

/// Such as `lan-causal against Random mover`, for each match.
pub fn list_match_labels(spec: &TournamentSpec) -> Vec<String> {
    let labels = list_solver_labels(&spec.players);
    spec.iter_pairings().map(|[first, second]| format!("{} against {}", labels[first], labels[second])).collect()
}

pub fn describe_tournament(spec: &TournamentSpec) -> Properties {
    let settings = &spec.settings;
    let book = if settings.openings.is_some() { "custom openings" } else { "the built-in book" };
    let games = format!(
        "{} between each two players, from {book}, capped at {} plies, seed {}",
        settings.games, settings.max_plies, settings.seed
    );
    let mut properties = Properties::new();
    push_property(&mut properties, "Games", games);
    push_property(&mut properties, "Mate helper", if settings.opponent_helper { "on for all" } else { "off" });
    properties.extend(list_solver_labels(&spec.players).into_iter().zip(spec.players.iter().map(describe_solver)));
    push_property(&mut properties, "Played by", format!("Plyglass {}", spec.header.release));
    properties
}

fn count_points(score: Score) -> f64 {
    score.wins as f64 + score.draws as f64 / 2.0
}

fn format_rating(rating: Rating) -> Cell {
    // Adding zero turns −0 into 0.
    let round = |elo: f64| elo.round() + 0.0;
    let value = round(rating.value);
    match (rating.low.map(round), rating.high.map(round)) {
        (Some(low), Some(high)) => Cell::Interval { estimate: Estimate { value, low, high }, decimals: 0 },
        (Some(low), None) => format!("{value} [≥ {low}]").into(),
        (None, Some(high)) => format!("{value} [≤ {high}]").into(),
        (None, None) => Cell::Absent,
    }
}

/// Everything that follows from the games' results.
struct CrossTable {
    labels: Vec<String>,
    ratings: Ratings,
    /// Entry `[a][b]` is the score of the player `a` against `b`.
    scores: Vec<Vec<Score>>,
    /// The players' indices, from the highest rating.
    ranking: Vec<usize>,
    repeated_count: usize,
}

impl CrossTable {
    fn new(spec: &TournamentSpec, pairings: &[PairingOutcomes]) -> Self {
        let player_count = spec.players.len();
        let ratings = Ratings::fit(player_count, pairings);
        let mut scores = vec![vec![Score::default(); player_count]; player_count];
        for PairingOutcomes { players: [first, second], outcomes } in pairings {
            let score = Standings::new(outcomes).total;
            scores[*first][*second] = score;
            scores[*second][*first] = Score { wins: score.losses, losses: score.wins, ..score };
        }
        let get_rank_key = |player: usize| ratings.players[player].map_or(f64::MAX, |rating| -rating.value);
        let mut ranking: Vec<_> = (0..player_count).collect();
        ranking.sort_by(|&a, &b| get_rank_key(a).total_cmp(&get_rank_key(b)));
        let repeated_count =
            pairings.iter().flat_map(|pairing| &pairing.outcomes).filter_map(|game| game.repeats).count();
        Self { labels: list_solver_labels(&spec.players), ratings, scores, ranking, repeated_count }
    }

    fn sum_scores(&self, player: usize) -> Score {
        self.scores[player].iter().fold(Score::default(), |total, score| Score {
            wins: total.wins + score.wins,
            draws: total.draws + score.draws,
            losses: total.losses + score.losses,
            unfinished: total.unfinished + score.unfinished,
        })
    }

    fn iter_ranked_labels(&self) -> impl Iterator<Item = (usize, Cell)> {
        (1..).zip(&self.ranking).map(|(rank, &player)| (player, format!("{rank}. {}", self.labels[player]).into()))
    }

    fn create_rating_table(&self) -> Table {
        let mut table = Table::with_header(["Player", "Elo", "Points", "Wins", "Draws", "Losses", "Capped"]);
        for (player, label) in self.iter_ranked_labels() {
            let total = self.sum_scores(player);
            let rating = self.ratings.players[player].map_or(Cell::Absent, format_rating);
            let mut row = vec![label, rating, Cell::Number { value: count_points(total), decimals: 1 }];
            row.extend([total.wins, total.draws, total.losses, total.unfinished].map(Cell::from));
            table.rows.push(row);
        }
        table
    }

    fn create_score_table(&self) -> Table {
        let mut table = Table::with_header(["Player"]);
        table.header.extend((1..=self.ranking.len()).map(|rank| rank.to_string()));
        for (player, label) in self.iter_ranked_labels() {
            let format_score = |&opponent: &usize| {
                let score = self.scores[player][opponent];
                match score.wins + score.draws + score.losses {
                    0 => Cell::Absent,
                    game_count => format!("{} of {game_count}", count_points(score)).into(),
                }
            };
            table.rows.push([label].into_iter().chain(self.ranking.iter().map(format_score)).collect());
        }
        table
    }

    fn list_anchor_labels(&self) -> Vec<&str> {
        self.ratings.anchors.iter().map(|&player| &*self.labels[player]).collect()
    }

    fn list_notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let origin = match &self.list_anchor_labels()[..] {
            [] => return notes,
            [only] => format!("the rating of {only}"),
            anchors if anchors.len() == self.labels.len() => "the players' mean".into(),
            anchors => format!("the mean of {}", anchors.join(", ")),
        };
        notes.push(format!("Ratings are Bradley-Terry estimates that compare only these players, and 0 is {origin}."));
        if self.ratings.players.iter().flatten().any(|rating| rating.low.is_none() || rating.high.is_none()) {
            notes.push(
                "A player that won or lost every game against those has only one bound: rely on that bound.".into(),
            );
        }
        if let capped_count @ 1.. = self.scores.iter().flatten().map(|score| score.unfinished).sum::<usize>() / 2 {
            notes.push(format!("Games that reached the cap on plies are outside the score: {capped_count}."));
        }
        if self.repeated_count > 0 {
            notes.push(format!("Games that repeat another do not narrow the intervals: {}.", self.repeated_count));
        }
        notes
    }

    fn create_document(&self, spec: &TournamentSpec, conditions: Properties) -> Document {
        let mut blocks =
            vec![Block::Heading("Ratings, with 95% intervals".into()), Block::Table(self.create_rating_table())];
        blocks.extend(self.list_notes().into_iter().map(Block::Text));
        blocks.push(Block::Heading("Cross table: each row's points against each opponent".into()));
        blocks.push(Block::Table(self.create_score_table()));
        blocks.push(Block::Conditions(conditions));
        Document { title: format_title(spec), blocks }
    }
}

fn push_replaced_count(conditions: &mut Properties, replaced_count: usize) {
    if replaced_count > 0 {
        push_property(conditions, "Failed games played again", replaced_count.to_string());
    }
}

pub fn create_claim_document(claim: &TournamentClaim) -> Document {
    let mut conditions = describe_tournament(&claim.spec);
    let replaced_counts = claim.iter_match_claims().filter_map(|claim| claim.replaced_count);
    push_replaced_count(&mut conditions, replaced_counts.fold(0, |sum: usize, count| sum.saturating_add(count.get())));
    CrossTable::new(&claim.spec, &claim.list_pairing_outcomes()).create_document(&claim.spec, conditions)
}

/// A game's round is its match's number, a point, and its number in that match.
pub fn to_pgn(run: &Run<TournamentSpec>) -> String {
    let labels = list_solver_labels(&run.spec.players);
    let write_match = |(match_index, players): (usize, [usize; 2])| {
        let round_prefix = format!("{}.", match_index + 1);
        let players = players.map(|player| &*labels[player]);
        write_pgn(&run.part(match_index), &PgnLabels { event: "Plyglass tournament", round_prefix, players })
    };
    run.spec.iter_pairings().enumerate().map(write_match).collect()
}

fn create_summary(run: &Run<TournamentSpec>, pgn: &str) -> Value {
    let pairings = run.list_pairing_outcomes();
    let table = CrossTable::new(&run.spec, &pairings);
    let describe_player = |&player: &usize| {
        let rating = table.ratings.players[player];
        let mut entry = json!(table.sum_scores(player));
        entry["player"] = json!(table.labels[player]);
        entry["solver"] = json!(run.spec.players[player]);
        entry["points"] = json!(count_points(table.sum_scores(player)));
        entry["elo"] = json!(rating.map(|rating| rating.value));
        entry["interval"] = json!(rating.map(|rating| [rating.low, rating.high]));
        entry
    };
    let describe_match = |(match_index, pairing): (usize, &PairingOutcomes)| {
        let mut entry = json!(Standings::new(&pairing.outcomes));
        entry["players"] = json!(pairing.players.map(|player| &table.labels[player]));
        entry["part_index"] = json!(match_index);
        entry["failed_games"] = json!(pairing.outcomes.iter().filter(|game| game.result.is_failure()).count());
        entry
    };
    json!({
        "release": run.spec.header.release,
        "complete": run.remaining().is_empty(),
        "settings": run.spec.settings,
        "ratings": Vec::from_iter(table.ranking.iter().map(describe_player)),
        "anchors": table.list_anchor_labels(),
        "matches": Vec::from_iter(pairings.iter().enumerate().map(describe_match)),
        "record_sha256": sha256(pgn),
    })
}

impl Reported for TournamentSpec {
    fn list_reports(run: &Run<Self>) -> Vec<(String, String)> {
        let pgn = to_pgn(run);
        vec![(SUMMARY_FILE.into(), to_pretty_json(&create_summary(run, &pgn))), ("games.pgn".into(), pgn)]
    }

    fn create_document(run: &Run<Self>) -> Document {
        let mut conditions = describe_tournament(&run.spec);
        push_progress(&mut conditions, run.count_progress());
        let is_replacement = |row: &&Self::Record| Self::is_final(row) && Self::split_record(row).1.failed_attempts > 0;
        push_replaced_count(&mut conditions, run.records().filter(is_replacement).count());
        CrossTable::new(&run.spec, &run.list_pairing_outcomes()).create_document(&run.spec, conditions)
    }
}
