//! A game with variations, and the position in it that is on the board.

mod import;
mod layout;
mod link;
mod scores;
#[cfg(test)]
mod tests;
mod tree;

use plyglass_games::Game;
use shakmaty::{Color, Move, Position};

pub use self::layout::{InlineItem, MoveLabel, TableItem, format_move_number};
pub use self::scores::{GameScores, MoveScore};
pub use self::tree::{MoveTree, NodeId, ROOT};
use crate::game_input::GameInputError;
use crate::route::Route;

#[derive(Clone, Debug, PartialEq)]
pub struct Analysis {
    tree: MoveTree,
    current: NodeId,
    /// Whether the side that moves first is at the top of the board.
    is_flipped: bool,
}

impl Analysis {
    /// The limit on the moves of all lines together.
    pub const MAX_MOVES: usize = 4000;
    pub const TOO_MANY_MOVES: GameInputError = GameInputError::TooManyMoves { limit: Self::MAX_MOVES };

    /// Shows the end of `game`.
    pub fn new(game: Game) -> Self {
        Self { tree: MoveTree::new(&game), current: game.moves().len(), is_flipped: false }
    }

    pub fn to_route(&self) -> Route {
        let (game, variations) = self.encode();
        Route::Analysis { game, variations }
    }

    /// Whether [`to_route`](Self::to_route) stays within the limits of a link.
    pub fn fits_in_link(&self) -> bool {
        let (game, variations) = self.encode();
        Self::decode(&game, variations.as_deref()).is_ok()
    }

    pub fn tree(&self) -> &MoveTree {
        &self.tree
    }

    pub fn current(&self) -> NodeId {
        self.current
    }

    /// Whether it is the standard position with no move.
    pub fn is_empty(&self) -> bool {
        let root = self.tree.get_node(ROOT);
        root.children.is_empty() && root.position == Default::default()
    }

    /// The colour at the bottom of the board.
    pub fn get_orientation(&self) -> Color {
        self.tree.get_node(ROOT).position.turn() ^ self.is_flipped
    }

    pub fn set_orientation(&mut self, color: Color) {
        self.is_flipped = color != self.tree.get_node(ROOT).position.turn();
    }

    /// How many moves lead to the position on the board.
    pub fn get_ply(&self) -> usize {
        self.tree.list_path(self.current).len() - 1
    }

    pub fn is_on_main_line(&self) -> bool {
        self.tree.iter_continuation(ROOT).any(|node| node == self.current)
    }

    /// The move that was played from the position on the board.
    pub fn get_next_move(&self) -> Option<Move> {
        let next = self.tree.iter_continuation(self.current).nth(1)?;
        self.tree.get_node(next).source.map(|(_, played)| played)
    }

    /// `node` must be in the tree.
    pub fn select(&mut self, node: NodeId) {
        self.current = node;
    }

    /// Shows the position after `ply` moves of the line through `node`, or that line's end.
    pub fn select_ply(&mut self, node: NodeId, ply: usize) {
        let line = self.tree.list_line(node);
        self.current = line[ply.min(line.len() - 1)];
    }

    /// Plays a legal move. It follows a line that has that move, and otherwise adds one.
    pub fn play(&mut self, played: Move) {
        self.current = self.tree.add_move(self.current, played);
    }

    /// Makes the line on the board the main line.
    pub fn promote(&mut self) {
        self.tree.promote(self.current);
    }

    /// Deletes the last move on the board, and all that follows it.
    pub fn delete(&mut self) {
        self.tree.remove(self.current);
        self.current = self.tree.get_parent(self.current).unwrap_or(ROOT);
    }
}
