//! Measuring and wrapping text without a font file.

/// The advance widths of ASCII 32 to 126 in Helvetica and Arial, in thousandths of the font size.
const ASCII_WIDTHS: [u16; 95] = [
    278, 278, 355, 556, 556, 889, 667, 191, 333, 333, 389, 584, 278, 333, 278, 278, 556, 556, 556, 556, 556, 556, 556,
    556, 556, 556, 278, 278, 584, 584, 584, 556, 1015, 667, 667, 722, 722, 667, 611, 778, 722, 278, 500, 667, 556, 833,
    722, 778, 667, 778, 722, 667, 611, 722, 667, 944, 667, 667, 611, 278, 278, 278, 469, 556, 333, 556, 556, 500, 556,
    556, 278, 556, 556, 222, 222, 500, 222, 833, 556, 556, 556, 556, 333, 500, 278, 556, 500, 722, 500, 500, 500, 334,
    260, 334, 584,
];

/// The width of `text`. Outside ASCII it is an overestimate, as the reader's fonts are unknown.
pub(crate) fn measure_text(text: &str, font_size: f64) -> f64 {
    let get_width = |letter: char| match letter {
        ' '..='~' => ASCII_WIDTHS[letter as usize - 32],
        '–' | '−' => 570,
        ..='\u{8ff}' if letter.is_uppercase() => 1000,
        ..='\u{8ff}' => 750,
        _ => 1250,
    };
    text.chars().map(|letter| f64::from(get_width(letter))).sum::<f64>() * font_size / 1000.0
}

/// The pieces of `text` that a line may end after.
pub(super) fn split_words(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive([' ', '–', '/'])
}

/// Breaks `text` into lines that `measure` puts within `max_width`. Only a word that is wider by itself is split.
pub fn wrap_text(text: &str, max_width: f64, measure: &dyn Fn(&str) -> f64) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = String::new();
    let mut append = |piece: &str| {
        if !line.is_empty() && measure(&line) + measure(piece.trim_end()) > max_width {
            lines.push(line.trim_end().into());
            line.clear();
        }
        line.push_str(piece);
    };
    for word in split_words(text) {
        if measure(word.trim_end()) <= max_width {
            append(word);
        } else {
            word.split_inclusive(|_| true).for_each(&mut append);
        }
    }
    lines.extend((!line.is_empty()).then_some(line));
    lines
}

#[test]
fn only_an_overlong_word_is_split() {
    let wrap = |text| wrap_text(text, 5.0, &|text| text.chars().count() as f64);
    assert_eq!(wrap("ab cd ef"), ["ab cd", "ef"]);
    assert_eq!(wrap("800–1199"), ["800–", "1199"]);
    assert_eq!(wrap("模型模型模型模"), ["模型模型模", "型模"]);
    assert!(wrap("").is_empty());
}
