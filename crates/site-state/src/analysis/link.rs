//! An analysis as the two payloads of a link: its main line, and everything else.

use plyglass_games::{Game, parse_move, uci};
use plyglass_runs::{LinkError, decode_payload, encode_payload};
use serde::{Deserialize, Serialize};

use super::Analysis;
use super::tree::{MoveTree, NodeId, ROOT};

/// A node's number is its position in the link: the main line from 0, and then the moves of each branch.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Variations {
    Tree {
        /// The number of the node that each branch leaves, and its moves in UCI, separated by spaces.
        branches: Vec<(usize, String)>,
        /// The number of the node on the board.
        node: usize,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        flipped: bool,
    },
    /// What earlier releases wrote.
    Lines {
        /// Each is a whole game, from the main line's start.
        lines: Vec<Game>,
        /// The index in `lines` of the line on the board, or `None` for the main line.
        selected: Option<usize>,
        ply: usize,
    },
}

/// Returns `None` if a branch does not fit the tree, or the tree outgrows [`Analysis::MAX_MOVES`].
fn add_branches(tree: &mut MoveTree, branches: Vec<(usize, String)>) -> Option<()> {
    for (mut node, moves) in branches {
        for text in moves.split_whitespace() {
            if !tree.contains(node) || tree.contains(Analysis::MAX_MOVES) {
                return None;
            }
            let played = parse_move(&tree.get_node(node).position, text).ok()?;
            node = tree.add_move(node, played);
        }
    }
    Some(())
}

impl Analysis {
    fn with_variations(game: &Game, variations: Variations) -> Option<Self> {
        let mut tree = MoveTree::new(game);
        match variations {
            Variations::Tree { branches, node, flipped } => {
                add_branches(&mut tree, branches)?;
                tree.contains(node).then_some(Self { tree, current: node, is_flipped: flipped })
            }
            Variations::Lines { lines, selected, ply } => {
                let mut line_ends = Vec::new();
                for line in lines {
                    line_ends.push((line.start() == game.start()).then(|| tree.add_line(ROOT, line.moves()))?);
                }
                let line_end = selected.map_or(Some(game.moves().len()), |index| line_ends.get(index).copied())?;
                let current = *tree.list_path(line_end).get(ply)?;
                Some(Self { tree, current, is_flipped: false })
            }
        }
    }

    /// Reads the payloads of a [`Route::Analysis`](crate::route::Route::Analysis).
    pub fn decode(game: &str, variations: Option<&str>) -> Result<Self, LinkError> {
        let game = decode_payload(game)?;
        match variations {
            Some(variations) => Self::with_variations(&game, decode_payload(variations)?).ok_or(LinkError::Damaged),
            None => Ok(Self::new(game)),
        }
    }

    /// The second payload is omitted while it would add nothing to [`Analysis::new`].
    pub(super) fn encode(&self) -> (String, Option<String>) {
        let tree = &self.tree;
        let mut numbered: Vec<NodeId> = tree.list_line(ROOT);
        let is_at_end = numbered.last() == Some(&self.current);
        let mut branches = Vec::new();
        let mut number = 0;
        while let Some(&parent) = numbered.get(number) {
            for &first in tree.get_node(parent).children.iter().skip(1) {
                let sources = tree.iter_continuation(first).filter_map(|node| tree.get_node(node).source);
                let moves: Vec<_> = sources.map(|(_, played)| uci(played).to_string()).collect();
                branches.push((number, moves.join(" ")));
                numbered.extend(tree.iter_continuation(first));
            }
            number += 1;
        }
        let node = numbered.iter().position(|&node| node == self.current).expect("the current node is in the tree");
        let is_modified = !branches.is_empty() || !is_at_end || self.is_flipped;
        let variations = Variations::Tree { branches, node, flipped: self.is_flipped };
        (encode_payload(&tree.create_game(ROOT)), is_modified.then(|| encode_payload(&variations)))
    }
}
