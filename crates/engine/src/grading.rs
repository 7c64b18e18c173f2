//! An engine's scores for a record's wrong moves.

use plyglass_eval::engine_output::MainLine;
use plyglass_eval::tactics::{Grade, Grader, Record};
use plyglass_games::Game;
use shakmaty::Position;

use crate::{EngineError, EngineSolver};

impl EngineSolver<'_> {
    /// Returns `None` if `game` is over.
    fn find_reply(&mut self, game: &Game) -> Result<Option<MainLine>, EngineError> {
        if game.position().is_game_over() {
            return Ok(None);
        }
        self.reset()?;
        MainLine::find_final(&self.search(game)?.lines).map(Some).ok_or(EngineError::NoScore)
    }

    /// Searches the position after each move to grade. No search depends on an earlier one.
    pub fn grade_record(&mut self, record: &Record, grader: &Grader) -> Result<Grade, EngineError> {
        let mut grade = Grade { grader: grader.clone(), centipawns: Default::default() };
        for (played, game) in record.list_games_to_grade().map_err(EngineError::InvalidRecord)? {
            let reply = self.find_reply(&game)?;
            grade.centipawns.insert(played, Grade::score_last_move(&game, reply.as_ref()));
        }
        Ok(grade)
    }
}
