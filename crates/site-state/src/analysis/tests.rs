use plyglass_runs::{LinkError, encode_payload};
use serde_json::json;

use super::*;
use crate::fixtures::{BACK_RANK_FEN, create_game, find_move};
use crate::game_input::parse_pasted_game;

/// As python-chess exports it.
const NESTED: &str = "1. e4 e5 (1... c5 2. Nf3 (2. c3 d5 (2... Nf6)) 2... d6) (1... e6) 2. Nf3 (2. f4) 2... Nc6";

fn import(text: &str) -> (Analysis, Option<String>) {
    Analysis::import(parse_pasted_game(text).unwrap()).unwrap()
}

fn format_movetext(analysis: &Analysis) -> String {
    analysis.tree().to_pgn().lines().last().unwrap().trim_end_matches(" *").into()
}

fn play_moves(analysis: &mut Analysis, ply: usize, moves: &[&str]) {
    analysis.select_ply(ROOT, ply);
    for text in moves {
        let game = analysis.tree().create_game(analysis.current()).truncated(analysis.get_ply());
        analysis.play(find_move(&game, text));
    }
}

fn reload(analysis: &Analysis) -> Analysis {
    let (game, variations) = analysis.encode();
    Analysis::decode(&game, variations.as_deref()).unwrap()
}

#[test]
fn nested_variations_are_read_and_written() {
    let annotated =
        "1.e4 e5(1...c5!? {a (note} 2.Nf3 $1\n(2.c3 d5(2...Nf6))d6 ; b)\n)( 1... e6 *) 2.Nf3 (2.f4) Nc6 1-0";
    for text in [NESTED, annotated] {
        let (analysis, notice) = import(text);
        assert_eq!((&*format_movetext(&analysis), notice), (NESTED, None), "{text}");
    }
}

#[test]
fn a_variation_ends_before_a_move_that_cannot_be_played() {
    let (analysis, notice) = import("1. e4 e5 (1... c5 2. Ke3 (2. d4) d6) (1... e6) 2. Nf3");
    assert_eq!(format_movetext(&analysis), "1. e4 e5 (1... c5) (1... e6) 2. Nf3");
    assert_eq!(notice.unwrap(), "One variation was cut short, because Ke3 is illegal.");
}

#[test]
fn the_move_limit_counts_every_line() {
    let shuffle = "Nf6 Nf3 Ng8 Ng1 ".repeat(250);
    let text = format!("1. e4 {}", ["a3", "b3", "c3", "d3"].map(|first| format!("({first} {shuffle})")).concat());
    assert_eq!(Analysis::import(parse_pasted_game(&text).unwrap()), Err(Analysis::TOO_MANY_MOVES));
}

#[test]
fn a_move_follows_a_line_extends_it_or_starts_a_variation() {
    let (mut analysis, _) = import("1. e4 e5 2. Nf3 Nc6");
    play_moves(&mut analysis, 2, &["Nf3"]);
    assert!(analysis.is_on_main_line());
    assert_eq!(analysis.get_next_move().map(|played| plyglass_games::uci(played).to_string()).unwrap(), "b8c6");
    play_moves(&mut analysis, 4, &["Bb5"]);
    play_moves(&mut analysis, 3, &["d6", "d4"]);
    assert!(!analysis.is_on_main_line());
    assert_eq!(format_movetext(&analysis), "1. e4 e5 2. Nf3 Nc6 (2... d6 3. d4) 3. Bb5");
    analysis.promote();
    assert_eq!(format_movetext(&analysis), "1. e4 e5 2. Nf3 d6 (2... Nc6 3. Bb5) 3. d4");
    analysis.select_ply(ROOT, 4);
    analysis.delete();
    assert_eq!((&*format_movetext(&reload(&analysis)), analysis.get_ply()), ("1. e4 e5 2. Nf3 Nc6 3. Bb5", 3));
}

#[test]
fn a_variation_interrupts_the_table_after_the_move_that_it_replaces() {
    let format_item = |item: &TableItem| match item {
        TableItem::Number(number) => number.to_string(),
        TableItem::Ellipsis => "…".into(),
        TableItem::Move(label) => label.san.clone(),
        TableItem::Variation(items) => format!("[{}]", items.len()),
    };
    let items: Vec<_> = import(NESTED).0.tree().list_table_items().iter().map(format_item).collect();
    assert_eq!(items.join(" "), "1 e4 e5 [10] [1] 2 Nf3 … [1] 2 … Nc6");
}

#[test]
fn the_route_restores_the_tree_the_position_and_the_orientation() {
    assert_eq!(import("1. e4").0.encode().1, None);
    let (mut analysis, _) = import(NESTED);
    play_moves(&mut analysis, 1, &["c5", "c3", "Nf6"]);
    analysis.set_orientation(Color::Black);
    let restored = reload(&analysis);
    assert_eq!(format_movetext(&restored), NESTED);
    assert_eq!(restored.tree().create_game(restored.current()).movetext(), "1. e4 c5 2. c3 Nf6");
    assert_eq!((restored.get_ply(), restored.get_orientation()), (4, Color::Black));
    let other_game = encode_payload(&create_game(BACK_RANK_FEN));
    assert_eq!(Analysis::decode(&other_game, analysis.encode().1.as_deref()), Err(LinkError::Damaged));
}

#[test]
fn a_link_with_whole_lines_opens() {
    let game = encode_payload(&json!({"moves": "e2e4 e7e5 g1f3"}));
    let lines = json!({"lines": [{"moves": "e2e4 c7c5 g1f3"}, {"moves": "d2d4"}], "selected": 0, "ply": 2});
    let analysis = Analysis::decode(&game, Some(&encode_payload(&lines))).unwrap();
    assert_eq!(format_movetext(&analysis), "1. e4 (1. d4) 1... e5 (1... c5 2. Nf3) 2. Nf3");
    assert_eq!((analysis.get_ply(), analysis.is_on_main_line()), (2, false));
}
