use super::*;

const PROMPT_LENGTH: u32 = 85;
const BRANCH_LENGTH: u32 = 19;

/// A prompt and `branch_count` branches, whose tokens are stored one generation step after another.
fn build_spans(branch_count: u32) -> Vec<AttentionSpan> {
    let prompt = (0..PROMPT_LENGTH).map(|position| AttentionSpan { start: 0, end: position + 1, parent: 0, position });
    let branches = (0..branch_count * BRANCH_LENGTH).map(|index| AttentionSpan {
        start: 0,
        end: PROMPT_LENGTH,
        parent: index.checked_sub(branch_count).map_or(PROMPT_LENGTH - 1, |parent| PROMPT_LENGTH + parent),
        position: PROMPT_LENGTH + index / branch_count,
    });
    prompt.chain(branches).collect()
}

#[derive(Clone, Copy, Debug)]
struct Case {
    heads: Heads,
    sliding_window: Option<u32>,
    is_quantized: bool,
    level: Level,
}

fn list_cases() -> Vec<Case> {
    let mut levels = vec![Level::baseline(), Level::new()];
    #[cfg(target_arch = "x86_64")]
    levels.extend(Level::new().as_avx2().map(Level::Avx2));
    let mut cases = Vec::new();
    for (size, sliding_window) in [(24, None), (16, Some(3)), (64, Some(40))] {
        for is_quantized in [false, true] {
            let heads = Heads { query: 4, key_value: 2, size };
            cases.extend(levels.iter().map(|&level| Case { heads, sliding_window, is_quantized, level }));
        }
    }
    cases
}

impl Case {
    /// The tokens' magnitudes differ, so that each has its own scales.
    fn create_projections(&self, token_count: usize) -> Matrix {
        let width = self.heads.projection_width();
        let compute_value = |index: usize| (index as f32 * 0.73).sin() * (0.3 + (index / width % 5) as f32 * 0.4);
        Matrix::new(width, (0..token_count * width).map(compute_value).collect())
    }

    /// Runs one pass on the tokens from `first_token`.
    fn attend(&self, all: &Matrix, spans: &[AttentionSpan], first_token: u32, kv_cache: &mut KvCache) -> Matrix {
        let Self { heads, sliding_window, is_quantized, level } = *self;
        let projections = &all.gather(&(first_token..spans.len() as u32).collect::<Vec<_>>());
        let query_rows = &(0..projections.row_count() as u32).collect::<Vec<_>>();
        let input = AttentionInput { projections, spans, query_rows, heads, bias: None, sliding_window, is_quantized };
        attend_at_level(level, &input, kv_cache)
    }

    /// Attention of one token and head by its definition, in f64.
    fn compute_expected(&self, projections: &Matrix, spans: &[AttentionSpan], token: usize, head: usize) -> Vec<f64> {
        let size = self.heads.size;
        let mut visible = Vec::new();
        let mut ancestor = token;
        while ancestor >= spans[token].end as usize {
            visible.push(ancestor);
            ancestor = spans[ancestor].parent as usize;
        }
        visible.extend((0..spans[token].end as usize).rev());
        visible.truncate(self.sliding_window.map_or(usize::MAX, |window| window as usize));
        let get_head = |row: usize, head: usize| &projections.row(row)[head * size..][..size];
        let compute_weight = |&key: &usize| {
            let products = get_head(token, head).iter().zip(get_head(key, 4 + head / 2)).map(|(a, b)| f64::from(a * b));
            (products.sum::<f64>() / (size as f64).sqrt()).exp()
        };
        let weights: Vec<_> = visible.iter().map(compute_weight).collect();
        let compute_output = |column: usize| {
            let values = visible.iter().map(|&key| f64::from(get_head(key, 6 + head / 2)[column]));
            values.zip(&weights).map(|(value, weight)| value * weight).sum::<f64>() / weights.iter().sum::<f64>()
        };
        (0..size).map(compute_output).collect()
    }
}

#[test]
fn a_branch_attends_to_its_prompt_and_ancestors_only() {
    let spans = build_spans(3);
    for case in list_cases() {
        let projections = case.create_projections(spans.len());
        let output = case.attend(&projections, &spans, 0, &mut KvCache::default());
        let tolerance = if case.is_quantized { 3e-3 } else { 1e-5 };
        for (token, row) in output.rows().enumerate() {
            let expected = (0..4).flat_map(|head| case.compute_expected(&projections, &spans, token, head));
            for (actual, expected) in row.iter().zip(expected) {
                assert!((f64::from(*actual) - expected).abs() < tolerance, "{case:?}, {token}: {actual} != {expected}");
            }
        }
    }
}

#[test]
fn a_reused_cache_changes_no_bit() {
    let spans = build_spans(3);
    for case in list_cases() {
        let projections = case.create_projections(spans.len());
        let expected = case.attend(&projections, &spans, 0, &mut KvCache::default());
        for kept_count in [0, 5, 27, PROMPT_LENGTH, PROMPT_LENGTH + 7] {
            let mut other = projections.clone();
            for value in &mut other.values[kept_count as usize * projections.columns..] {
                *value = 3.0 - *value * 50.0;
            }
            let mut kv_cache = KvCache::default();
            case.attend(&other, &spans, 0, &mut kv_cache);
            let actual = case.attend(&projections, &spans, kept_count, &mut kv_cache);
            assert!(actual.values == expected.values[kept_count as usize * actual.columns..], "{case:?}, {kept_count}");
        }
    }
}

#[test]
fn equal_weights_on_the_largest_values_do_not_overflow() {
    let spans = &build_spans(0);
    for case in list_cases() {
        let width = case.heads.projection_width();
        let projections = Matrix::new(width, vec![-1.9999; spans.len() * width]);
        let output = case.attend(&projections, spans, 0, &mut KvCache::default());
        assert!(output.values.iter().all(|value| (value + 2.0).abs() < 1e-3), "{case:?}");
    }
}

#[test]
fn a_nan_in_a_query_a_key_or_a_value_reaches_the_output() {
    let spans = &build_spans(1);
    for case in list_cases() {
        for token in [4, spans.len() - 1] {
            for head in [0, 4, 6] {
                let mut projections = case.create_projections(spans.len());
                projections.values[token * projections.columns + head * case.heads.size] = f32::NAN;
                let output = case.attend(&projections, spans, 0, &mut KvCache::default());
                assert!(output.row(token)[0].is_nan(), "{case:?}, token {token}, head {head}");
            }
        }
    }
}
