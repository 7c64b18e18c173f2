//! Each reader is given seeded mutations of a good input. It may refuse one, and must neither panic nor hang.
//!
//! `PLYGLASS_FUZZ_ROUNDS` makes the search longer.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use plyglass_eval::chat::Answer;
use plyglass_eval::model::SeededRng;
use plyglass_formats::{
    InputFile, PositionIndex, for_each_puzzle, format_puzzle_line, read_games, read_openings, read_questions,
};
use plyglass_runner::{Hardware, LocalModel};
use plyglass_runs::{
    ModelFiles, ResultLink, Run, Selection, TacticsClaim, TacticsSpec, decode_payload, encode_payload,
};
use serde_json::Value;

const NUMBERS: &str = "0 1 -1 3 17 255 65536 4294967295 4294967296 18446744073709551615 1e308 0.5";
const FRAGMENTS: &str = "( ) [ ] { } \" \\ ; : , / \n \r \t \0 … é ½ ♞ -- 0-0 1-0 $1 = null tt SZ[2] AE[aa:ss]";

fn file(path: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

fn mutate(bytes: &mut Vec<u8>, rng: &mut SeededRng) {
    let word = |words: &str, rng: &mut SeededRng| {
        Vec::from(words.split(' ').nth(rng.sample_index(words.split(' ').count())).unwrap())
    };
    let at = rng.sample_index(bytes.len() + 1);
    let end = bytes.len().min(at + rng.sample_index(12));
    let (range, replacement) = match rng.sample_index(8) {
        0 => (at..end, Vec::new()),
        1 => (at..end.min(at + 1), vec![rng.sample_index(256) as u8]),
        2 => (at..at, word(FRAGMENTS, rng)),
        3 => (at..at, bytes[at..end].repeat(1 << rng.sample_index(12))),
        4 => (at..end, bytes[rng.sample_index(bytes.len())..].iter().take(end - at).copied().collect()),
        _ => {
            let first = at + bytes[at..].iter().take_while(|byte| !byte.is_ascii_digit()).count();
            (first..first + bytes[first..].iter().take_while(|byte| byte.is_ascii_digit()).count(), word(NUMBERS, rng))
        }
    };
    bytes.splice(range, replacement);
}

/// `read` says whether it accepted the input.
fn fuzz(good: impl AsRef<[u8]>, read: impl Fn(&[u8]) -> bool) {
    assert!(read(good.as_ref()), "the good input is refused");
    for round in 0..std::env::var("PLYGLASS_FUZZ_ROUNDS").map_or(500, |rounds| rounds.parse().unwrap()) {
        let mut bytes = good.as_ref().to_vec();
        let mut rng = SeededRng::new(0, "fuzz", round);
        let started = Instant::now();
        (0..=rng.sample_index(3)).for_each(|_| mutate(&mut bytes, &mut rng));
        let is_answered = catch_unwind(AssertUnwindSafe(|| read(&bytes))).is_ok();
        assert!(is_answered && started.elapsed() < Duration::from_secs(60), "round {round}: {:.2000}", text(&bytes));
    }
}

const PGN: &str = r#"[Event "a"]
[FEN "r3k3/1P3ppp/8/3pP3/8/8/8/1R2K2R w Kq d6 0 12"]

12. exd6 {good} (12. O-O $2 12... O-O-O) 12... Kd7! 13. bxa8=Q 1-0
"#;

#[test]
fn puzzle_files() {
    let fen = "6k1/p4ppp/8/8/8/8/8/1R2R1K1";
    let csv =
        format!("PuzzleId,FEN,Moves,Rating,GameUrl\na,{fen} b - - 0 1,a7a6 e1e8,900,https://lichess.org/abcdefgh#48");
    let history = r#"id;movetext;ground_truth;bracket
b;"1. f3 e5 2. g4";['d8h4'];B1"#;
    let epd = format!(r#"{fen} w - - bm Re8# Rb8#; id "a;b"; c0 "x";"#);
    for good in [PGN.into(), csv, history.into(), epd, text(&file("tests/stored/1/puzzles.jsonl"))] {
        fuzz(good, |bytes| {
            let mut lines = Vec::new();
            let read = for_each_puzzle(&InputFile::new("a", bytes.to_vec()), None, |_, row| {
                lines.extend(row.as_ref().map(format_puzzle_line));
                ControlFlow::Continue(())
            });
            read.is_ok() && !lines.is_empty()
        });
    }
}

#[test]
fn game_files_and_corpora() {
    let index = PositionIndex::new(["4k3/8/8/8/8/8/4P3/4K3 b - - 0 12"]).unwrap();
    for good in [PGN, "WhiteElo,movetext\n1500,1. e4 e5", ";1.e4 e5 2.Nf3\nd2d4 d7d5", r#"{"moves": ["e4", "e5"]}"#] {
        fuzz(good, |bytes| {
            let file = InputFile::new("a", bytes.to_vec());
            let is_scanned = index.scan(&file).is_ok();
            read_games(&[file], &Selection::default(), false).is_ok() && is_scanned
        });
    }
}

#[test]
fn opening_books() {
    for good in [PGN, "1. e4 e5 2. Nf3\n# a\nd2d4 d7d5\n4k3/8/8/8/8/8/4P3/4K3 b - - 0 12"] {
        fuzz(good, |bytes| read_openings(&InputFile::new("a", bytes.to_vec())).is_ok());
    }
}

#[test]
fn go_problems_and_chat_replies() {
    let sgf = "(;SZ[9]PL[B]AB[aa:bc]AW[cc][ca]C[Black to live](;B[dd];W[ee](;B[ff]C[RIGHT])(;B[]))(;B[cb]C[no\\]]))";
    let questions = |bytes: &[u8]| read_questions(&[InputFile::new("a", bytes.to_vec())], &Selection::default());
    fuzz(sgf, |bytes| questions(bytes).is_ok_and(|(all, ..)| all.iter().all(|one| !one.prompt(true).is_empty())));
    for (source, played) in [(sgf, "D6"), (PGN, "exd6")] {
        let question = &questions(source.as_bytes()).unwrap().0[0];
        let reply = format!("I think {{so}}.\n```json\n{{\"move\": \"{played}\", \"why\": \"it lives\"}}\n```");
        fuzz(reply, |bytes| Answer::read(question, &text(bytes), false).played.is_some());
    }
}

#[test]
fn run_directories() {
    let names = ["evaluation_spec.json", "benchmark_manifest.json", "traces.jsonl"];
    let good = names.map(|name| text(&file(&format!("tests/stored/1/run/{name}"))));
    for which in 0..names.len() {
        fuzz(&good[which], |bytes| {
            let mut files = good.clone();
            files[which] = text(bytes);
            let run = Run::<TacticsSpec>::read(&files[0], &files[1], &files[2]);
            run.is_ok_and(|run| {
                !plyglass_report::list_files(&run).is_empty()
                    && TacticsClaim::new(&run).is_ok_and(|claim| claim.matches_run(&run))
            })
        });
    }
}

#[test]
fn links() {
    let links: Value = serde_json::from_slice(&file("tests/stored/1/links.json")).unwrap();
    let json = |kind: &str| decode_payload::<Value>(links[kind].as_str().unwrap()).unwrap().to_string();
    let link = |bytes: &[u8]| encode_payload(&serde_json::from_slice::<Value>(bytes).unwrap_or_default());
    for (kind, route) in
        [("tactics", "result"), ("sweep", "sweep-result"), ("match", "match-result"), ("chat", "chat-result")]
    {
        fuzz(json(kind), |bytes| {
            let Ok(parsed) = ResultLink::parse(&format!("#/{route}/{}", link(bytes))) else { return false };
            if let ResultLink::Tactics(claim) = &parsed {
                assert!(!claim.verify(&Run::new(claim.spec.clone(), Default::default()), None).is_clean());
            }
            !parsed.is_edited()
        });
    }
}

#[test]
fn checkpoints() {
    let loads = |files: Vec<(String, Vec<u8>)>| {
        let files = files.into_iter().map(|(name, bytes)| (name, bytes.into())).collect();
        let model = pollster::block_on(LocalModel::load(&ModelFiles(files), &Hardware::Cpu, None));
        model.is_ok_and(|model| pollster::block_on(model.preview()).is_ok())
    };
    fuzz(file("tests/stored/1/tiny.plyglass"), |bytes| loads(vec![("a.plyglass".into(), bytes.into())]));
    let good = plyglass_runs::bundled::MODEL_FILES
        .map(|name| (name.to_owned(), file(&format!("assets/models/board-hrm/step_1000/{name}"))));
    for which in [0, 2] {
        fuzz(&good[which].1, |bytes| {
            let mut files = good.to_vec();
            files[which].1 = bytes.into();
            loads(files)
        });
    }
}
