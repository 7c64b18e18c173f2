//! Edits every field of every kind of link.
//!
//! An edit that keeps the old checksum must never hold. A forger can recompute the checksum, so such an edit must not
//! get a clean verdict either, unless the edited link is the one that its own spec honestly gives.

use plyglass_eval::chat::Question;
use plyglass_eval::matches::{HelperUse, MatchSettings};
use plyglass_games::PuzzleText;
use plyglass_pipeline::{EvalRequest, Scope};
use plyglass_runs::{
    ArtifactRef, ChatSpec, LinkError, ResultLink, Run, Spec, SpecHeader, TacticsClaim, Usage, Verdict, decode_payload,
    encode_payload, sha256,
};
use serde_json::{Value, json};

use crate::fake_host::{FakeHost, Source, create_request, run_eval, run_sweep, verify_claims};
use crate::matches::{create_random_match, play_random_match};
use crate::whole_games::{run_games, verify_games};

const MODELS: &[Source] = &["a/step_1", "a/step_2"];

/// The values that replace `value`, one at a time.
fn list_replacements(value: &Value) -> Vec<Value> {
    match value {
        Value::Null => vec![json!(2), json!(0.5), json!("text")],
        Value::Bool(flag) => vec![json!(!flag)],
        Value::Number(number) => match number.as_i64() {
            Some(integer) => vec![json!(integer + 1), json!(integer - 1), json!(integer + 60)],
            None => vec![json!(number.as_f64().unwrap() + 0.004)],
        },
        Value::String(text) => {
            let mut letters: Vec<_> = text.chars().collect();
            letters.rotate_left(usize::from(!text.is_empty()));
            let known = ["macro", "pass@2", "whole_line", "f32", "gpu", "legal", "off", "a/step_2", "e2e4", "0.0.1"];
            let derived = [
                String::from_iter(letters),
                format!("{text}w"),
                text.replacen('l', "w", 1),
                text.replacen('a', "b", 1),
            ];
            derived.into_iter().chain(known.map(String::from)).map(Value::from).collect()
        }
        Value::Array(items) if items.is_empty() => vec![json!([[2, 0]])],
        Value::Array(items) => vec![items[1..].into(), items.iter().rev().cloned().collect()],
        Value::Object(fields) => {
            let without =
                |key| fields.iter().filter(|(other, _)| *other != key).map(|(k, v)| (k.clone(), v.clone())).collect();
            let with = |(key, value): (&str, Value)| fields.clone().into_iter().chain([(key.into(), value)]).collect();
            let added = [("mixed_devices", json!(true)), ("theme", json!("mate")), ("address", json!("a/b"))];
            fields.keys().map(without).chain(added.map(with)).collect()
        }
    }
}

/// Every claim that differs from `value` in one field, with the path to that field.
fn list_edits(value: &Value) -> Vec<(String, Value)> {
    let replacements = list_replacements(value).into_iter().filter(|replacement| replacement != value);
    let mut edits: Vec<_> = replacements.map(|replacement| (String::new(), replacement)).collect();
    let keys: Vec<String> = match value {
        Value::Array(items) => (0..items.len()).map(|index| index.to_string()).collect(),
        Value::Object(fields) => fields.keys().cloned().collect(),
        _ => Vec::new(),
    };
    for pointer in keys.iter().map(|key| format!("/{key}")) {
        for (path, replacement) in list_edits(value.pointer(&pointer).unwrap()) {
            let mut edited = value.clone();
            *edited.pointer_mut(&pointer).unwrap() = replacement;
            edits.push((format!("{pointer}{path}"), edited));
        }
    }
    edits
}

fn compute_checksum(claim: &Value) -> String {
    sha256(claim.to_string())[..12].into()
}

