//! The Models page's tables. They are read from result links, so each row shows exactly what its link verifies.

use plyglass_eval::statistics::Estimate;
use plyglass_eval::tactics::Average;
use plyglass_runs::{LinkError, MatchClaim, ResultLink, TacticsClaim, bundled};

use crate::Cell;

pub struct Entry {
    pub name: String,
    /// One for each column, unless the last ones do not apply.
    pub cells: Vec<Cell>,
    /// The fragment of the link that has these figures.
    pub link: String,
    score: f64,
}

pub struct Leaderboard {
    pub title: String,
    pub description: String,
    pub columns: Vec<String>,
    /// Best first, by the first column.
    pub entries: Vec<Entry>,
}

fn create_tactics_leaderboard(claim: &TacticsClaim, link: &str) -> Leaderboard {
    let spec = &claim.spec;
    let figures = claim.figures.iter().filter(|figure| figure.key().0 == Average::Micro);
    // A solver's last figure is another one than a model's.
    let figures: Vec<_> = figures.take(if spec.solver.is_some() { 3 } else { 4 }).collect();
    let entry = Entry {
        name: spec.model.name.clone(),
        cells: figures.iter().map(|figure| Cell::Estimate(figure.estimate())).collect(),
        link: link.into(),
        score: figures.first().map_or(0.0, |figure| figure.estimate().value),
    };
    Leaderboard {
        title: format!("Puzzles: {}", spec.puzzles.name),
        description: bundled::puzzle_set(&spec.puzzles.name).map_or("", |set| set.about).into(),
        columns: figures.iter().map(|figure| figure.key().1.label()).collect(),
        entries: vec![entry],
    }
}

fn create_match_leaderboard(claim: &MatchClaim, link: &str) -> Leaderboard {
    let (standings, _) = claim.compute_standings();
    let total = standings.total;
    let entry = Entry {
        name: claim.spec.model.name().into(),
        cells: vec![standings.score.into(), total.wins.into(), total.draws.into(), total.losses.into()],
        link: link.into(),
        score: standings.score.map_or(0.0, |Estimate { value, .. }| value),
    };
    Leaderboard {
        title: "Games against Sunfish".into(),
        description: format!("{} games against a small engine, with the mate helper", claim.spec.settings.games),
        columns: ["Score", "Wins", "Draws", "Losses"].map(String::from).into(),
        entries: vec![entry],
    }
}

/// A table for each puzzle set and one for the matches. `links` has a link on each line, with each set's models first.
pub fn create_leaderboards(links: &str) -> Result<Vec<Leaderboard>, LinkError> {
    // The key is a puzzle set's hash, or `None` for the matches.
    let mut leaderboards = Vec::<(Option<String>, Leaderboard)>::new();
    for link in links.lines() {
        let (key, added) = match ResultLink::parse(link)? {
            ResultLink::Tactics(claim) => {
                (Some(claim.spec.puzzles.sha256.clone()), create_tactics_leaderboard(&claim, link))
            }
            ResultLink::Match(claim) => (None, create_match_leaderboard(&claim, link)),
            _ => return Err(LinkError::Damaged),
        };
        match leaderboards.iter_mut().find(|(other, _)| *other == key) {
            Some((_, leaderboard)) => {
                for entry in added.entries {
                    let index = leaderboard.entries.partition_point(|other| other.score >= entry.score);
                    leaderboard.entries.insert(index, entry);
                }
            }
            None => leaderboards.push((key, added)),
        }
    }
    Ok(leaderboards.into_iter().map(|(_, leaderboard)| leaderboard).collect())
}

/// What a visitor should know about the bundled model `name`, beside its architecture.
pub fn describe_bundled_model(name: &str) -> Option<&'static str> {
    Some(match name {
        "control-hrm-2" => "Trained on a million puzzles. Good at short tactics, but it can be sure of a wrong move.",
        "three-token" => "Learned from games alone, as a from-square, a to-square and a promotion for each move.",
        "lan-causal" => "A small GPT that learned from games alone. It loses track of pieces late in a game.",
        "lan-hrm" => "Barely trained: it shows how an HRM fills in an answer, and most of its moves are illegal.",
        _ => return None,
    })
}

#[test]
fn every_current_model_is_described_and_ranked() {
    let leaderboards = create_leaderboards(include_str!("../../../assets/gallery/leaderboard.txt")).unwrap();
    for model in bundled::MODELS.iter().filter(|model| !bundled::is_superseded(model.name)) {
        assert!(describe_bundled_model(model.name).is_some(), "{}", model.name);
        let has_model = |leaderboard: &&Leaderboard| leaderboard.entries.iter().any(|entry| entry.name == model.name);
        assert!(leaderboards.iter().filter(has_model).count() >= 2, "{}", model.name);
    }
    for Leaderboard { title, columns, entries, .. } in leaderboards {
        assert_eq!(columns.len(), 4, "{title}");
        assert!(entries.is_sorted_by(|first, second| first.score >= second.score), "{title}");
    }
}
