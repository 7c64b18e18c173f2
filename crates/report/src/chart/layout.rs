//! A chart as shapes at a given width. The origin is the top left corner.

use plyglass_eval::statistics::Estimate;

use super::axis::{Axis, find_range};
use super::text::{measure_text, split_words, wrap_text};
use super::{Chart, YScale};
use crate::{Cell, Properties};

/// The width of a saved chart, which suits a paper's text width.
pub(crate) const FILE_WIDTH: f64 = 480.0;
const FONT_SIZE: f64 = 12.0;
const TITLE_FONT_SIZE: f64 = 13.0;
const CAPTION_FONT_SIZE: f64 = 9.0;
const LINE_SPACING: f64 = 1.25;
const MARGIN: f64 = 4.0;
/// A line with more points has no markers, which would hide it.
const MAX_MARKER_COUNT: usize = 24;
/// Told apart with any colour vision, on light and dark.
const COLOURS: [u32; 7] = [0x2f7fd1, 0xd9730d, 0x1a9e77, 0xc2549d, 0x8a7bd8, 0x9a8a1e, 0x808080];
/// Each marker's corners, for print without colour. A single point is a circle.
const MARKERS: [&[Point]; 5] = [
    &[[0.0, 0.0], [0.0, 0.0]],
    &[[-3.0, -3.0], [3.0, -3.0], [3.0, 3.0], [-3.0, 3.0]],
    &[[0.0, -4.5], [4.2, 3.0], [-4.2, 3.0]],
    &[[0.0, -4.5], [4.5, 0.0], [0.0, 4.5], [-4.5, 0.0]],
    &[[0.0, 4.5], [4.2, -3.0], [-4.2, -3.0]],
];