/// `verify` returns a verdict for each claim, or `None` if it is refused. `is_honest` reruns a link's own spec.
fn check_every_edit(
    link: Result<ResultLink, LinkError>,
    verify: impl Fn(&ResultLink) -> Option<Vec<Verdict>>,
    is_honest: impl Fn(&ResultLink) -> bool,
    is_accepted: impl Fn(&Verdict) -> bool,
) {
    let url = link.unwrap().to_url("").unwrap();
    let (route, _) = url.rsplit_once('/').unwrap();
    let sealed: Value = decode_payload(&url).unwrap();
    let reopen = |claim: &Value, checksum: &str| {
        let payload = encode_payload(&json!({ "checksum": checksum, "claim": claim }));
        ResultLink::parse(&format!("{route}/2{}", &payload[1..])).ok()
    };
    let is_link_accepted = |link: &ResultLink| verify(link).is_some_and(|verdicts| verdicts.iter().all(&is_accepted));
    let original_checksum = compute_checksum(&sealed["claim"]);
    assert!(is_link_accepted(&reopen(&sealed["claim"], &original_checksum).unwrap()));

    let edits = list_edits(&sealed["claim"]);
    assert!(edits.len() > 100, "{} edits", edits.len());
    for (path, claim) in edits {
        if let Some(link) = reopen(&claim, &original_checksum) {
            assert!(link.is_edited(), "{path} in {claim}");
            assert!(
                verify(&link).is_none_or(|verdicts| !verdicts.iter().any(Verdict::is_verified)),
                "{path} in {claim}"
            );
        }
        if let Some(link) = reopen(&claim, &compute_checksum(&claim)) {
            assert!(!is_link_accepted(&link) || is_honest(&link), "with a new checksum, {path} in {claim}");
        }
    }
}

fn list_claims(link: &ResultLink) -> Vec<TacticsClaim> {
    match link {
        ResultLink::Tactics(claim) => vec![(**claim).clone()],
        ResultLink::Sweep(claims) => claims.clone(),
        other => panic!("expected a tactics or sweep link, found {other:?}"),
    }
}

/// Whether running the claim's own spec gives its figures.
fn has_true_figures(claim: &TacticsClaim) -> bool {
    let spec = &claim.spec;
    let precision = spec.compute.as_ref().map(|compute| compute.precision);
    let request =
        EvalRequest { selection: spec.selection.clone(), settings: spec.settings, precision, ..create_request(1) };
    let model = MODELS.iter().find(|&&name| name == spec.model.name).unwrap();
    let run = run_eval(&FakeHost::default(), model, &request).unwrap();
    let honest = TacticsClaim::new(&run).unwrap();
    let is_true_drift = spec.compute.as_ref().unwrap().int8_drift.is_none_or(|drift| drift == 0.01);
    let has_true_labels =
        spec.header == run.spec.header && spec.model == run.spec.model && spec.puzzles == run.spec.puzzles;
    let has_true_device = spec.compute.as_ref().unwrap().device == "CPU" && !claim.mixed_devices;
    let has_true_figures = honest.figures == claim.figures && honest.distinct_positions == claim.distinct_positions;
    let has_true_brackets = claim.brackets.is_empty() || honest.brackets == claim.brackets;
    is_true_drift && has_true_labels && has_true_device && has_true_figures && has_true_brackets
}

fn check_tactics_edits(link: Result<ResultLink, LinkError>) {
    let verify = |link: &ResultLink| verify_claims(&FakeHost::default(), MODELS, &list_claims(link), Scope::Whole).ok();
    check_every_edit(link, verify, |link| list_claims(link).iter().all(has_true_figures), Verdict::is_clean);
}

#[test]
fn no_edited_tactics_link_is_clean() {
    check_tactics_edits(run_eval(&FakeHost::default(), MODELS[0], &create_request(30)).unwrap().to_link());
}

#[test]
fn no_edited_sweep_link_is_clean() {
    check_tactics_edits(run_sweep(&FakeHost::default(), MODELS, &create_request(30)).unwrap().to_link());
}

#[test]
fn a_spot_check_rejects_or_marks_every_edited_figure() {
    let host = FakeHost::default();
    let link = run_eval(&host, MODELS[0], &create_request(30)).unwrap().to_link();
    let honest = list_claims(link.as_ref().unwrap()).remove(0);
    let verify =
        |link: &ResultLink| verify_claims(&host, MODELS, &list_claims(link), Scope::SpotCheck { seed: 1 }).ok();
    let has_honest_recomputed_figures = |link: &ResultLink| {
        let verdict = verify(link).unwrap().remove(0);
        let is_honest_or_marked = |figure: &plyglass_runs::Figure| {
            honest.figures.contains(figure)
                || verdict.unverified.contains(&plyglass_runs::Unverified::Figure(figure.key()))
        };
        !verdict.is_clean() && list_claims(link)[0].figures.iter().all(is_honest_or_marked)
    };
    check_every_edit(link, verify, has_honest_recomputed_figures, Verdict::is_verified);
}

