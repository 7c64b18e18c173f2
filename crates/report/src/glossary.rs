//! The terms that the site explains. `docs/glossary.md` is their one list.
//!
//! Each of its entries is a line such as `- **Ply, plies**: One side's move.`, with the term's spellings in bold.
//!
//! ```
//! use plyglass_report::glossary::explain_label;
//!
//! assert!(explain_label("pass@16").unwrap().starts_with("pass@k: "));
//! assert_eq!(explain_label("Name"), None);
//! ```

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::LazyLock;

pub struct Entry {
    /// The first is the term's name.
    pub spellings: Vec<&'static str>,
    pub definition: &'static str,
}

fn parse_entry(line: &'static str) -> Option<Entry> {
    let (spellings, definition) = line.strip_prefix("- **")?.split_once("**: ")?;
    Some(Entry { spellings: spellings.split(", ").collect(), definition })
}

pub static ENTRIES: LazyLock<Vec<Entry>> =
    LazyLock::new(|| include_str!("../../../docs/glossary.md").lines().filter_map(parse_entry).collect());

/// Each word's byte range, and the word in lowercase, with `pass@k` for `pass@16`.
fn split_words(text: &str) -> (Vec<Range<usize>>, Vec<String>) {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && !matches!(letter, '@' | '-'));
    let locate_word = |word: &str| {
        let normalized = match word.as_bytes() {
            _ if word.starts_with("pass@") => "pass@k".into(),
            // The bracket B4 is not the square b4.
            [b'B', b'0'..=b'9'] => word.into(),
            _ => word.to_ascii_lowercase(),
        };
        (text.substr_range(word).expect("a word is part of its text").into(), normalized)
    };
    words.filter(|word| !word.is_empty()).map(locate_word).unzip()
}

/// The words of each spelling, with its entry's index. Longer spellings come first.
static SPELLINGS: LazyLock<Vec<(Vec<String>, usize)>> = LazyLock::new(|| {
    let mut spellings = Vec::new();
    for (index, entry) in ENTRIES.iter().enumerate() {
        spellings.extend(entry.spellings.iter().map(|spelling| (split_words(spelling).1, index)));
    }
    spellings.sort_by_key(|(words, _)| Reverse(words.len()));
    spellings
});

/// The byte range and the entry of each term in `text`. `Puzzle Elo` is one term, and not also `Elo`.
pub fn find_terms(text: &str) -> Vec<(Range<usize>, &'static Entry)> {
    let (ranges, words) = split_words(text);
    let mut terms = Vec::new();
    let mut start = 0;
    while start < words.len() {
        let found = SPELLINGS.iter().find(|(spelling, _)| words[start..].starts_with(spelling));
        let end = start + found.map_or(1, |(spelling, _)| spelling.len());
        terms.extend(found.map(|&(_, index)| (ranges[start].start..ranges[end - 1].end, &ENTRIES[index])));
        start = end;
    }
    terms
}

/// A line for each distinct term in `label`, with its definition.
pub fn explain_label(label: &str) -> Option<String> {
    let mut lines = Vec::new();
    for (_, entry) in find_terms(label) {
        let line = format!("{}: {}", entry.spellings[0], entry.definition);
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use plyglass_eval::tactics::Metric;

    use super::*;

    fn list_term_names(label: &str) -> Vec<String> {
        let explanation = explain_label(label).unwrap_or_default();
        explanation.lines().map(|line| line.split_once(": ").unwrap().0.into()).collect()
    }

    #[test]
    fn a_label_gets_each_of_its_terms_once() {
        assert_eq!(list_term_names("Micro pass@1, noise-free"), ["Micro", "pass@k", "Noise-free"]);
        assert_eq!(list_term_names("puzzle elo"), ["Puzzle Elo"]);
        assert_eq!(list_term_names("B1–B4"), ["Bracket"]);
        assert!(list_term_names("The rook on b4").is_empty());
        assert!(list_term_names("Reply from a microscope").is_empty());
    }

    #[test]
    fn terms_are_located_in_a_sentence() {
        let text = "Its “pass@16” is high with the mate helper.";
        let terms: Vec<_> = find_terms(text).into_iter().map(|(range, _)| &text[range]).collect();
        assert_eq!(terms, ["pass@16", "mate helper"]);
    }

    #[test]
    fn no_spelling_has_two_entries() {
        for (words, _) in SPELLINGS.iter() {
            assert_eq!(SPELLINGS.iter().filter(|(other, _)| other == words).count(), 1, "{words:?}");
        }
    }

    #[test]
    fn every_displayed_metric_is_explained() {
        for metric in Metric::list_displayed(16) {
            assert!(explain_label(&metric.label()).is_some(), "{}", metric.label());
        }
    }
}
