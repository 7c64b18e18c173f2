//! Progress indicators, which are drawn only on a terminal, and are cleared when they are dropped.

use std::sync::LazyLock;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

const SPINNER_INTERVAL: Duration = Duration::from_millis(100);

/// Each has a line of its own, as a download can start while a file is read.
static INDICATORS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

fn show_indicator(indicator: ProgressBar, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is fixed");
    INDICATORS.add(indicator.with_style(style).with_finish(ProgressFinish::AndClear))
}

pub fn show_progress_bar(done_count: usize, total_count: usize, unit: &str) -> ProgressBar {
    let bar = ProgressBar::new(total_count as u64).with_position(done_count as u64);
    bar.reset_eta();
    show_indicator(bar, &format!("{{bar:30}} {{pos}}/{{len}} {unit}, {{eta}} left  {{msg}}"))
}

/// For a step whose length is unknown.
pub fn show_spinner(activity: &'static str) -> ProgressBar {
    let spinner = show_indicator(ProgressBar::no_length().with_message(activity), "{spinner} {msg}, {elapsed}");
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(SPINNER_INTERVAL);
    }
    spinner
}

/// Prints a line to standard error, above any indicators.
pub fn print_message(message: &str) {
    INDICATORS.suspend(|| eprintln!("{message}"));
}
