// Attention with an online softmax, for one head of up to 32 queries from one sequence.
// A thread serves four queries, one in each component: for 4 of every 32 keys it scores, and for an eighth of the
// head it sums values.

struct Tile { first_query: u32, queries: u32, start: u32, end: u32 }
// `spans`, `query_rows` and `tiles` are views of one buffer, in which `first_row` and `first_tile` are offsets.
struct Parameters { first_token: u32, query_stride: u32, first_row: u32, first_tile: u32 }

@group(0) @binding(0) var<storage, read> query_matrix: array<vec4f>;
@group(0) @binding(1) var<storage, read> kv_cache: array<vec4f>;
@group(0) @binding(2) var<storage, read> spans: array<AttentionSpan>;
@group(0) @binding(3) var<storage, read> query_rows: array<u32>;
@group(0) @binding(4) var<storage, read> tiles: array<Tile>;
@group(0) @binding(5) var<storage, read> bias: array<f32>;
@group(0) @binding(6) var<storage, read_write> out: array<vec4f>;
@group(0) @binding(7) var<uniform> p: Parameters;

const PARTS = (HEAD + 7u) / 8u;
const TOKEN_STRIDE = 2u * KEY_HEADS * HEAD;
const VALUE_OFFSET = 1u * KEY_HEADS * HEAD;
const SCALE = inverseSqrt(4.0 * HEAD);
const MASKED = -1e30;

// Each thread's largest score, and finally its total weight.
var<workgroup> partials: array<vec4f, 64>;
// The softmax weights of four keys: by query, then by thread.
var<workgroup> weight_tile: array<vec4f, 256>;

var<private> max_score = vec4f(MASKED);
var<private> total = vec4f(0.0);
// A column for each query.
var<private> sums: array<mat4x4f, PARTS>;

fn load_query_block(offset: vec4u) -> mat4x4f {
    return mat4x4f(query_matrix[offset.x], query_matrix[offset.y], query_matrix[offset.z], query_matrix[offset.w]);
}

fn load_cache_block(offset: vec4u) -> mat4x4f {
    return mat4x4f(kv_cache[offset.x], kv_cache[offset.y], kv_cache[offset.z], kv_cache[offset.w]);
}

fn update_max_score(candidate: vec4f) {
    let rescale = select(exp(max(max_score - candidate, vec4f(-100.0))), vec4f(1.0), candidate <= max_score);
    max_score = max(max_score, candidate);
    total *= rescale;
    for (var part = 0u; part < PARTS; part++) {
        let s = sums[part];
        sums[part] = mat4x4f(s[0] * rescale.x, s[1] * rescale.y, s[2] * rescale.z, s[3] * rescale.w);
    }
}

fn accumulate_weight(score: vec4f) -> vec4f {
    let weight = select(exp(max(score - max_score, vec4f(-100.0))), vec4f(0.0), score <= vec4f(MASKED));
    total += weight;
    return weight;
}

