//! Lines with 95% intervals. One layout gives the shapes that SVG and PDF both draw.

mod axis;
pub(crate) mod layout;
mod svg;
mod text;

use plyglass_eval::statistics::Estimate;
use serde::{Deserialize, Serialize};
pub(crate) use svg::escape_xml;
pub(crate) use text::measure_text;
pub use text::wrap_text;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum YScale {
    /// A proportion, or a difference of two, shown in percent.
    #[default]
    Proportion,
    Number,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Chart {
    pub title: String,
    pub x_title: String,
    pub y_title: String,
    pub y_scale: YScale,
    /// Draws y = x, with both axes from 0 to 1.
    pub has_diagonal: bool,
    /// With ticks, each x here and in `lines` is a fraction of the axis, from 0 to 1.
    /// Without, each x is a value in the unit of `x_title`, and the axis gets round ticks.
    pub ticks: Vec<(f64, String)>,
    pub lines: Vec<(String, Vec<(f64, Estimate)>)>,
}

impl Chart {
    pub fn has_points(&self) -> bool {
        self.lines.iter().any(|(_, points)| !points.is_empty())
    }
}
