//! The models and puzzles under `assets/`. The first of each is the default.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bundled {
    pub name: &'static str,
    /// Under `assets/`: a model's directory of `step_N` directories, or a puzzle file.
    pub path: &'static str,
    pub about: &'static str,
    /// A model's checkpoints, in order. Links mean the last by the model's name, so new weights need a new name.
    pub steps: &'static [u64],
}

pub const MODEL_FILES: [&str; 3] = ["config.json", "model.safetensors", "vocab.json"];

pub const MODELS: &[Bundled] = &[
    Bundled {
        name: "control-hrm-2",
        path: "models/control-hrm-2",
        about: "HRM, 0.18M parameters, reads the board and its attacks",
        steps: &[223, 920, 5638],
    },
    Bundled {
        name: "three-token",
        path: "models/three-token",
        about: "Qwen3, 0.42M parameters, reads the game",
        steps: &[400, 1600, 6400],
    },
    Bundled {
        name: "lan-causal",
        path: "models/lan-causal",
        about: "Qwen3, 1.5M parameters, reads the game",
        steps: &[8, 614, 3600],
    },
    Bundled {
        name: "lan-hrm",
        path: "models/lan-hrm",
        about: "HRM, 0.35M parameters, reads the game",
        steps: &[72, 325, 1174],
    },
    Bundled {
        name: "control-hrm",
        path: "models/control-hrm",
        about: "HRM, 0.18M parameters, reads the board and its attacks",
        steps: &[796, 3983, 18174],
    },
    Bundled {
        name: "board-hrm",
        path: "models/board-hrm",
        about: "HRM, 0.18M parameters, reads the board",
        steps: &[1000, 4000, 16000],
    },
];

pub const PUZZLES: &[Bundled] = &[
    Bundled {
        name: "mined",
        path: "puzzles/mined.jsonl",
        about: "1,500 puzzles mined from master games, with the moves before them",
        steps: &[],
    },
    Bundled {
        name: "lichess",
        path: "puzzles/lichess.csv",
        about: "6,605 rated Lichess puzzles, positions only",
        steps: &[],
    },
];

pub const GO_PROBLEMS: Bundled = Bundled {
    name: "tsumego",
    path: "puzzles/tsumego.sgf",
    about: "100 generated Go problems, each with every right move proven",
    steps: &[],
};

/// Whether the model `name` is bundled only so that earlier links still verify. Pickers list it last.
pub fn is_superseded(name: &str) -> bool {
    ["control-hrm", "board-hrm"].contains(&name)
}

pub const GAMES: &[Bundled] = &[Bundled {
    name: "masters",
    path: "puzzles/masters.pgn",
    about: "200 master games that no bundled model was trained on, without ratings",
    steps: &[],
}];

/// Chess puzzles, Go problems or whole games.
pub fn puzzle_set(name: &str) -> Option<Bundled> {
    find(PUZZLES, name).or(find(&[GO_PROBLEMS], name)).or(find(GAMES, name))
}

impl Bundled {
    /// Each checkpoint's name, such as `lan-hrm/step_100`.
    pub fn checkpoints(self) -> impl Iterator<Item = String> {
        self.steps.iter().map(move |step| format!("{}/step_{step}", self.name))
    }
}

pub fn find(list: &'static [Bundled], name: &str) -> Option<Bundled> {
    list.iter().copied().find(|item| item.name == name)
}

/// The checkpoints that have a board probe under `assets/probes`, each in a file named after its model.
const PROBED_CHECKPOINTS: [(&str, &str); 2] =
    [("lan-causal", "lan-causal/step_3600"), ("three-token", "three-token/step_6400")];

/// The file under `assets/` of the board probe for a bundled checkpoint, or for a model's last one.
pub fn find_probe_path(name: &str) -> Option<String> {
    let (model, _) = PROBED_CHECKPOINTS.into_iter().find(|&(model, checkpoint)| name == model || name == checkpoint)?;
    Some(format!("probes/{model}.safetensors"))
}

/// The directory under `assets/` of a checkpoint, or of a model's last one.
pub fn get_model_directory(name: &str) -> Option<String> {
    let last = find(MODELS, name).and_then(|model| model.checkpoints().last());
    let checkpoint = last.or_else(|| MODELS.iter().flat_map(|model| model.checkpoints()).find(|other| other == name));
    checkpoint.map(|checkpoint| format!("models/{checkpoint}"))
}

impl crate::ArtifactRef {
    /// Whether it is marked as bundled, under the name of a bundled model or puzzle set.
    pub fn is_bundled(&self) -> bool {
        self.bundled && (get_model_directory(&self.name).is_some() || puzzle_set(&self.name).is_some())
    }

    /// This subject once its files are read. A link's claim that it is bundled is kept only if it is true.
    pub fn with_hash(&self, sha256: String) -> Self {
        Self { sha256, bundled: self.is_bundled(), ..self.clone() }
    }
}

/// The site's build reads that file, to cache the default checkpoint for offline use.
#[test]
fn default_checkpoint_file_names_the_default_model() {
    let listed = include_str!("../../../assets/default_checkpoint.txt").trim();
    assert_eq!(get_model_directory(MODELS[0].name).as_deref(), Some(listed));
}
