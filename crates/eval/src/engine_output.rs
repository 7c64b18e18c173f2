//! The score and the main line in a UCI engine's `info` lines, which need not be strict UCI.

use shakmaty::uci::UciMove;

/// For the side to move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EngineScore {
    Centipawns(i32),
    /// The moves to mate. It is not positive if the side to move is mated.
    Mate(i32),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MainLine {
    pub score: EngineScore,
    /// Whether `score` is not just a bound.
    is_exact: bool,
    pub moves: Vec<UciMove>,
}

impl MainLine {
    fn parse(line: &str) -> Option<Self> {
        let words: Vec<_> = line.split_whitespace().take_while(|&word| word != "string").collect();
        if words.windows(2).any(|pair| pair[0] == "multipv" && pair[1] != "1") {
            return None;
        }
        let score = words.windows(3).find_map(|triple| match (triple[0], triple[1], triple[2].parse().ok()?) {
            ("score", "cp", centipawns) => Some(EngineScore::Centipawns(centipawns)),
            ("score", "mate", move_count) => Some(EngineScore::Mate(move_count)),
            _ => None,
        })?;
        let is_exact = !words.contains(&"lowerbound") && !words.contains(&"upperbound");
        let moves = words.iter().skip_while(|&&word| word != "pv").skip(1).map_while(|word| word.parse().ok());
        Some(Self { score, is_exact, moves: moves.collect() })
    }

    /// The last line with an exact score, or else the last with a bound.
    pub fn find_final(lines: &[String]) -> Option<Self> {
        lines.iter().filter_map(|line| Self::parse(line)).max_by_key(|line| line.is_exact)
    }
}

#[test]
fn the_final_line_is_the_last_exact_one_of_the_first_variation() {
    use EngineScore::{Centipawns, Mate};
    let find_final = |output: &str| MainLine::find_final(&output.split('|').map(String::from).collect::<Vec<_>>());
    for (output, expected) in [
        (
            "info depth 1 score cp 10|info score cp -25 pv e2e4 e7e5|info score cp 90 lowerbound",
            Some((Centipawns(-25), 2)),
        ),
        ("info multipv 1 score mate 3|info multipv 2 score cp 5|info string score cp 1", Some((Mate(3), 0))),
        ("info score cp 69290 upperbound", Some((Centipawns(69290), 0))),
        ("info depth 1 nodes 20|bestmove e2e4", None),
    ] {
        assert_eq!(find_final(output).map(|line| (line.score, line.moves.len())), expected, "{output}");
    }
}
