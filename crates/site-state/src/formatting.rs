//! Conversions between values and the text of fields and messages.

use plyglass_games::Game;

/// The words that are capitalized at the start of a message. Any other may be the name of a file or a model.
const SENTENCE_OPENERS: &str = "a an at in it its no none the there this that these one samples seed games temperature";

pub fn format_byte_count(byte_count: f64) -> String {
    if byte_count < 1e5 {
        format!("{:.0} kB", (byte_count / 1e3).ceil())
    } else {
        format!("{:.1} MB", byte_count / 1e6)
    }
}

pub fn format_duration(seconds: f64) -> String {
    if seconds < 90.0 { format!("{} s", seconds.ceil()) } else { format!("{} min", (seconds / 60.0).round()) }
}

/// The game's moves, with a no-break space after each move number.
pub fn format_line(game: &Game) -> String {
    game.movetext().replace(". ", ".\u{a0}")
}

/// An error message as a sentence.
pub fn format_sentence(message: &str) -> String {
    let first_word = message.split(' ').next().unwrap_or_default();
    let is_capitalized = SENTENCE_OPENERS.split(' ').any(|opener| opener == first_word);
    let text = if is_capitalized { message[..1].to_uppercase() + &message[1..] } else { message.into() };
    if text.ends_with('.') { text } else { text + "." }
}

/// A text field's trimmed value, or `None` if it is blank.
pub fn trim_to_option(text: &str) -> Option<String> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_leading_name_keeps_its_case() {
        let messages = ["this run was deleted", "a.csv is empty.", "é", ""];
        assert_eq!(messages.map(format_sentence), ["This run was deleted.", "a.csv is empty.", "é.", "."]);
    }

    #[test]
    fn durations_switch_to_minutes_at_90_seconds() {
        assert_eq!([0.2, 89.0, 90.0].map(format_duration), ["1 s", "89 s", "2 min"]);
    }
}
