//! The CSS class for each value that has a colour.

use plyglass_eval::tactics::Outcome;
use plyglass_site_state::drawing::ArrowColor;
use plyglass_site_state::feedback::FeedbackKind;
use plyglass_site_state::inspection::MoveVerdict;

pub trait ColorClass {
    fn get_color_class(self) -> &'static str;
}

impl ColorClass for ArrowColor {
    fn get_color_class(self) -> &'static str {
        match self {
            Self::Solution => "correct",
            Self::FirstModel => "first",
            Self::SecondModel => "second",
        }
    }
}

impl ColorClass for FeedbackKind {
    fn get_color_class(self) -> &'static str {
        match self {
            Self::Neutral => "",
            Self::Correct => "correct",
            Self::Wrong => "wrong",
        }
    }
}

impl ColorClass for MoveVerdict {
    fn get_color_class(self) -> &'static str {
        match self {
            Self::Legal => "legal",
            Self::Target => "target",
            Self::Scored(Outcome::Correct) => "correct",
            Self::Scored(Outcome::AnotherMate) => "another-mate",
            Self::Scored(Outcome::Wrong) => "wrong",
            Self::Scored(Outcome::Illegal | Outcome::NoMove) => "illegal",
        }
    }
}
