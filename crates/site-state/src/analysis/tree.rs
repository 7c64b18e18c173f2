//! A game with its variations.

use plyglass_games::{Game, after, san};
use shakmaty::{Chess, Move};

/// The index of a position in a [`MoveTree`].
pub type NodeId = usize;

pub const ROOT: NodeId = 0;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Node {
    pub position: Chess,
    /// The parent, and the move from it. `None` for the root.
    pub source: Option<(NodeId, Move)>,
    /// The move from the parent in SAN.
    pub san: String,
    /// The first continues this node's line, and the others are variations.
    pub children: Vec<NodeId>,
}

/// A removed subtree stays in `nodes`, unreachable from the root, so that no id changes.
#[derive(Clone, Debug, PartialEq)]
pub struct MoveTree {
    nodes: Vec<Node>,
}

impl MoveTree {
    /// The position after `n` plies of `game` has the id `n`.
    pub fn new(game: &Game) -> Self {
        let root = Node { position: game.start().clone(), source: None, san: String::new(), children: Vec::new() };
        let mut tree = Self { nodes: vec![root] };
        tree.add_line(ROOT, game.moves());
        tree
    }

    pub(super) fn get_node(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }

    pub(super) fn contains(&self, id: NodeId) -> bool {
        id < self.nodes.len()
    }

    pub(super) fn get_parent(&self, id: NodeId) -> Option<NodeId> {
        self.nodes[id].source.map(|(parent, _)| parent)
    }

    /// Returns the child of `parent` that the legal move `played` leads to, which is added if it is new.
    pub fn add_move(&mut self, parent: NodeId, played: Move) -> NodeId {
        let Node { position, children, .. } = &self.nodes[parent];
        let source = Some((parent, played));
        if let Some(&existing) = children.iter().find(|&&child| self.nodes[child].source == source) {
            return existing;
        }
        let node = Node { position: after(position, played), source, san: san(position, played), children: Vec::new() };
        let id = self.nodes.len();
        self.nodes.push(node);
        self.nodes[parent].children.push(id);
        id
    }

    /// Returns the node after the last of `moves`.
    pub fn add_line(&mut self, parent: NodeId, moves: &[Move]) -> NodeId {
        moves.iter().fold(parent, |node, &played| self.add_move(node, played))
    }

    /// The nodes from the root to `id`, both included.
    pub(super) fn list_path(&self, id: NodeId) -> Vec<NodeId> {
        let mut path: Vec<_> = std::iter::successors(Some(id), |&node| self.get_parent(node)).collect();
        path.reverse();
        path
    }

    /// `id`, and the rest of its line.
    pub(super) fn iter_continuation(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(id), |&node| self.nodes[node].children.first().copied())
    }

    /// The nodes of the whole line through `id`, indexed by ply.
    pub(super) fn list_line(&self, id: NodeId) -> Vec<NodeId> {
        self.list_path(id).into_iter().chain(self.iter_continuation(id).skip(1)).collect()
    }

    /// The whole line through `id`. The line through [`ROOT`] is the main line.
    pub fn create_game(&self, id: NodeId) -> Game {
        let sources = self.list_line(id).into_iter().filter_map(|node| self.nodes[node].source);
        let moves: Vec<_> = sources.map(|(_, played)| played).collect();
        Game::new(self.nodes[ROOT].position.clone()).continued(&moves)
    }

    /// Makes the line through `id` the main line.
    pub(super) fn promote(&mut self, id: NodeId) {
        for [parent, child] in self.list_path(id).array_windows().copied() {
            self.nodes[parent].children.sort_by_key(|&sibling| sibling != child);
        }
    }

    /// Removes the move to `id` and all that follows it.
    pub(super) fn remove(&mut self, id: NodeId) {
        if let Some(parent) = self.get_parent(id) {
            self.nodes[parent].children.retain(|&child| child != id);
        }
    }
}
