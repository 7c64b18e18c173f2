//! A match's PGN, and its `summary.json`, which says by itself what the match establishes.

use plyglass_eval::matches::{
    GameOutcome, GameRecord, HelperUse, MatchSettings, MatchSummary, Score, Sprt, SprtState, Standings,
};
use plyglass_eval::statistics::{Estimate, Mean, percent};
use plyglass_games::Game;
use plyglass_runs::{MatchSpec, Run, SolverSpec, Spec, sha256, to_pretty_json};
use serde::Serialize;

use crate::conditions::describe_match;
use crate::files::SUMMARY_FILE;
use crate::{Block, Document, Properties, Reported};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MatchReport {
    pub model: SolverSpec,
    pub opponent: SolverSpec,
    pub settings: MatchSettings,
    /// `match` when every setting is the published one.
    pub preset: Option<&'static str>,
    pub complete: bool,
    /// With the helper, when games were played both ways.
    #[serde(flatten)]
    pub summary: MatchSummary,
    pub opponent_requested_nodes: Option<u64>,
    pub without_helper: Option<MatchSummary>,
    /// The fraction of the points that the helper added, by opening.
    pub helper_gain: Option<Estimate>,
    pub sprt: Option<SprtState>,
    pub checkpoint_sha256: Option<String>,
    /// Of `games.pgn`.
    pub record_sha256: String,
    pub release: String,
    pub establishes: Vec<String>,
    pub does_not_establish: Vec<String>,
}

impl MatchReport {
    pub fn of(run: &Run<MatchSpec>) -> Self {
        let spec = &run.spec;
        let settings = &spec.settings;
        let [main, unhelped] = run.split_games();
        let get_gain = |game: &GameOutcome| {
            Some(game.result.points()? - run.record(game.index + settings.games)?.result.points()?)
        };
        let mut gains = Mean::default();
        for cluster in GameOutcome::group_into_clusters(&GameOutcome::list(&main)) {
            let cluster_gains = cluster.iter().filter_map(get_gain);
            gains.add_cluster(cluster_gains.clone().count() as f64, cluster_gains.sum());
        }
        let mut report = Self {
            model: spec.model.clone(),
            opponent: spec.opponent.clone(),
            settings: settings.clone(),
            preset: spec.is_preset().then_some(MatchSpec::EVALUATION),
            complete: run.remaining().is_empty(),
            summary: MatchSummary::of(&main),
            opponent_requested_nodes: spec
                .opponent
                .limit()
                .and_then(|limit| limit.strip_prefix("nodes ")?.parse().ok()),
            without_helper: (settings.helper == HelperUse::Both).then(|| MatchSummary::of(&unhelped)),
            helper_gain: (gains.count > 0).then(|| gains.estimate_difference(0.5)),
            sprt: settings.sprt.map(|sprt| sprt.state(&spec.list_sprt_pairs(&main))),
            checkpoint_sha256: spec.model.model().map(|(model, _)| model.sha256.clone()),
            record_sha256: sha256(to_pgn(run)),
            release: spec.header.release.clone(),
            establishes: Vec::new(),
            does_not_establish: Vec::new(),
        };
        report.conclude(spec);
        report
    }

