use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use thiserror::Error;

/// The most that a chat run may cost, in US dollars. It is finite and not negative.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "f64", try_from = "f64")]
pub struct SpendingCap(f64);

#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
#[error("a spending cap is a number of US dollars from 0, such as 0.25")]
pub struct InvalidSpendingCap;

impl SpendingCap {
    pub fn to_dollars(self) -> f64 {
        self.0
    }
}

impl Default for SpendingCap {
    fn default() -> Self {
        Self(1.0)
    }
}

impl TryFrom<f64> for SpendingCap {
    type Error = InvalidSpendingCap;

    fn try_from(dollars: f64) -> Result<Self, InvalidSpendingCap> {
        if dollars.is_finite() && dollars >= 0.0 { Ok(Self(dollars.abs())) } else { Err(InvalidSpendingCap) }
    }
}

impl From<SpendingCap> for f64 {
    fn from(cap: SpendingCap) -> Self {
        cap.0
    }
}

impl FromStr for SpendingCap {
    type Err = InvalidSpendingCap;

    fn from_str(text: &str) -> Result<Self, InvalidSpendingCap> {
        text.trim().trim_matches('$').trim().parse::<f64>().or(Err(InvalidSpendingCap))?.try_into()
    }
}

/// `$0.20`, with more decimals only for a fraction of a cent.
impl fmt::Display for SpendingCap {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let in_cents = format!("{:.2}", self.0);
        if in_cents.parse() == Ok(self.0) { write!(formatter, "${in_cents}") } else { write!(formatter, "${}", self.0) }
    }
}

#[test]
fn only_an_amount_from_zero_is_a_cap() {
    let parse = |text: &str| text.parse::<SpendingCap>().ok().map(|cap| cap.to_string());
    assert_eq!(["$0.15", " 2 ", "0.005"].map(parse), ["$0.15", "$2.00", "$0.005"].map(|text| Some(text.into())));
    assert_eq!(["-1", "NaN", "inf", "0,15", ""].map(parse), [const { None }; 5]);
}