#[test]
fn no_edited_whole_game_link_is_clean() {
    let host = FakeHost::default();
    let get_claim = |link: &ResultLink| match link {
        ResultLink::WholeGames(claim) => (**claim).clone(),
        other => panic!("expected a link to whole games, found {other:?}"),
    };
    let link = run_games(&host, 2).to_link();
    let honest = get_claim(link.as_ref().unwrap());
    let verify = |link: &ResultLink| Some(vec![verify_games(&host, &get_claim(link), Scope::Whole)?]);
    // The fake host applies no filter, so any selection with the same limit is honest.
    let is_honest = |link: &ResultLink| {
        let mut claim = get_claim(link);
        claim.spec.selection = honest.spec.selection.clone();
        claim == honest
    };
    check_every_edit(link, verify, is_honest, Verdict::is_clean);
}

#[test]
fn no_edited_match_link_is_clean() {
    let settings = MatchSettings { games: 2, helper: HelperUse::Both, max_plies: 120, ..MatchSettings::default() };
    let template = create_random_match(settings).spec;
    let replay = |link: &ResultLink| {
        let ResultLink::Match(claim) = link else { panic!("expected a match link") };
        (claim.clone(), play_random_match(claim.plan_replay([template.model.clone(), template.opponent.clone()])))
    };
    let verify = |link: &ResultLink| {
        let (claim, run) = replay(link);
        Some(vec![claim.verify(&run)])
    };
    let is_honest = |link: &ResultLink| replay(link).1.to_link().as_ref() == Ok(link);
    check_every_edit(play_random_match(template.clone()).to_link(), verify, is_honest, Verdict::is_clean);
}

#[test]
fn no_edited_chat_link_has_a_false_accuracy() {
    let create_question = |solution: &str| {
        Question::Chess(PuzzleText { id: solution.into(), solution: solution.into(), ..Default::default() })
    };
    let questions = ["e2e4", "d2d4", "c2c4"].map(create_question);
    let puzzles = ArtifactRef { sha256: sha256("puzzles"), ..ArtifactRef::bundled("puzzles") };
    let create_model = |name| json!({ "name": name, "max_tokens": 100, "price": [1.0, 2.0], "unsupported": [] });
    let header = SpecHeader::of::<ChatSpec>();
    let spec: ChatSpec = serde_json::from_value(json!({
        "format": header.format, "evaluation": header.evaluation, "release": header.release, "endpoint": "",
        "models": [create_model("one"), create_model("two")], "puzzles": puzzles, "selection": {}, "puzzle_count": 3,
        "settings": { "repeats": 2, "diagram": false, "copies": false },
    }))
    .unwrap();
    let score_moves = |spec: &ChatSpec, moves: Vec<Value>| {
        let mut run = Run::new(spec.clone(), Default::default());
        for (index, played) in spec.units().zip(moves) {
            run.insert(spec.record(&questions, index, json!({ "move": played }).to_string(), false, Usage::default()));
        }
        run.to_link()
    };
    let get_claim = |link: &ResultLink| match link {
        ResultLink::Chat(claim) => claim.clone(),
        other => panic!("expected a chat link, found {other:?}"),
    };
    let verify = |link: &ResultLink| Some(vec![get_claim(link).verify(&questions, &puzzles)]);
    let is_honest = |link: &ResultLink| {
        let claim = get_claim(link);
        let moves = serde_json::to_value(&claim).unwrap()["moves"].as_array().unwrap().clone();
        let rescored = get_claim(&score_moves(&claim.spec, moves).unwrap());
        let has_true_accuracies = claim.models.iter().zip(&rescored.models).all(|(a, b)| a.accuracy == b.accuracy);
        has_true_accuracies && !claim.verify(&questions, &puzzles).is_clean()
    };
    let moves = (0..12).map(|index| json!(["e2e4", "d2d4", "a2a3"][index % 3])).collect();
    check_every_edit(score_moves(&spec, moves), verify, is_honest, Verdict::is_verified);
}
