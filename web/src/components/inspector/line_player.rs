//! Playing a candidate line on the board, without changing the position that is inspected.

use gloo::timers::future::TimeoutFuture;
use leptos::prelude::*;
use plyglass_games::Game;
use shakmaty::Color;

use crate::components::game_viewer::GameViewer;
use crate::components::scrolling::scroll_to_board;
use crate::task::Task;

const MOVE_INTERVAL_MILLISECONDS: u32 = 700;

#[derive(Clone, Copy)]
pub struct LinePlayer {
    pub viewer: GameViewer,
    /// Whether the board shows `viewer`.
    pub is_active: RwSignal<bool>,
    task: Task,
}

impl LinePlayer {
    pub fn new(orientation: RwSignal<Color>) -> Self {
        let viewer = GameViewer { orientation, ..GameViewer::new(Game::default(), Color::White) };
        Self { viewer, is_active: RwSignal::new(false), task: Task::new() }
    }

    /// Steps through `game` from `start_ply`, until it ends or the user steps.
    pub fn play(self, game: Game, start_ply: usize) {
        let end_ply = game.moves().len();
        self.viewer.game.set(game);
        self.viewer.ply.set(start_ply + 1);
        scroll_to_board();
        self.is_active.set(true);
        self.task.run_silently(async move {
            for ply in start_ply + 1..end_ply {
                TimeoutFuture::new(MOVE_INTERVAL_MILLISECONDS).await;
                if self.viewer.ply.get_untracked() != ply {
                    break;
                }
                self.viewer.ply.set(ply + 1);
            }
            Ok(())
        });
    }

    pub fn stop(self) {
        self.task.cancel();
        self.is_active.set(false);
    }
}