fn compute_score(key: u32, dots: vec4f, starts: vec4u, ends: vec4u, bias_offsets: vec4u) -> vec4f {
    var score = dots * SCALE;
    if BIAS_WIDTH > 0 {
        let offset = bias_offsets + key;
        score += vec4f(bias[offset.x], bias[offset.y], bias[offset.z], bias[offset.w]);
    }
    if WINDOW > 0 {
        score = select(vec4f(MASKED), score, vec4u(key) >= starts);
    }
    return select(vec4f(MASKED), score, vec4u(key) < ends);
}

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let tile = tiles[p.first_tile + group.x];
    let head = group.y;
    let query_group = thread / 8u;
    let lane = thread % 8u;
    let is_active = query_group * 4u < tile.queries;
    let queries = tile.first_query + min(query_group * 4u + vec4u(0u, 1u, 2u, 3u), vec4u(tile.queries - 1u));
    let indices = p.first_row + queries;
    let rows = vec4u(query_rows[indices.x], query_rows[indices.y], query_rows[indices.z], query_rows[indices.w]);
    let query_offsets = rows * p.query_stride + head * HEAD;
    let key_offset = head / (QUERY_HEADS / KEY_HEADS) * HEAD;
    var tokens = rows + p.first_token;
    let query_spans = array(spans[tokens.x], spans[tokens.y], spans[tokens.z], spans[tokens.w]);
    let ends = vec4u(query_spans[0].end, query_spans[1].end, query_spans[2].end, query_spans[3].end);
    let positions = vec4u(query_spans[0].position, query_spans[1].position, query_spans[2].position, query_spans[3].position);
    // The first position in each query's sliding window, and the index that it has in the prompt.
    let first_positions = max(positions + 1u, vec4u(WINDOW)) - WINDOW;
    let starts = tile.start + first_positions;
    let bias_offsets = (head * BIAS_WIDTH + positions) * BIAS_WIDTH - tile.start;

    for (var first = tile.start; first < tile.end; first += 32u) {
        // A column for each key.
        var scores = mat4x4f();
        if is_active {
            let keys = first + lane * 4u + vec4u(0u, 1u, 2u, 3u);
            let key_offsets = min(keys, vec4u(tile.end - 1u)) * TOKEN_STRIDE + key_offset;
            var dots = mat4x4f();
            for (var i = 0u; i < HEAD; i++) {
                dots = add_products(dots, transpose(load_query_block(query_offsets + i)), load_cache_block(key_offsets + i));
            }
            scores = mat4x4f(
                compute_score(keys.x, dots[0], starts, ends, bias_offsets),
                compute_score(keys.y, dots[1], starts, ends, bias_offsets),
                compute_score(keys.z, dots[2], starts, ends, bias_offsets),
                compute_score(keys.w, dots[3], starts, ends, bias_offsets),
            );
            partials[thread] = max(max(scores[0], scores[1]), max(scores[2], scores[3]));
        }
        workgroupBarrier();

        if is_active {
            var candidate = vec4f(MASKED);
            for (var i = 0u; i < 8u; i++) {
                candidate = max(candidate, partials[thread - lane + i]);
            }
            update_max_score(candidate);
            let weights = transpose(mat4x4f(
                accumulate_weight(scores[0]), accumulate_weight(scores[1]),
                accumulate_weight(scores[2]), accumulate_weight(scores[3]),
            ));
            weight_tile[thread] = weights[0];
            weight_tile[thread + 64u] = weights[1];
            weight_tile[thread + 128u] = weights[2];
            weight_tile[thread + 192u] = weights[3];
        }
        workgroupBarrier();

        if is_active {
            for (var key = first; key < min(first + 32u, tile.end); key += 4u) {
                let slot = thread - lane + (key - first) / 4u;
                let weights = mat4x4f(weight_tile[slot], weight_tile[slot + 64u], weight_tile[slot + 128u], weight_tile[slot + 192u]);
                let value_offsets = min(key + vec4u(0u, 1u, 2u, 3u), vec4u(tile.end - 1u)) * TOKEN_STRIDE + key_offset + VALUE_OFFSET;
                for (var part = 0u; part < PARTS; part++) {
                    sums[part] = add_products(sums[part], load_cache_block(value_offsets + min(part * 8u + lane, HEAD - 1u)), weights);
                }
            }
        }
    }

    // Each thread has the total weight of its own keys.
    partials[thread] = total;
    workgroupBarrier();
    total = vec4f();
    for (var i = 0u; i < 8u; i++) {
        total += partials[thread - lane + i];
    }

    // A token on a branch also attends to itself and its ancestors back to the prompt.
    while is_active && any(tokens >= ends) {
        let key_offsets = tokens * TOKEN_STRIDE + key_offset;
        var dots = vec4f(0.0);
        for (var i = 0u; i < HEAD; i++) {
            let q = load_query_block(query_offsets + i);
            let k = load_cache_block(key_offsets + i);
            dots += vec4f(dot(q[0], k[0]), dot(q[1], k[1]), dot(q[2], k[2]), dot(q[3], k[3]));
        }
        var score = select(vec4f(MASKED), dots * SCALE, tokens >= ends);
        if WINDOW > 0 {
            let key_positions = vec4u(
                spans[tokens.x].position, spans[tokens.y].position, spans[tokens.z].position, spans[tokens.w].position,
            );
            score = select(vec4f(MASKED), score, key_positions >= first_positions);
        }
        update_max_score(score);
        let w = accumulate_weight(score);
        for (var part = 0u; part < PARTS; part++) {
            let v = load_cache_block(key_offsets + VALUE_OFFSET + min(part * 8u + lane, HEAD - 1u));
            sums[part] += mat4x4f(v[0] * w.x, v[1] * w.y, v[2] * w.z, v[3] * w.w);
        }
        let parents = vec4u(spans[tokens.x].parent, spans[tokens.y].parent, spans[tokens.z].parent, spans[tokens.w].parent);
        tokens = select(tokens, parents, tokens >= ends);
    }

    let out_offsets = (queries * QUERY_HEADS + head) * HEAD;
    for (var part = 0u; part < PARTS; part++) {
        let i = part * 8u + lane;
        // Spare components repeat the tile's last query, and write the same values again.
        if is_active && i < HEAD {
            out[out_offsets.x + i] = sums[part][0] / total.x;
            out[out_offsets.y + i] = sums[part][1] / total.y;
            out[out_offsets.z + i] = sums[part][2] / total.z;
            out[out_offsets.w + i] = sums[part][3] / total.w;
        }
    }
}
