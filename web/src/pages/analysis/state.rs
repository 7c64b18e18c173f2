//! Keeps an analysis, its board and the address in step.

use leptos::prelude::*;
use plyglass_games::Game;
use plyglass_site_state::analysis::{Analysis, MoveTree, NodeId, ROOT};
use plyglass_site_state::game_input::{GameInputError, PastedGame};
use plyglass_site_state::route::Route;
use shakmaty::Move;

use crate::browser::address::{get_current_route, push_address, replace_address};
use crate::components::game_viewer::GameViewer;

#[derive(Clone, Copy)]
pub struct AnalysisState {
    pub analysis: RwSignal<Analysis>,
    pub tree: Memo<MoveTree>,
    pub main_line: Memo<Game>,
    pub viewer: GameViewer,
    /// Why the last change or import did not take full effect.
    pub notice: RwSignal<Option<String>>,
    /// The move that the user picked as the target, and the node in which they did.
    picked_target: RwSignal<Option<(NodeId, Move)>>,
}

impl AnalysisState {
    pub fn new(analysis: Analysis) -> Self {
        let viewer = GameViewer::new(analysis.tree().create_game(analysis.current()), analysis.get_orientation());
        viewer.ply.set(analysis.get_ply());
        let analysis = RwSignal::new(analysis);
        let tree = Memo::new(move |_| analysis.read().tree().clone());
        let main_line = Memo::new(move |_| tree.read().create_game(ROOT));
        let state =
            Self { analysis, tree, main_line, viewer, notice: RwSignal::new(None), picked_target: RwSignal::new(None) };
        let follow_board = move |&(ply, orientation): &_, _: Option<&_>, _| {
            let shown = analysis.with_untracked(|analysis| (analysis.get_ply(), analysis.get_orientation()));
            if (ply, orientation) != shown {
                state.navigate(|analysis| {
                    analysis.select_ply(analysis.current(), ply);
                    analysis.set_orientation(orientation);
                });
            }
        };
        Effect::watch(move || (viewer.ply.get(), viewer.orientation.get()), follow_board, false);
        state
    }

    fn show(self, analysis: Analysis) {
        self.viewer.game.set(analysis.tree().create_game(analysis.current()));
        self.viewer.ply.set(analysis.get_ply());
        if self.viewer.orientation.get_untracked() != analysis.get_orientation() {
            self.viewer.orientation.set(analysis.get_orientation());
        }
        self.analysis.set(analysis);
    }

    fn save_and_show(self, analysis: Analysis) {
        // The empty board keeps its own history entry.
        let save_address = if get_current_route() == Route::NewAnalysis { push_address } else { replace_address };
        save_address(&analysis.to_route());
        self.show(analysis);
    }

    /// Applies a change that adds no move.
    pub fn navigate(self, change: impl FnOnce(&mut Analysis)) {
        let mut analysis = self.analysis.get_untracked();
        change(&mut analysis);
        self.save_and_show(analysis);
    }

    /// Applies a change to the moves, unless the result would not fit in a link.
    pub fn edit(self, change: impl FnOnce(&mut Analysis)) {
        let mut analysis = self.analysis.get_untracked();
        change(&mut analysis);
        let fits_in_link = analysis.fits_in_link();
        self.notice
            .set((!fits_in_link).then(|| "This analysis has no room for more moves: delete a variation.".into()));
        if fits_in_link {
            self.save_and_show(analysis);
        }
    }

    /// Replaces the analysis, which Back restores.
    pub fn import(self, pasted: PastedGame) -> Result<(), GameInputError> {
        let (analysis, notice) = Analysis::import(pasted)?;
        push_address(&analysis.to_route());
        self.notice.set(notice);
        self.picked_target.set(None);
        self.show(analysis);
        Ok(())
    }

    pub fn pick_target(self, target: Move) {
        self.picked_target.set(Some((self.analysis.read_untracked().current(), target)));
    }

    /// The move that the user picked in this position, or else the one that was played.
    pub fn get_target(self) -> Option<Move> {
        let analysis = self.analysis.read();
        let picked = self.picked_target.get().filter(|&(node, _)| node == analysis.current());
        picked.map(|(_, target)| target).or(analysis.get_next_move())
    }
}
