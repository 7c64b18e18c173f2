//! Runs on whole games: fallback, and their links on the same and on another device.

use plyglass_eval::model::SeededRng;
use plyglass_eval::whole_games::{GameScores, PlyScore, WholeGameRecord, create_random_mover, score_with_solver};
use plyglass_games::{Game, RatedGame, pgn, uci};
use plyglass_pipeline::{Device, GameHost, GameSolver, HostError, LoadedModel, RecordStore, Scope, WholeGamePlan};
use plyglass_runs::{
    Agreement, ArtifactRef, Compute, GameSet, Manifest, Run, Selection, Verdict, WholeGameClaim, WholeGameSpec, sha256,
};
use pollster::block_on;

use crate::fake_host::{FakeHost, FakeModel, FakeSolver};

/// Matches two moves in five. A GPU flips one result in a hundred.
fn create_scores(host: &FakeHost, model: &FakeModel, rated: &RatedGame) -> GameScores {
    let game = Game::try_from(rated.game.clone()).unwrap();
    let card = model.card();
    let mut rng = SeededRng::new(0, &format!("{} {} {}", card.sha256, card.compute.precision, rated.id), 0);
    let mut rounding = SeededRng::new(host.gpu_seed, &rated.id, 1);
    let create_score = |(move_index, &played)| {
        let is_flipped = card.compute.device_kind.is_gpu() && rounding.sample_index(100) == 0;
        let predicted = ((rng.sample_index(5) < 2) != is_flipped).then(|| uci(played));
        let played_probability = Some((1 + rng.sample_index(9)) as f32 / 10.0);
        PlyScore { played_probability, legal_probability: Some(0.9), ..PlyScore::new(&game, move_index, predicted) }
    };
    GameScores { plies: game.moves().iter().enumerate().map(create_score).collect(), skip_reason: None }
}

impl GameHost for FakeHost {
    async fn read_games(&self, (): &(), selection: &Selection, _: bool) -> Result<(ArtifactRef, GameSet), HostError> {
        let texts = pgn::split(include_str!("../../../../assets/puzzles/masters.pgn").lines().map(String::from));
        let create_game = |(index, text): (u32, pgn::PgnGame)| RatedGame {
            id: index.to_string(),
            game: text.replay().unwrap().into(),
            white_rating: Some(1500 + 10 * index),
            black_rating: None,
        };
        let games = (0..).zip(texts).take(selection.limit.unwrap_or(usize::MAX)).map(create_game).collect();
        Ok((ArtifactRef::bundled("masters"), GameSet { games, manifest: Manifest::default(), sha256: sha256("games") }))
    }

    async fn score_games(
        &self,
        model: &FakeModel,
        games: &[RatedGame],
        indices: Vec<usize>,
        mut on_scores: impl FnMut(usize, GameScores) -> Result<(), HostError>,
    ) -> Result<(), HostError> {
        for index in indices {
            self.use_device(model)?;
            on_scores(index, create_scores(self, model, &games[index]))?;
        }
        Ok(())
    }

    async fn score_games_externally(
        &self,
        _: &FakeSolver,
        games: &[RatedGame],
        indices: Vec<usize>,
        mut on_scores: impl FnMut(usize, GameScores) -> Result<(), HostError>,
    ) -> Result<(), HostError> {
        for index in indices {
            let game = games[index].game.clone().try_into().unwrap();
            on_scores(index, score_with_solver(&mut create_random_mover(&games[index]), &game).await.unwrap())?;
        }
        Ok(())
    }
}

struct MemoryStore(Run<WholeGameSpec>);

impl RecordStore<WholeGameRecord> for MemoryStore {
    fn add_records(&mut self, records: Vec<WholeGameRecord>) -> Result<(), HostError> {
        self.0.extend(records);
        Ok(())
    }

    fn replace_compute(&mut self, compute: Compute) -> Result<(), HostError> {
        self.0.spec.replace_compute(compute);
        Ok(())
    }
}

pub fn run_games(host: &FakeHost, game_count: usize) -> Run<WholeGameSpec> {
    let solver = GameSolver::Model { source: "lan-causal", precision: None, device: Device::Auto };
    let plan = block_on(WholeGamePlan::new(host, solver, &(), &Selection::first(game_count))).unwrap();
    let mut store = MemoryStore(plan.create_run());
    block_on(plan.finish(host, &plan.spec, store.0.remaining(), &mut store)).unwrap();
    store.0
}

pub fn verify_games(host: &FakeHost, claim: &WholeGameClaim, scope: Scope) -> Option<Verdict> {
    let solver = GameSolver::restore_model("lan-causal", claim.spec.get_compute()?, Device::Auto);
    let plan = block_on(WholeGamePlan::new(host, solver, &(), &claim.spec.selection)).ok()?;
    block_on(plan.verify(host, claim, scope, |_, _| {})).ok()
}

#[test]
fn the_cpu_finishes_the_games_of_a_lost_gpu() {
    for (lifetime, expected_device, is_mixed) in [(0, "CPU", false), (3, "GPU", true)] {
        let host = FakeHost::with_gpu();
        host.gpu_lifetime.set(Some(lifetime));
        let run = run_games(&host, 8);
        assert_eq!((run.records().len(), host.fallbacks.borrow().len()), (8, 1));
        assert_eq!((&*run.spec.get_compute().unwrap().device, run.has_mixed_devices()), (expected_device, is_mixed));
    }
}

#[test]
fn a_link_is_identical_on_its_device_and_within_rounding_on_another() {
    let cpu = FakeHost::default();
    let run = run_games(&cpu, 60);
    let claim = WholeGameClaim::new(&run).unwrap();
    assert!(verify_games(&cpu, &claim, Scope::Whole).unwrap().is_clean());
    let spot_check = verify_games(&cpu, &claim, Scope::SpotCheck { seed: 1 }).unwrap();
    assert_eq!((spot_check.agreement, spot_check.covers_every_figure()), (Agreement::SpotCheckPassed, false));
    let gpu_claim = WholeGameClaim::new(&run_games(&FakeHost::with_gpu(), 60)).unwrap();
    assert_eq!(verify_games(&cpu, &gpu_claim, Scope::Whole).unwrap().agreement, Agreement::WithinRounding);
}

#[test]
fn inflated_results_are_not_taken_for_rounding() {
    let honest = run_games(&FakeHost::with_gpu(), 60);
    let mut inflated = Run::new(honest.spec.clone(), Manifest::default());
    for mut record in honest.records().cloned() {
        for score in record.scores.plies.iter_mut().step_by(12) {
            score.is_match = true;
        }
        inflated.insert(record);
    }
    let claim = WholeGameClaim::new(&inflated).unwrap();
    for scope in [Scope::Whole, Scope::SpotCheck { seed: 1 }] {
        assert_eq!(verify_games(&FakeHost::default(), &claim, scope).unwrap().agreement, Agreement::Differs);
    }
}
