//! Readable names for Lichess's theme keys.

/// Splits a key such as `mateIn2` into words. Any other text is only capitalized.
pub fn format_theme(theme: &str) -> String {
    let special_name = match theme {
        "anastasiaMate" => "Anastasia's mate",
        "bodenMate" => "Boden's mate",
        "capturingDefender" => "Capturing the defender",
        "long" => "Three moves",
        "short" => "Two moves",
        "underPromotion" => "Underpromotion",
        "veryLong" => "Four moves or more",
        "xRayAttack" => "X-ray attack",
        _ => "",
    };
    if !special_name.is_empty() {
        return special_name.into();
    }
    let mut name = String::new();
    let mut follows_lowercase = false;
    for character in theme.chars() {
        if name.is_empty() {
            name.push(character.to_ascii_uppercase());
        } else if follows_lowercase && (character.is_ascii_uppercase() || character.is_ascii_digit()) {
            name.extend([' ', character.to_ascii_lowercase()]);
        } else {
            name.push(character);
        }
        follows_lowercase = character.is_ascii_lowercase();
    }
    name
}

#[test]
fn keys_become_words() {
    let themes = ["mateIn2", "backRankMate", "xRayAttack", "fork", "ECO B20", "échec", ""];
    assert_eq!(
        themes.map(format_theme),
        ["Mate in 2", "Back rank mate", "X-ray attack", "Fork", "ECO B20", "échec", ""]
    );
}
