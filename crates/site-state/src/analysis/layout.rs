//! A move tree as it is read: the main line in two columns, interrupted by its variations.

use plyglass_games::fen;
use shakmaty::{Chess, Color, Position};

use super::tree::{MoveTree, NodeId, ROOT};

#[derive(Clone, Debug, PartialEq)]
pub struct MoveLabel {
    pub node: NodeId,
    /// Such as `2.` or `2...`, where PGN prints one.
    pub number: Option<String>,
    pub san: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum InlineItem {
    Move(MoveLabel),
    /// The parentheses of a nested variation.
    Open,
    Close,
}

/// The cells of a grid with columns for the move number, White and Black.
#[derive(Clone, Debug, PartialEq)]
pub enum TableItem {
    Number(u32),
    /// The half of a row whose move is on the other side of a variation.
    Ellipsis,
    Move(MoveLabel),
    /// It spans all three columns.
    Variation(Vec<InlineItem>),
}

/// Such as `2.` for White's move from `position`, and `2...` for Black's.
pub fn format_move_number(position: &Chess) -> String {
    format!("{}{}", position.fullmoves(), position.turn().fold_wb(".", "..."))
}

/// The work that remains while a line is written.
enum Step {
    /// The move to this node alone.
    Move(NodeId),
    /// The moves after this node, with their alternatives.
    Continuation(NodeId),
    Item(InlineItem),
}

impl MoveTree {
    fn create_label(&self, node: NodeId, follows_move: bool) -> MoveLabel {
        let position = &self.get_node(self.get_parent(node).unwrap_or(ROOT)).position;
        let number = (position.turn() == Color::White || !follows_move).then(|| format_move_number(position));
        MoveLabel { node, number, san: self.get_node(node).san.clone() }
    }

    /// Runs `steps` from the last to the first. It uses no recursion, as variations can nest deeply.
    fn list_inline_items(&self, mut steps: Vec<Step>) -> Vec<InlineItem> {
        let mut items = Vec::new();
        while let Some(step) = steps.pop() {
            match step {
                Step::Item(item) => items.push(item),
                Step::Move(node) => {
                    let follows_move = matches!(items.last(), Some(InlineItem::Move(_)));
                    items.push(InlineItem::Move(self.create_label(node, follows_move)));
                }
                Step::Continuation(node) => {
                    let Some((&next, alternatives)) = self.get_node(node).children.split_first() else { continue };
                    steps.push(Step::Continuation(next));
                    for &alternative in alternatives.iter().rev() {
                        steps.extend([
                            Step::Item(InlineItem::Close),
                            Step::Continuation(alternative),
                            Step::Move(alternative),
                            Step::Item(InlineItem::Open),
                        ]);
                    }
                    steps.push(Step::Move(next));
                }
            }
        }
        items
    }

    pub fn list_table_items(&self) -> Vec<TableItem> {
        let mut items = Vec::new();
        for parent in self.iter_continuation(ROOT) {
            let node = self.get_node(parent);
            let Some((&next, alternatives)) = node.children.split_first() else { break };
            let is_white = node.position.turn() == Color::White;
            let number = TableItem::Number(node.position.fullmoves().get());
            if is_white {
                items.push(number);
            } else if !matches!(items.last(), Some(TableItem::Move(_))) {
                items.extend([number, TableItem::Ellipsis]);
            }
            items.push(TableItem::Move(MoveLabel { node: next, number: None, san: self.get_node(next).san.clone() }));
            if is_white && !alternatives.is_empty() {
                items.push(TableItem::Ellipsis);
            }
            for &first in alternatives {
                let steps = vec![Step::Continuation(first), Step::Move(first)];
                items.push(TableItem::Variation(self.list_inline_items(steps)));
            }
        }
        items
    }

    /// PGN with every variation.
    pub fn to_pgn(&self) -> String {
        let start = &self.get_node(ROOT).position;
        let mut text = String::from("[Event \"Plyglass analysis\"]\n[Result \"*\"]\n");
        if *start != Chess::default() {
            text += &format!("[SetUp \"1\"]\n[FEN \"{}\"]\n", fen(start));
        }
        text.push('\n');
        for item in self.list_inline_items(vec![Step::Continuation(ROOT)]) {
            match item {
                InlineItem::Open => text.push('('),
                InlineItem::Close => {
                    text.pop();
                    text += ") ";
                }
                InlineItem::Move(MoveLabel { number, san, .. }) => {
                    text.extend(number.into_iter().chain([san]).map(|word| word + " "));
                }
            }
        }
        text + "*\n"
    }
}