    fn conclude(&mut self, spec: &MatchSpec) {
        let summary = &self.summary;
        let model = spec.model.name();
        let opponent = spec.opponent.name();
        let established = &mut self.establishes;
        let unresolved = &mut self.does_not_establish;
        if let (Some(score), Some(elo)) = (summary.standings.score, summary.standings.elo) {
            let games = summary.terminal_games;
            established.push(format!("In {games} games under these conditions, the Elo difference to {opponent} is {elo}, with 95% confidence."));
            match (score.low > 0.5, score.high < 0.5) {
                (false, false) => {
                    unresolved.push("Which side is stronger: the interval includes an even score.".into())
                }
                (is_ahead, _) => {
                    established.push(format!("{model} is the {} side.", if is_ahead { "stronger" } else { "weaker" }))
                }
            }
        }
        match self.sprt {
            Some(SprtState { accepted: Some(elo), .. }) => {
                established.push(format!(
                    "The sequential test accepts {elo:+} Elo. Stopping early tilts the estimate above that way."
                ));
            }
            Some(SprtState { log_likelihood_ratio, .. }) => {
                unresolved.push(format!(
                    "Either hypothesis of the sequential test: its ratio is {log_likelihood_ratio:.2}, within ±{:.2}.",
                    Sprt::BOUND
                ));
            }
            None => {}
        }
        if let Some(Estimate { value, low, high }) = self.helper_gain {
            let [value, low, high] = [value, low, high].map(|fraction| fraction * 100.0);
            established
                .push(format!("The mate helper changes the score by {value:+.1} points [{low:+.1}, {high:+.1}]."));
        } else if summary.overrides > 0 {
            unresolved.push(format!(
                "The strength without help: the mate helper moved in {} of {} wins.",
                summary.wins_with_an_override, summary.standings.total.wins
            ));
        }
        if let count @ 1.. = summary.avoided_repetitions {
            unresolved.push(format!("That {model} avoids repetition by itself: a rule replaced {count} of its moves."));
        }
        if summary.mean_raw_legal_probability.is_some() && summary.raw_greedy_legal < summary.model_queries {
            let illegal = summary.model_queries - summary.raw_greedy_legal;
            unresolved.push(format!("That {model} keeps the rules: it chose among legal moves, and {illegal} of its raw greedy moves were not."));
        }
        if let outside @ 1.. = summary.capped_games + summary.failed_games + summary.timeout_games {
            unresolved.push(format!(
                "The result of {outside} games that were capped or failed, which are outside the score."
            ));
        }
        if summary.replayed_games > 0 {
            unresolved.push(format!(
                "The first result of {} games, which failed and were played again.",
                summary.replayed_games
            ));
        }
        unresolved.push("A rating on any list, or the strength against other opponents or from other openings.".into());
        if spec.is_preset() {
            unresolved.push(
                "A like-for-like comparison with CM-3's record: the openings and the Sunfish build differ.".into(),
            );
        }
    }

    /// The rows that a link has too. `unhelped` is the same games without the mate helper.
    pub fn describe_standings(standings: &Standings, unhelped: Option<&Standings>) -> Properties {
        let tally = |score: Score| format!("{} – {} – {}", score.wins, score.draws, score.losses);
        let Score { wins, draws, losses, unfinished } = standings.total;
        let completed_count = wins + draws + losses + unfinished;
        let distinct_count = standings.distinct_games;
        let rows = [
            ("Wins – draws – losses", Some(tally(standings.total))),
            ("As White", Some(tally(standings.by_colour.white))),
            ("As Black", Some(tally(standings.by_colour.black))),
            ("Without the helper", unhelped.map(|other| tally(other.total))),
            ("Score", standings.score.map(|score| percent(score.value))),
            ("Elo difference", standings.elo.map(|elo| elo.to_string())),
            ("Distinct games", Some(format!("{distinct_count} of {completed_count}"))),
        ];
        rows.into_iter().filter_map(|(label, value)| Some((label.into(), value?))).collect()
    }

