use anyhow::Result;
use plyglass_runs::bundled;
use serde_json::{Value, json};

use crate::table::print_line;

pub fn print_bundled_items(is_json: bool) -> Result<()> {
    let groups = [
        ("Models", bundled::MODELS),
        ("Puzzles", bundled::PUZZLES),
        ("Games", bundled::GAMES),
        ("Go", &[bundled::GO_PROBLEMS]),
    ];
    if is_json {
        let fields = groups.map(|(title, items)| {
            let items: Value = items.iter().map(|item| json!({ "name": item.name, "about": item.about })).collect();
            (title.to_lowercase(), items)
        });
        return print_line(&Value::from_iter(fields).to_string());
    }
    for (title, items) in groups {
        print_line(title)?;
        for item in items {
            print_line(&format!("  {:26}{}", item.name, item.about))?;
        }
    }
    Ok(())
}
