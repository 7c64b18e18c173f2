mod history;

use std::io::{BufRead, Write, stdin, stdout};

use anyhow::{Context, Result, bail};
use clap::Args;
use plyglass_eval::matches::{MateSearchResult, find_mate, find_non_repeating_move};
use plyglass_eval::model::SeededRng;
use plyglass_games::{Game, GameText, after, list_legal_moves, uci};
use plyglass_runner::ModelPlayer;
use plyglass_runs::RELEASE;
use shakmaty::uci::UciMove;
use shakmaty::{Chess, Move, Position};

use crate::clock::clock;
use crate::options::{DeviceOptions, ModelOptions};

const OPTIONS: &str = "option name MateHelper type check default false
option name AvoidRepetition type check default false
option name Sample type check default false
option name Seed type spin default 0 min 0 max 2147483647
option name MultiPV type spin default 1 min 1 max 256";

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    device: DeviceOptions,
}

struct Session {
    name: String,
    player: ModelPlayer,
    needs_history: bool,
    /// Absent after a bad `position`, so that no move is given for the wrong board.
    game: Option<Game>,
    game_count: usize,
    helper: bool,
    avoids_repetition: bool,
    sample: bool,
    seed: u64,
    lines: usize,
    /// The answer to `go infinite` or `go ponder`, which waits for `stop`.
    deferred_best_move: Option<String>,
}

impl Arguments {
    pub fn run(mut self) -> Result<()> {
        self.device.prefer_cpu();
        let loaded = self.model.load(&self.device)?;
        loaded.model.card.check_context().context(loaded.artifact.name.clone())?;
        let name = loaded.artifact.name.replace(char::is_control, " ");
        let mut session = Session {
            name,
            needs_history: loaded.model.card.needs_history(),
            player: ModelPlayer::new(loaded.model),
            game: Some(Game::default()),
            game_count: 0,
            helper: false,
            avoids_repetition: false,
            sample: false,
            seed: 0,
            lines: 1,
            deferred_best_move: None,
        };
        for line in stdin().lock().split(b'\n') {
            let line = String::from_utf8_lossy(&line?).into_owned();
            let words: Vec<_> = line.split_whitespace().collect();
            if words == ["quit"] {
                break;
            }
            let reply = session.handle_command(&words).unwrap_or_else(|error| Some(format!("info string {error:#}")));
            reply.map(|reply| writeln!(stdout(), "{reply}")).transpose()?;
        }
        Ok(())
    }
}

