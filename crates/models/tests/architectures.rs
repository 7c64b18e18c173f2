//! Each architecture on each device, against PyTorch. `tests/oracles/generate_model_fixtures.py` writes the fixtures.

mod support;

use std::sync::Arc;

use plyglass_models::{Checkpoint, Cpu, Device, FileSlice, InferenceError, Model, Session, TokenParent, merge_adapter};
use pollster::block_on;
use support::assert_close;

const TOLERANCE: f32 = 1e-4;
const CAUSAL_FIXTURES: [&str; 8] =
    ["llama", "qwen2", "qwen3", "mistral", "gemma3_text", "gpt2", "gpt_neox", "classifier"];

fn read_fixture_file(name: &str, file: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/fixtures/{name}/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// The fixture's input, and PyTorch's logits at its last token.
fn read_expected(name: &str) -> (Vec<u32>, Vec<f32>) {
    serde_json::from_slice(&read_fixture_file(name, "expected.json")).unwrap()
}

fn create_session<D: Device>(device: &D, config: &[u8], weights: &[u8]) -> Session<D> {
    let checkpoint = Checkpoint::open(Some(config), &[("model.safetensors", weights)]).unwrap();
    Session::new(Arc::new(Model::load(device.clone(), &checkpoint, None).unwrap()))
}

fn load_fixture<D: Device>(device: &D, name: &str) -> Session<D> {
    create_session(device, &read_fixture_file(name, "config.json"), &read_fixture_file(name, "model.safetensors"))
}

fn list_prompt_parents(length: usize) -> Vec<TokenParent> {
    (0..length).map(|index| if index == 0 { TokenParent::Start } else { TokenParent::Next }).collect()
}

fn compute_last_logits<D: Device>(session: &mut Session<D>, tokens: &[u32], parents: &[TokenParent]) -> Vec<f32> {
    block_on(session.forward_causal(tokens, parents, &[tokens.len() as u32 - 1])).unwrap().values
}

fn check_prompts(device: &impl Device) {
    for name in CAUSAL_FIXTURES.into_iter().chain(["hrm_text"]) {
        let (tokens, expected) = read_expected(name);
        let actual = compute_last_logits(&mut load_fixture(device, name), &tokens, &list_prompt_parents(tokens.len()));
        assert_close(&actual, &expected, TOLERANCE, name);
    }
    let (tokens, expected) = read_expected("hrm");
    let actual = block_on(load_fixture(device, "hrm").forward_bidirectional(&[tokens], 1, None)).unwrap();
    assert_close(&actual.values, &expected, TOLERANCE, "hrm");
}

/// Gives the fixture's input one token a pass, on a branch that has other branches beside it.
fn check_branches(device: &impl Device) {
    const PROMPT_LENGTH: usize = 2;
    const BRANCH_COUNT: usize = 50;
    for name in CAUSAL_FIXTURES {
        let (tokens, expected) = read_expected(name);
        let mut session = load_fixture(device, name);
        let mut actual =
            compute_last_logits(&mut session, &tokens[..PROMPT_LENGTH], &list_prompt_parents(PROMPT_LENGTH));
        let mut parents = [TokenParent::Branch(PROMPT_LENGTH as u32 - 1); BRANCH_COUNT];
        for (step, &token) in tokens[PROMPT_LENGTH..].iter().enumerate() {
            let mut step_tokens = [1; BRANCH_COUNT];
            step_tokens[BRANCH_COUNT - 1] = token;
            actual = compute_last_logits(&mut session, &step_tokens, &parents);
            parents = std::array::from_fn(|branch| {
                TokenParent::Branch((PROMPT_LENGTH + step * BRANCH_COUNT + branch) as u32)
            });
        }
        assert_close(&actual, &expected, TOLERANCE, name);
    }
}

#[test]
fn each_architecture_matches_pytorch_on_the_cpu() {
    check_prompts(&Cpu);
    check_branches(&Cpu);
}

#[cfg(feature = "gpu")]
#[test]
fn each_architecture_matches_pytorch_on_the_gpu() {
    let Some(gpu) = support::open_gpu() else { return };
    check_prompts(&gpu);
    check_branches(&gpu);
}

/// Compares the last of 16 interleaved branches of `step_count` tokens with the same tokens as one prompt on the CPU.
fn check_long_branches(device: &impl Device, step_count: u32) {
    const BRANCH_COUNT: u32 = 16;
    let get_token = |step: u32, branch: u32| (step * step / 7 + step * branch) % 12;
    let mut session = load_fixture(device, "yarn");
    let mut actual = compute_last_logits(&mut session, &[0], &[TokenParent::Start]);
    for step in 0..step_count {
        let get_parent = |branch| step.checked_sub(1).map_or(0, |previous| 1 + previous * BRANCH_COUNT + branch);
        let tokens: Vec<_> = (0..BRANCH_COUNT).map(|branch| get_token(step, branch)).collect();
        let parents: Vec<_> = (0..BRANCH_COUNT).map(|branch| TokenParent::Branch(get_parent(branch))).collect();
        actual = compute_last_logits(&mut session, &tokens, &parents);
    }
    let prompt: Vec<_> = [0].into_iter().chain((0..step_count).map(|step| get_token(step, BRANCH_COUNT - 1))).collect();
    let expected = compute_last_logits(&mut load_fixture(&Cpu, "yarn"), &prompt, &list_prompt_parents(prompt.len()));
    assert_close(&actual, &expected, TOLERANCE, "the last branch");
}

#[test]
fn sixteen_branches_fill_a_yarn_context_on_the_cpu() {
    let (tokens, expected) = read_expected("yarn");
    let actual = compute_last_logits(&mut load_fixture(&Cpu, "yarn"), &tokens, &list_prompt_parents(tokens.len()));
    assert_close(&actual, &expected, TOLERANCE, "yarn");
    check_long_branches(&Cpu, 3071);
}

#[cfg(feature = "gpu")]
#[test]
fn sixteen_branches_grow_the_cache_on_the_gpu() {
    let Some(gpu) = support::open_gpu() else { return };
    check_long_branches(&gpu, 300);
}

#[test]
fn refused_input_leaves_a_session_unchanged() {
    let (tokens, expected) = read_expected("gpt2");
    let parents = list_prompt_parents(tokens.len());
    let mut session = load_fixture(&Cpu, "gpt2");
    compute_last_logits(&mut session, &tokens[..2], &parents[..2]);
    let refused = block_on(session.forward_causal(&[1; 15], &[TokenParent::Next; 15], &[0]));
    assert!(matches!(refused, Err(InferenceError::TooLong { length: 17, context: 16 })), "{refused:?}");
    assert_close(&compute_last_logits(&mut session, &tokens[2..], &parents[2..]), &expected, TOLERANCE, "gpt2");
}

#[test]
fn a_merged_adapter_matches_peft() {
    let base_weights = read_fixture_file("llama", "model.safetensors");
    let base_config = read_fixture_file("llama", "config.json");
    let base = Checkpoint::open(Some(&base_config), &[("model.safetensors", &base_weights)]).unwrap();
    let config = String::from_utf8(read_fixture_file("lora", "adapter_config.json")).unwrap();
    let weights = read_fixture_file("lora", "adapter_model.safetensors");
    let merged = merge_adapter(base, &config, &[("adapter_model.safetensors", FileSlice::InMemory(&weights))]).unwrap();
    let mut session = create_session(&Cpu, merged.config_json.as_bytes(), &merged.weights);
    let (tokens, expected) = read_expected("lora");
    assert_close(
        &compute_last_logits(&mut session, &tokens, &list_prompt_parents(tokens.len())),
        &expected,
        TOLERANCE,
        "lora",
    );
}
