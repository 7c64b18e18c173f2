use crate::table::escape_markdown;

/// Labelled values, in display order.
pub type Properties = Vec<(String, String)>;

pub(crate) fn push_property(properties: &mut Properties, label: &str, value: impl Into<String>) {
    properties.push((label.into(), value.into()));
}

/// One line, for a file format that has no room for a table.
pub(crate) fn join_properties(properties: &Properties) -> String {
    properties.iter().map(|(label, value)| format!("{label}: {value}.")).collect::<Vec<_>>().join(" ")
}

pub(crate) fn format_markdown_list(properties: &Properties) -> String {
    properties.iter().map(|(label, value)| format!("- {}\n", escape_markdown(&format!("{label}: {value}")))).collect()
}

/// The conditions that every run has, and then each run's others, after its name.
pub(crate) fn merge_conditions(runs: &[(&str, Properties)]) -> Properties {
    let is_shared = |property: &&(String, String)| runs.iter().all(|(_, conditions)| conditions.contains(property));
    let mut merged: Properties = runs.iter().take(1).flat_map(|run| &run.1).filter(is_shared).cloned().collect();
    for (name, conditions) in runs {
        let own = conditions.iter().filter(|property| !is_shared(property));
        merged.extend(own.map(|(label, value)| (format!("{name}: {label}"), value.clone())));
    }
    merged
}