/// The words before `keyword`, and those after it.
fn split_at<'a>(words: &'a [&'a str], keyword: &str) -> (&'a [&'a str], &'a [&'a str]) {
    words.iter().position(|&word| word == keyword).map_or((words, &[]), |at| (&words[..at], &words[at + 1..]))
}

/// The line of the forced mate that `first_move` begins: that move alone, or with a reply and the mating move.
fn build_mate_line(position: &Chess, first_move: Move) -> Vec<Move> {
    let mut line = vec![first_move];
    let position = after(position, first_move);
    if let Some(&reply) = list_legal_moves(&position).first() {
        let position = after(&position, reply);
        line.push(reply);
        line.extend(list_legal_moves(&position).into_iter().find(|&last| after(&position, last).is_checkmate()));
    }
    line
}

impl Session {
    fn handle_command(&mut self, words: &[&str]) -> Result<Option<String>> {
        match words {
            ["uci", ..] => {
                return Ok(Some(format!(
                    "id name Plyglass {RELEASE} {}\nid author the Plyglass authors\n{OPTIONS}\nuciok",
                    self.name
                )));
            }
            ["isready", ..] => return Ok(Some("readyok".into())),
            ["stop" | "ponderhit", ..] => return Ok(self.deferred_best_move.take()),
            ["go", limits @ ..] => {
                let (info, best) = self
                    .search(split_at(limits, "searchmoves").1)
                    .unwrap_or_else(|error| (format!("info string {error:#}"), UciMove::Null));
                self.deferred_best_move = Some(format!("bestmove {best}"));
                let waits = limits.iter().any(|&word| word == "infinite" || word == "ponder");
                return Ok(Some(
                    self.deferred_best_move.take_if(|_| !waits).map_or(info.clone(), |best| format!("{info}\n{best}")),
                ));
            }
            ["ucinewgame", ..] => self.game_count += 1,
            ["position", rest @ ..] => self.set_position(rest)?,
            ["setoption", "name", rest @ ..] => {
                let (name, value) = split_at(rest, "value");
                self.set_option(&name.join(" "), &value.join(" ").to_lowercase()).context("the option was not set")?;
            }
            [] | ["debug" | "register", ..] => {}
            // The protocol says to skip an unknown word and read on.
            [_, rest @ ..] => return self.handle_command(&rest[..rest.len().min(4096)]),
        }
        Ok(None)
    }

    fn set_position(&mut self, words: &[&str]) -> Result<()> {
        let previous = self.game.take().unwrap_or_default();
        let (start, moves) = split_at(words, "moves");
        let start = match start {
            ["startpos"] => None,
            ["fen", fen @ ..] => Some(fen.join(" ")),
            _ => bail!("a position is startpos or fen, and then its moves"),
        };
        let mut game = Game::try_from(GameText { start, moves: moves.join(" ") })?;
        if self.needs_history && !game.has_history() {
            game = history::restore_history(&game, &previous).unwrap_or(game);
        }
        self.game = Some(game);
        Ok(())
    }

    fn set_option(&mut self, name: &str, value: &str) -> Result<()> {
        match &*name.to_lowercase() {
            "matehelper" => self.helper = value.parse()?,
            "avoidrepetition" => self.avoids_repetition = value.parse()?,
            "sample" => self.sample = value.parse()?,
            "seed" => self.seed = value.parse()?,
            "multipv" => self.lines = value.parse::<usize>()?.max(1),
            _ => bail!("there is no option {name}"),
        }
        Ok(())
    }

    /// The `info` lines and the move. A model takes one pass whatever the clocks say.
    fn search(&mut self, search_moves: &[&str]) -> Result<(String, UciMove)> {
        let game = self.game.as_ref().context("the last position was refused")?;
        let started = clock();
        let allowed: Vec<UciMove> = search_moves.iter().map_while(|word| word.parse().ok()).collect();
        let is_allowed = |candidate: UciMove| allowed.is_empty() || allowed.contains(&candidate);
        if self.helper
            && let MateSearchResult::Mate(played) = find_mate(game.position(), &clock)
            && is_allowed(uci(played))
        {
            let line: Vec<_> =
                build_mate_line(game.position(), played).iter().map(|&ply| uci(ply).to_string()).collect();
            let info = format!("info depth 3 score mate {} pv {}", line.len().div_ceil(2), line.join(" "));
            return Ok((format!("{info}\ninfo string played by the mate helper"), uci(played)));
        }
        let rng = self.sample.then(|| SeededRng::new(self.seed, &game.movetext(), self.game_count));
        let mut prediction = pollster::block_on(self.player.predict_move(game, rng))?;
        prediction.candidates.retain(|&(candidate, _)| is_allowed(candidate));
        let ranked_moves: Vec<_> = prediction.candidates.iter().map(|&(candidate, _)| candidate).collect();
        let likeliest = *ranked_moves.first().context("none of the searchmoves is legal")?;
        let chosen = if is_allowed(prediction.chosen) { prediction.chosen } else { likeliest };
        let replacement = match self.avoids_repetition {
            true => find_non_repeating_move(game, chosen.to_move(game.position())?, ranked_moves),
            false => None,
        };
        let best = replacement.map_or(chosen, uci);
        prediction.candidates.sort_by_key(|&(candidate, _)| candidate != best);
        let time = ((clock() - started) * 1000.0) as u64;
        // A model has no evaluation, but tournament managers need a score on every line.
        let lines = (1..=self.lines).zip(&prediction.candidates).map(|(rank, (candidate, probability))| {
            format!("info depth 1 multipv {rank} score cp 0 nodes 1 time {time} pv {candidate}\ninfo string {candidate} has probability {probability:.4}")
        });
        let mut lines: Vec<_> = lines.collect();
        if replacement.is_some() {
            lines.push(format!("info string played instead of {chosen}, which repeats a position"));
        }
        if self.needs_history && !game.has_history() {
            lines.push(
                "info string no game was found that leads to the FEN: the model reads only the moves after it".into(),
            );
        }
        Ok((lines.join("\n"), best))
    }
}
