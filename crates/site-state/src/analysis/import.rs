//! A pasted PGN's variations.

use plyglass_games::pgn::{PgnGame, VariationToken};
use plyglass_games::{ChessError, parse_move};

use super::Analysis;
use super::tree::{MoveTree, NodeId, ROOT};
use crate::game_input::{GameInputError, PastedGame};

/// Adds the variations of `pgn` to `tree`, which must hold only its main line.
///
/// A variation ends before a move that cannot be played. The errors are those of such moves.
fn add_variations(tree: &mut MoveTree, pgn: &PgnGame) -> Result<Vec<ChessError>, GameInputError> {
    let mut errors = Vec::new();
    // The last node of each open variation, or `None` where the rest of that variation is skipped.
    let mut open_variations: Vec<Option<NodeId>> = Vec::new();
    for token in &pgn.variations {
        match token {
            VariationToken::Open { main_ply_count } => {
                let replaced = open_variations.last().copied().unwrap_or(Some(*main_ply_count));
                open_variations.push(replaced.map(|node| tree.get_parent(node).unwrap_or(ROOT)));
            }
            VariationToken::Close => drop(open_variations.pop()),
            VariationToken::Move(text) => {
                let Some(last) = open_variations.last_mut() else { continue };
                let Some(node) = last.take() else { continue };
                match parse_move(&tree.get_node(node).position, text) {
                    Ok(played) => *last = Some(tree.add_move(node, played)),
                    Err(error) => errors.push(error),
                }
            }
        }
        if tree.contains(Analysis::MAX_MOVES + 1) {
            return Err(Analysis::TOO_MANY_MOVES);
        }
    }
    Ok(errors)
}

impl Analysis {
    /// Shows the end of the main line. The second value tells the user of variations that were cut short.
    pub fn import(pasted: PastedGame) -> Result<(Self, Option<String>), GameInputError> {
        let mut analysis = Self::new(pasted.game);
        let errors = add_variations(&mut analysis.tree, &pasted.pgn)?;
        if !analysis.fits_in_link() {
            return Err(Analysis::TOO_MANY_MOVES);
        }
        let notice = errors.first().map(|first| match errors.len() {
            1 => format!("One variation was cut short, because {first}."),
            count => format!("{count} variations were cut short, the first because {first}."),
        });
        Ok((analysis, notice))
    }
}
