//! A detected notation in words.

use plyglass_eval::statistics::percent;
use plyglass_games::notation::{Field, NotationChoice, NotationKind, NotationSpec};

fn describe_moves(notation: NotationKind) -> &'static str {
    match notation {
        NotationKind::Lan => "moves in long algebraic notation",
        NotationKind::ThreeToken => "three tokens a move",
        NotationKind::Board => "the board's 64 squares",
        NotationKind::BoardControl => "the board's 64 squares with their attackers",
        NotationKind::Pgn => "numbered moves, as in PGN",
        NotationKind::San => "moves in SAN without numbers",
        NotationKind::Uci => "moves in UCI",
    }
}

fn describe_template(template: &str) -> String {
    let contents = if template.contains("{moves}") {
        "the game so far"
    } else if template.contains("{fen77}") {
        "the position in 77 characters"
    } else {
        "the position's FEN"
    };
    format!("prompted with {contents} (“{}”)", template.replace('\n', "\\n"))
}

fn describe_field(field: Field) -> &'static str {
    match field {
        Field::From => "from-square",
        Field::To => "to-square",
        Field::Promotion => "promotion",
    }
}

pub fn describe_notation(spec: &NotationSpec) -> String {
    let mut parts = vec![describe_moves(spec.notation).to_owned()];
    parts.extend(spec.order.map(|order| format!("ordered {}", order.map(describe_field).join(" then "))));
    parts.extend(spec.template.as_deref().map(describe_template));
    parts.extend(spec.tight_numbers.then(|| "no space after a move number".into()));
    parts.extend(spec.split_squares.then(|| "a space between squares".into()));
    parts.extend(spec.characters.is_some().then(|| "one token a character".into()));
    parts.extend(spec.names.iter().map(|(standard, own)| format!("“{own}” for “{standard}”")));
    parts.extend(spec.get_reasoning_markers().map(|markers| format!("reasoning until “{}”", markers.answer)));
    parts.join(", ")
}

pub fn describe_notation_choice(choice: &NotationChoice) -> String {
    let NotationChoice { chosen, runner_up } = choice;
    let comparison = match runner_up {
        Some(other) => {
            format!("the next best gets {}: {}", percent(other.legal_mass), describe_notation(&other.settings))
        }
        None => "no other candidate remained".into(),
    };
    let legal_mass = percent(chosen.legal_mass);
    format!(
        "{}. In the detection test it gets {legal_mass} on legal moves, and {comparison}",
        describe_notation(&chosen.settings)
    )
}

#[test]
fn a_choice_names_both_candidates_without_json() {
    let choice = r#"{
        "chosen": {"settings": {"notation": "uci", "template": "{fen77}[CLS]"}, "legal_mass": 0.998},
        "runner_up": {"settings": {"notation": "pgn", "tight_numbers": true}, "legal_mass": 0.02}
    }"#;
    assert_eq!(
        describe_notation_choice(&serde_json::from_str(choice).unwrap()),
        "moves in UCI, prompted with the position in 77 characters (“{fen77}[CLS]”). In the detection test it gets \
         99.8% on legal moves, and the next best gets 2.0%: numbered moves, as in PGN, no space after a move number"
    );
}