    /// The figures as rows of a label and a value.
    pub fn rows(&self) -> Properties {
        let summary = &self.summary;
        let unhelped = self.without_helper.as_ref().map(|other| &other.standings);
        let mut properties = Self::describe_standings(&summary.standings, unhelped);
        let raw = summary.mean_raw_legal_probability;
        let rows = [
            (
                "Capped, failed, timed out",
                Some(format!("{}, {}, {}", summary.capped_games, summary.failed_games, summary.timeout_games)),
            ),
            (
                "Raw greedy move legal",
                raw.map(|_| format!("{} of {}", summary.raw_greedy_legal, summary.model_queries)),
            ),
            ("Probability on legal moves", raw.map(percent)),
            (
                "Moves by the helper",
                Some(format!("{} of {}", summary.overrides, summary.overrides + summary.model_queries)),
            ),
            ("Repetitions avoided", self.settings.avoid_repetition.then(|| summary.avoided_repetitions.to_string())),
            ("Moves past the context", (summary.truncated_queries > 0).then(|| summary.truncated_queries.to_string())),
            ("Opponent's nodes", summary.opponent_reported_nodes.map(|[min, max]| format!("{min} to {max}"))),
            (
                "Game time, and the model's",
                Some(format!("{:.1} s, {:.1} s", summary.total_game_seconds, summary.model_seconds)),
            ),
        ];
        properties.extend(rows.into_iter().filter_map(|(label, value)| Some((label.into(), value?))));
        properties
    }
}

/// What tells a match's games from others in one PGN file.
pub(crate) struct PgnLabels<'a> {
    pub event: &'a str,
    pub round_prefix: String,
    /// The model, and then its opponent.
    pub players: [&'a str; 2],
}

pub fn to_pgn(run: &Run<MatchSpec>) -> String {
    let players = run.spec.players().map(SolverSpec::name);
    write_pgn(run, &PgnLabels { event: "Plyglass match", round_prefix: String::new(), players })
}

pub(crate) fn write_pgn(run: &Run<MatchSpec>, labels: &PgnLabels) -> String {
    // One tag for each condition, as a PGN string holds at most 255 characters.
    let to_tag = |(index, (label, value))| (format!("Condition{index}"), format!("{label}: {value}"));
    let condition_tags: Vec<_> = (1..).zip(describe_match(&run.spec)).map(to_tag).collect();
    let write = |record: &GameRecord| {
        let game = Game::try_from(record.game.clone()).expect("checked when it was played or read");
        let [model, opponent] = labels.players;
        let (white, black) = if record.model_is_white { (model, opponent) } else { (opponent, model) };
        let round = format!("{}{}", labels.round_prefix, record.index + 1);
        let termination = record.termination();
        let tags = [
            ("Event", labels.event),
            ("Site", "?"),
            ("Date", "????.??.??"),
            ("Round", &round),
            ("White", white),
            ("Black", black),
            ("MateHelper", if record.helper { "on" } else { "off" }),
            ("EndedBy", &termination),
        ];
        let tags: Vec<_> =
            tags.into_iter().chain(condition_tags.iter().map(|(name, value)| (&**name, &**value))).collect();
        plyglass_games::pgn::write(&game, &tags, record.pgn_result(), |ply| {
            record.get_move_metadata(ply)?.describe_assistance()
        })
    };
    run.games().into_iter().map(write).collect()
}

pub fn create_document(run: &Run<MatchSpec>) -> Document {
    let report = MatchReport::of(run);
    let mut blocks = vec![Block::Properties(report.rows()), Block::Conditions(describe_match(&run.spec))];
    let describe_failure = |game: &GameRecord| Some(format!("Game {}: {}", game.index + 1, game.failure.as_ref()?));
    for (heading, lines) in [
        ("Failures", run.games().into_iter().filter_map(describe_failure).collect()),
        ("This match establishes", report.establishes),
        ("It does not establish", report.does_not_establish),
    ] {
        if !lines.is_empty() {
            blocks.push(Block::Heading(heading.into()));
            blocks.extend(lines.into_iter().map(Block::Text));
        }
    }
    Document { title: format!("{} against {}", run.spec.model.name(), run.spec.opponent.name()), blocks }
}

impl Reported for MatchSpec {
    fn list_reports(run: &Run<Self>) -> Vec<(String, String)> {
        vec![(SUMMARY_FILE.into(), to_pretty_json(&MatchReport::of(run))), ("games.pgn".into(), to_pgn(run))]
    }

    fn create_document(run: &Run<Self>) -> Document {
        create_document(run)
    }
}
