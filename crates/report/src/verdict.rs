//! A verdict in words, the same on the page and in the terminal.

use plyglass_eval::statistics::{format_percent_value, percent};
use plyglass_runs::{Agreement, Attribute, Unit, Unverified, Verdict};

use crate::tactics::get_figure_label;

pub const EDITED_MESSAGE: &str = "Edited: the link's figures, settings and results contradict each other.";
pub const OTHER_MODEL_MESSAGE: &str = "Not the same model: its hash differs from the link's.";
pub const OTHER_PUZZLES_MESSAGE: &str = "Not the same puzzles: their hash or their number differs from the link's.";
pub const OTHER_GAMES_MESSAGE: &str = "Not the same games: their hash or their number differs from the link's.";

fn describe_unverified(item: Unverified) -> String {
    match item {
        Unverified::Figure(key) => get_figure_label(key),
        Unverified::Brackets => "the figures by rating".into(),
        Unverified::Int8Drift(Some(drift)) => format!("the int8 drift (it is {} here)", percent(drift)),
        Unverified::Int8Drift(None) => "the int8 drift".into(),
        Unverified::DistinctPositions => "the number of distinct positions".into(),
        Unverified::EloInterval => "the Elo interval (some games repeat, so see the replay's)".into(),
        Unverified::RepeatedPositionIntervals => "the intervals (some positions repeat, so see the rerun's)".into(),
        Unverified::ReplacedGames(count) => format!("the score (failed games that were played again: {count})"),
        Unverified::GameFigures => "move match, loss and legal mass".into(),
        Unverified::Cost => "the cost".into(),
    }
}

fn describe_attribute(attribute: Attribute) -> String {
    String::from(match attribute {
        Attribute::InputName => "the names of its files (only their hashes match)",
        Attribute::EngineName => "which engine or server gave the moves",
        Attribute::Notation => "its detected notation",
        Attribute::Device => "its device",
        Attribute::Release => "its release",
        Attribute::Authorship => "which models gave the answers",
    })
}

/// A sentence that lists `items` after `lead`, or nothing if there are none.
fn format_list<T: Copy>(lead: &str, items: &[T], describe: fn(T) -> String) -> String {
    let texts: Vec<_> = items.iter().copied().map(describe).collect();
    if texts.is_empty() { String::new() } else { format!(" {lead}: {}.", texts.join(", ")) }
}

fn describe_agreement(verdict: &Verdict) -> String {
    let Verdict { total_count, rerun_count, changed_count, .. } = *verdict;
    let units = if verdict.unit == Unit::WholeGames { "games" } else { "puzzles" };
    let describe_changes = || match verdict.max_figure_gap {
        Some(gap) => format!(
            "all {total_count} {units} were rerun, {changed_count} of the link's counts changed, \
                 and its figures are up to {} points from the rerun's",
            format_percent_value(gap)
        ),
        None => format!("{rerun_count} of {total_count} {units} were rerun, and {changed_count} of them changed"),
    };
    match (verdict.agreement, verdict.unit) {
        (Agreement::Identical, Unit::Puzzles) => {
            format!("Identical: all {total_count} puzzles gave the claimed samples and figures.")
        }
        (Agreement::Identical, Unit::WholeGames) => {
            format!("Identical: all {total_count} games gave the claimed moves and figures.")
        }
        (Agreement::Identical, Unit::Games) => format!("Identical: all {total_count} games had the same moves."),
        (Agreement::Identical, Unit::Answers) => {
            format!("Identical: the link's {total_count} answers score as claimed.")
        }
        (Agreement::SpotCheckPassed, _) => {
            format!("Partly verified: {rerun_count} of {total_count} {units} were rerun, and gave the claimed counts.")
        }
        (Agreement::WithinRounding, _) => format!("Agrees within rounding: {}.", describe_changes()),
        (Agreement::Differs, Unit::Games) => format!(
            "Differs: other moves were played, and {changed_count} of {rerun_count} results changed. One move \
                 that rounds differently changes the rest of its game, so only f32 is likely to match across devices."
        ),
        (Agreement::Differs, Unit::Answers) => format!("Differs: the link's {total_count} answers score otherwise."),
        (Agreement::Differs, _) => format!("Differs by more than rounding: {}.", describe_changes()),
        (Agreement::Edited, _) => EDITED_MESSAGE.into(),
        (Agreement::OtherModel, _) => OTHER_MODEL_MESSAGE.into(),
        (Agreement::OtherPuzzles, Unit::WholeGames) => OTHER_GAMES_MESSAGE.into(),
        (Agreement::OtherPuzzles, _) => OTHER_PUZZLES_MESSAGE.into(),
    }
}

pub fn describe_verdict(verdict: &Verdict) -> String {
    let mut text = describe_agreement(verdict);
    if verdict.is_verified() {
        text += &format_list("Recomputed from the link's counts", &verdict.recomputed, get_figure_label);
        text += &format_list("Unverified", &verdict.unverified, describe_unverified);
        text += &format_list("Not confirmed by this check", &verdict.unconfirmed, describe_attribute);
    } else if verdict.agreement == Agreement::Differs && verdict.unconfirmed.contains(&Attribute::Release) {
        text += " Another release made the link: the changelog lists the figures that changed.";
    }
    text
}
