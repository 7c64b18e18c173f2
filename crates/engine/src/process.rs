//! A UCI engine in a child process.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use plyglass_games::{Game, GameText};
use shakmaty_uci::{UciInfo, UciMessage};

use crate::EngineError;

/// The longest line that an engine may print, with its newline.
const MAX_LINE_BYTES: usize = 64 << 10;
/// How much of the output for one command is kept. Older lines are discarded.
const MAX_OUTPUT_BYTES: usize = 16 << 20;
/// How many lines may wait to be read before the engine is blocked.
const MAX_QUEUED_LINES: usize = 256;

/// Sends each line of `output`, and stops after an error, which is sent too.
fn forward_lines(output: impl Read, sender: &SyncSender<Result<String, EngineError>>) {
    let mut reader = BufReader::new(output);
    loop {
        let mut bytes = Vec::new();
        let line = match reader.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut bytes) {
            Ok(0) => return,
            Ok(MAX_LINE_BYTES) if !bytes.ends_with(b"\n") => {
                Err(EngineError::LineTooLong { max_bytes: MAX_LINE_BYTES })
            }
            Ok(_) => Ok(String::from_utf8_lossy(&bytes).trim().into()),
            Err(error) => Err(EngineError::Read(error)),
        };
        let is_error = line.is_err();
        if sender.send(line).is_err() || is_error {
            return;
        }
    }
}

pub(crate) fn get_file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).find(|component| !component.is_empty()).unwrap_or_default()
}

pub struct Engine {
    child: Child,
    input: ChildStdin,
    lines: Receiver<Result<String, EngineError>>,
    /// How long an answer may take before the engine counts as hung.
    timeout: Duration,
    pub name: String,
}

/// An engine's output for one `go`.
pub struct Search {
    pub best_move: String,
    pub(crate) lines: Vec<String>,
}

impl Search {
    pub fn parse_info_lines(&self) -> Vec<UciInfo> {
        self.lines
            .iter()
            .filter_map(|line| if let Ok(UciMessage::Info(info)) = line.parse() { Some(info) } else { None })
            .collect()
    }

    /// The last count that it reported, on a line that may not be strict UCI.
    pub fn find_node_count(&self) -> Option<u64> {
        self.lines
            .iter()
            .rev()
            .find_map(|line| line.split_whitespace().skip_while(|&word| word != "nodes").nth(1)?.parse().ok())
    }
}

impl Engine {
    /// `command` is split as a shell would split it, and no shell runs it.
    pub fn start(command: &str, options: &[(String, String)], timeout: Duration) -> Result<Self, EngineError> {
        let words = shell_words::split(command).map_err(EngineError::InvalidCommand)?;
        let (program, arguments) = words.split_first().ok_or(EngineError::EmptyCommand)?;
        let spawned = Command::new(program)
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn();
        let mut child = spawned.map_err(|cause| EngineError::Spawn { program: program.clone(), cause })?;
        let input = child.stdin.take().expect("piped");
        let output = child.stdout.take().expect("piped");
        let (sender, lines) = mpsc::sync_channel(MAX_QUEUED_LINES);
        std::thread::spawn(move || forward_lines(output, &sender));
        let mut engine = Self { child, input, lines, timeout, name: get_file_name(program).into() };
        let handshake = engine.request("uci", "uciok")?;
        if let Some(name) = handshake.iter().find_map(|line| line.strip_prefix("id name ")) {
            engine.name = name.into();
        }
        for (name, value) in options {
            let declaration = format!("option name {name} type").to_lowercase();
            if !handshake.iter().any(|line| line.to_lowercase().starts_with(&declaration)) {
                return Err(EngineError::UnknownOption { engine: engine.name.clone(), option: name.clone() });
            }
            engine.send(&format!("setoption name {name} value {value}"))?;
        }
        engine.new_game()?;
        Ok(engine)
    }

    pub fn send(&mut self, line: &str) -> Result<(), EngineError> {
        let line = line.replace(char::is_control, " ");
        writeln!(self.input, "{line}").or(Err(EngineError::Exited))
    }

    /// Sends `command`, and returns the lines up to and including the one that begins with `terminator`.
    fn request(&mut self, command: &str, terminator: &'static str) -> Result<Vec<String>, EngineError> {
        self.send(command)?;
        let deadline = Instant::now() + self.timeout;
        let measure_line = |line: &String| size_of::<String>() + line.len();
        let mut lines = VecDeque::<String>::new();
        let mut byte_count = 0;
        while !lines.back().is_some_and(|line| line.starts_with(terminator)) {
            let remaining = deadline.checked_duration_since(Instant::now()).ok_or(RecvTimeoutError::Timeout);
            let line = match remaining.and_then(|remaining| self.lines.recv_timeout(remaining)) {
                Ok(line) => line?,
                Err(RecvTimeoutError::Disconnected) => return Err(EngineError::Exited),
                Err(RecvTimeoutError::Timeout) => {
                    return Err(EngineError::Timeout { expected: terminator, timeout: self.timeout });
                }
            };
            byte_count += measure_line(&line);
            lines.push_back(line);
            while byte_count > MAX_OUTPUT_BYTES {
                byte_count -= lines.pop_front().as_ref().map_or(0, measure_line);
            }
        }
        Ok(lines.into())
    }

    pub fn new_game(&mut self) -> Result<(), EngineError> {
        self.send("ucinewgame")?;
        self.request("isready", "readyok").map(drop)
    }

    /// `limit` follows `go`, as in `nodes 1000`.
    pub fn search(&mut self, game: &Game, limit: &str) -> Result<Search, EngineError> {
        self.send(&GameText::from(game.clone()).uci_command())?;
        let lines = self.request(&format!("go {limit}"), "bestmove")?;
        let best_move = lines[lines.len() - 1].split_whitespace().nth(1).unwrap_or_default().into();
        Ok(Search { best_move, lines })
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        let _ = self.send("quit");
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