pub(crate) type Point = [f64; 2];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Anchor {
    Start,
    Middle,
    End,
    /// Centred, and read from bottom to top.
    Vertical,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Paint {
    Fill,
    /// With round caps and joins.
    Stroke {
        width: f64,
    },
    Dashed,
}

pub(crate) struct Path {
    pub points: Vec<Point>,
    pub paint: Paint,
    /// `0xRRGGBB`, or `None` for the text's colour.
    pub colour: Option<u32>,
    pub opacity: f64,
    pub tooltip: Option<String>,
}

pub(crate) struct Label {
    pub text: String,
    /// On the baseline.
    pub position: Point,
    pub anchor: Anchor,
    pub font_size: f64,
}

pub(crate) struct Layout {
    pub width: f64,
    pub height: f64,
    /// In drawing order.
    pub paths: Vec<Path>,
    pub labels: Vec<Label>,
}

struct Plot {
    left: f64,
    top: f64,
    right: f64,
    bottom: f64,
    x_axis: Axis,
    y_axis: Axis,
}

impl Plot {
    fn get_x(&self, value: f64) -> f64 {
        self.left + self.x_axis.get_fraction(value) * (self.right - self.left)
    }

    fn get_y(&self, value: f64) -> f64 {
        self.bottom - self.y_axis.get_fraction(value) * (self.bottom - self.top)
    }
}

fn wrap_label(text: &str, max_width: f64, font_size: f64) -> Vec<String> {
    wrap_text(text, max_width, &|text| measure_text(text, font_size))
}

fn get_colour(line_index: usize) -> Option<u32> {
    Some(COLOURS[line_index % COLOURS.len()])
}

impl Chart {
    fn iter_points(&self) -> impl Iterator<Item = &(f64, Estimate)> {
        self.lines.iter().flat_map(|(_, points)| points)
    }

    fn get_label_factor(&self) -> f64 {
        if self.y_scale == YScale::Proportion { 100.0 } else { 1.0 }
    }

    fn create_y_axis(&self) -> Axis {
        let values = self.iter_points().flat_map(|(_, estimate)| estimate.to_array());
        let origin = (self.y_scale == YScale::Proportion).then_some(0.0);
        let range = if self.has_diagonal { [0.0, 1.0] } else { find_range(values.chain(origin)) };
        Axis::with_round_ends(range, 6.0, self.get_label_factor())
    }

    fn create_x_axis(&self, plot_width: f64) -> Axis {
        if !self.ticks.is_empty() {
            let padding = if self.has_diagonal { 0.0 } else { 0.02 };
            return Axis { min: -padding, max: 1.0 + padding, ticks: self.ticks.clone() };
        }
        if self.has_diagonal {
            return Axis::new([0.0, 1.0], 5.0, self.get_label_factor());
        }
        let [min, max] = find_range(self.iter_points().map(|point| point.0));
        let padding = 0.04 * (max - min);
        let mut axis = Axis::new([min - padding, max + padding], (plot_width / 50.0).max(5.0), 1.0);
        // There is no layer or ply between two integers.
        if self.iter_points().all(|point| point.0.fract() == 0.0) {
            axis.ticks.retain(|(value, _)| (value - value.round()).abs() < 1e-6);
            axis.ticks.iter_mut().for_each(|(_, label)| *label = label.split('.').next().unwrap_or_default().into());
        }
        axis
    }

    fn format_axis_title(&self, title: &str) -> String {
        let has_unit = self.y_scale == YScale::Number || title.contains('%');
        if has_unit { title.into() } else { format!("{title} (%)").trim_start().into() }
    }

    fn format_tooltip(&self, name: &str, estimate: Estimate) -> String {
        let decimals = if estimate.value.abs() < 100.0 { 3 } else { 0 };
        match self.y_scale {
            YScale::Proportion => format!("{name}: {estimate}"),
            YScale::Number => format!("{name}: {}", Cell::Interval { estimate, decimals }),
        }
    }
}

impl Layout {
    /// `conditions` go under the legend. The height grows until every name fits.
    pub fn new(chart: &Chart, conditions: &Properties, width: f64) -> Self {
        let mut layout = Self { width, height: MARGIN, paths: Vec::new(), labels: Vec::new() };
        layout.add_paragraph(&chart.title, TITLE_FONT_SIZE);
        let plot = layout.add_y_axis(chart);
        layout.add_x_axis(chart, &plot);
        if chart.has_diagonal {
            layout.add_path(vec![[plot.left, plot.bottom], [plot.right, plot.top]], Paint::Dashed, None, 0.5);
        }
        layout.add_lines(chart, &plot);
        layout.add_legend(chart);
        for (name, value) in conditions {
            layout.add_paragraph(&format!("{name}: {value}"), CAPTION_FONT_SIZE);
        }
        layout.height = (layout.height + MARGIN).ceil();
        layout
    }

    fn add_path(&mut self, points: Vec<Point>, paint: Paint, colour: Option<u32>, opacity: f64) {
        self.paths.push(Path { points, paint, colour, opacity, tooltip: None });
    }

    fn add_rule(&mut self, ends: [Point; 2], opacity: f64) {
        self.add_path(ends.into(), Paint::Stroke { width: 0.8 }, None, opacity);
    }

    /// Stacks `lines` downwards from `top`, and returns the y of their bottom.
    fn add_labels(&mut self, lines: Vec<String>, [x, mut top]: Point, anchor: Anchor, font_size: f64) -> f64 {
        for text in lines {
            self.labels.push(Label { text, position: [x, top + font_size * 0.95], anchor, font_size });
            top += font_size * LINE_SPACING;
        }
        top
    }

    fn add_paragraph(&mut self, text: &str, font_size: f64) {
        let lines = wrap_label(text, self.width - 2.0 * MARGIN, font_size);
        self.height = self.add_labels(lines, [MARGIN, self.height], Anchor::Start, font_size);
    }

    fn add_y_axis(&mut self, chart: &Chart) -> Plot {
        let top = self.height + 12.0;
        let plot_height = (self.width * 0.48).max(180.0);
        let mut left = MARGIN;
        for text in wrap_label(&chart.format_axis_title(&chart.y_title), plot_height, FONT_SIZE) {
            let position = [left + FONT_SIZE * 0.85, top + plot_height / 2.0];
            self.labels.push(Label { text, position, anchor: Anchor::Vertical, font_size: FONT_SIZE });
            left += FONT_SIZE * LINE_SPACING;
        }
        let y_axis = chart.create_y_axis();
        left += y_axis.ticks.iter().map(|(_, text)| measure_text(text, FONT_SIZE)).fold(0.0, f64::max) + 10.0;
        let right = (self.width - 3.0 * MARGIN).max(left + 1.0);
        let x_axis = chart.create_x_axis(right - left);
        let plot = Plot { left, top, right, bottom: top + plot_height, x_axis, y_axis };
        for (value, text) in &plot.y_axis.ticks {
            let y = plot.get_y(*value);
            self.add_rule([[left, y], [right, y]], if *value == 0.0 { 0.4 } else { 0.13 });
            self.add_labels(vec![text.clone()], [left - 6.0, y - 0.6 * FONT_SIZE], Anchor::End, FONT_SIZE);
        }
        plot
    }

    /// Wraps each tick's label to the space between ticks, and drops those that would still overlap.
    fn add_x_axis(&mut self, chart: &Chart, plot: &Plot) {
        self.add_rule([[plot.left, plot.bottom], [plot.right, plot.bottom]], 0.7);
        let ticks = &plot.x_axis.ticks;
        let gaps = ticks.array_windows().map(|[first, second]| plot.get_x(second.0) - plot.get_x(first.0));
        let spacing = gaps.fold(plot.right - plot.left, f64::min) - MARGIN;
        let mut free_until = self.width;
        let mut bottom = plot.bottom;
        // From the right, as the last tick of a training curve matters most.
        for (value, text) in ticks.iter().rev() {
            let measure = |text: &str| measure_text(text, FONT_SIZE);
            let word_width = split_words(text).map(measure).fold(0.0, f64::max).min(self.width / 3.0);
            let lines = wrap_label(text, spacing.max(word_width), FONT_SIZE);
            let half_width = lines.iter().map(|line| measure(line)).fold(0.0, f64::max) / 2.0;
            let x = plot.get_x(*value);
            let centre = x.min(self.width - half_width - 1.0).max(half_width);
            if centre + half_width <= free_until {
                free_until = centre - half_width - MARGIN;
                self.add_rule([[x, plot.bottom], [x, plot.bottom + 4.0]], 0.7);
                bottom = bottom.max(self.add_labels(lines, [centre, plot.bottom + 6.0], Anchor::Middle, FONT_SIZE));
            }
        }
        let is_proportion = chart.has_diagonal && chart.ticks.is_empty();
        let title = if is_proportion { chart.format_axis_title(&chart.x_title) } else { chart.x_title.clone() };
        let lines = wrap_label(&title, plot.right - plot.left, FONT_SIZE);
        self.height = self.add_labels(lines, [plot.left.midpoint(plot.right), bottom + 3.0], Anchor::Middle, FONT_SIZE);
    }

    fn add_marker(&mut self, line_index: usize, [x, y]: Point, tooltip: Option<String>) {
        let corners = MARKERS[line_index % MARKERS.len()];
        self.paths.push(Path {
            points: corners.iter().map(|corner| [x + corner[0], y + corner[1]]).collect(),
            paint: if corners.len() > 2 { Paint::Fill } else { Paint::Stroke { width: 7.0 } },
            colour: get_colour(line_index),
            opacity: 1.0,
            tooltip,
        });
    }

    /// An interval is a band, or an error bar where a line has one point.
    fn add_lines(&mut self, chart: &Chart, plot: &Plot) {
        for (index, (name, points)) in chart.lines.iter().enumerate() {
            let is_drawable = |(x, estimate): &&(f64, Estimate)| {
                x.is_finite() && !estimate.to_array().iter().any(|part| part.is_nan())
            };
            let points: Vec<_> = points.iter().filter(is_drawable).collect();
            let trace = |part: fn(&Estimate) -> f64| {
                points.iter().map(move |(x, estimate)| [plot.get_x(*x), plot.get_y(part(estimate))])
            };
            let outline = trace(|estimate| estimate.low).chain(trace(|estimate| estimate.high).rev()).collect();
            let line: Vec<_> = trace(|estimate| estimate.value).collect();
            let colour = get_colour(index);
            match points.len() {
                0 => {}
                1 => self.add_path(outline, Paint::Stroke { width: 1.5 }, colour, 1.0),
                _ => {
                    self.add_path(outline, Paint::Fill, colour, 0.16);
                    self.add_path(line.clone(), Paint::Stroke { width: 1.8 }, colour, 1.0);
                }
            }
            if points.len() <= MAX_MARKER_COUNT {
                for (position, (_, estimate)) in line.into_iter().zip(&points) {
                    self.add_marker(index, position, Some(chart.format_tooltip(name, *estimate)));
                }
            }
        }
    }

    /// Entries fill each row from the left. A name that is wider than a row is wrapped.
    fn add_legend(&mut self, chart: &Chart) {
        const KEY_WIDTH: f64 = 24.0;
        self.height += 6.0;
        let mut top = self.height;
        let mut left = MARGIN;
        for (index, (name, _)) in chart.lines.iter().enumerate() {
            if name.is_empty() || chart.lines.len() == 1 && *name == chart.y_title {
                continue;
            }
            let entry_width = KEY_WIDTH + measure_text(name, FONT_SIZE);
            if left + entry_width > self.width - MARGIN {
                top = self.height;
                left = MARGIN;
            }
            let y = top + 0.62 * FONT_SIZE;
            self.add_path(vec![[left, y], [left + 18.0, y]], Paint::Stroke { width: 1.8 }, get_colour(index), 1.0);
            self.add_marker(index, [left + 9.0, y], None);
            let lines = wrap_label(name, self.width - 2.0 * MARGIN - KEY_WIDTH, FONT_SIZE);
            self.height = self.add_labels(lines, [left + KEY_WIDTH, top], Anchor::Start, FONT_SIZE) + 3.0;
            left += entry_width + 16.0;
        }
    }
}

#[test]
fn long_names_are_whole_and_inside_a_narrow_chart() {
    let names = ["an-organization/a-very-long-model-name-that-needs-two-rows/checkpoint-1000", "模型", "b"];
    let point = (0.5, Estimate::wilson(0.5, 10.0));
    let chart = Chart { lines: names.map(|name| (name.into(), vec![point])).into(), ..Chart::default() };
    let layout = Layout::new(&chart, &Properties::new(), 290.0);
    let legend: Vec<_> = layout.labels.iter().filter(|label| label.anchor == Anchor::Start).collect();
    assert_eq!(legend.iter().map(|label| &*label.text).collect::<String>(), names.concat());
    for Label { text, position: [x, y], font_size, .. } in legend {
        assert!(x + measure_text(text, *font_size) <= layout.width && *y < layout.height, "{text}");
    }
}
