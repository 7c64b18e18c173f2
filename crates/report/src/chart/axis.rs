//! An axis's range and its round ticks.

pub(super) struct Axis {
    pub min: f64,
    pub max: f64,
    /// Each tick's value and label.
    pub ticks: Vec<(f64, String)>,
}

/// The smallest of 1, 2 and 5 times a power of ten that divides `span` into at most `max_count` steps.
fn choose_step(span: f64, max_count: f64) -> f64 {
    let min_step = span / max_count * (1.0 - 1e-9);
    let power = 10_f64.powf(min_step.log10().floor());
    [1.0, 2.0, 5.0].map(|factor| factor * power).into_iter().find(|&step| step >= min_step).unwrap_or(10.0 * power)
}

fn format_tick(value: f64, step: f64) -> String {
    let (unit, suffix) = match step {
        _ if value == 0.0 => (1.0, ""),
        1e9.. => (1e9, "B"),
        1e6.. => (1e6, "M"),
        1e4.. => (1e3, "k"),
        _ => (1.0, ""),
    };
    let decimals = (-step.log10() - 1e-9).ceil().clamp(0.0, 9.0) as usize;
    format!("{:.decimals$}{suffix}", value / unit + 0.0).replace('-', "−")
}

/// The lowest and the highest of `values`, moved apart if they are equal.
pub(super) fn find_range(values: impl Iterator<Item = f64>) -> [f64; 2] {
    let extend = |[min, max]: [f64; 2], value: f64| [min.min(value), max.max(value)];
    match values.filter(|value| value.abs() < 1e18).fold([f64::MAX, f64::MIN], extend) {
        [min, max] if min > max => [0.0, 1.0],
        [min, max] if max - min > 1e-9 * max.abs().max(1.0) => [min, max],
        [0.0, _] => [0.0, 1.0],
        [value, _] => [value - value.abs().max(1e-6) / 2.0, value + value.abs().max(1e-6) / 2.0],
    }
}

impl Axis {
    /// An axis over exactly `min` to `max`. Labels show each value times `label_factor`.
    pub fn new([min, max]: [f64; 2], max_step_count: f64, label_factor: f64) -> Self {
        Self::with_step([min, max], choose_step(max - min, max_step_count), label_factor)
    }

    /// As [`Self::new`], extended to a tick at each end.
    pub fn with_round_ends([min, max]: [f64; 2], max_step_count: f64, label_factor: f64) -> Self {
        let step = choose_step(max - min, max_step_count);
        Self::with_step([(min / step + 1e-9).floor() * step, (max / step - 1e-9).ceil() * step], step, label_factor)
    }

    fn with_step([min, max]: [f64; 2], step: f64, label_factor: f64) -> Self {
        let indices = (min / step - 1e-6).ceil() as i64..=(max / step + 1e-6).floor() as i64;
        let values = indices.map(|index| index as f64 * step);
        let ticks = values.map(|value| (value, format_tick(value * label_factor, step * label_factor))).collect();
        Self { min, max, ticks }
    }

    /// Where `value` lies along the axis, from 0 to 1.
    pub fn get_fraction(&self, value: f64) -> f64 {
        ((value - self.min) / (self.max - self.min)).clamp(0.0, 1.0)
    }
}

#[test]
fn ticks_are_round_and_cover_the_range() {
    let list_labels = |range, factor| {
        Axis::with_round_ends(range, 5.0, factor).ticks.into_iter().map(|tick| tick.1).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(list_labels([0.0, 1.0], 100.0), "0 20 40 60 80 100");
    assert_eq!(list_labels([-0.003, 0.012], 100.0), "−0.5 0.0 0.5 1.0 1.5");
    assert_eq!(list_labels([1210.0, 1890.0], 1.0), "1200 1400 1600 1800 2000");
    assert_eq!(list_labels([0.0, 150_000.0], 1.0), "0 50k 100k 150k");
    assert_eq!(list_labels(find_range([f64::NAN, f64::INFINITY].into_iter()), 1.0), "0.0 0.2 0.4 0.6 0.8 1.0");
}
