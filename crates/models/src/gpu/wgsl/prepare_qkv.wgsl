// Normalizes and rotates each query and key head, and copies keys and values to the KV cache. Eight threads a head.

struct Parameters { count: u32, first_token: u32, epsilon: f32 }

@group(0) @binding(0) var<storage, read_write> qkv: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> kv_cache: array<vec4f>;
@group(0) @binding(2) var<storage, read> spans: array<AttentionSpan>;
@group(0) @binding(3) var<storage, read> cos_sin: array<vec4f>;
@group(0) @binding(4) var<storage, read> query_weight: array<vec4f>;
@group(0) @binding(5) var<storage, read> key_weight: array<vec4f>;
@group(0) @binding(6) var<storage, read> p: Parameters;

const HALF = HEAD / 2u;
const ALL_HEADS = QUERY_HEADS + 2u * KEY_HEADS;

var<workgroup> squares: array<f32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = flat_index(id) / 8u;
    let lane = thread % 8u;
    let head = index % ALL_HEADS;
    let token = p.first_token + index / ALL_HEADS;
    let is_query = head < QUERY_HEADS;
    let is_value = head >= QUERY_HEADS + KEY_HEADS;
    let start = index * HEAD;
    let half = select(0u, HALF, index < p.count);

    var scale = 1.0;
    if NORMALIZE {
        var sum = 0.0;
        for (var i = lane; i < half; i += 8u) {
            let a = qkv[start + i];
            let b = qkv[start + HALF + i];
            sum += dot(a, a) + dot(b, b);
        }
        squares[thread] = sum;
        workgroupBarrier();
        var total = 0.0;
        for (var i = 0u; i < 8u; i++) {
            total += squares[thread - lane + i];
        }
        scale = compute_norm_scale(1u, total, HEAD, p.epsilon);
    }

    for (var i = lane; i < half; i += 8u) {
        var a = qkv[start + i];
        var b = qkv[start + HALF + i];
        if NORMALIZE && !is_value {
            a *= scale * select(key_weight[i], query_weight[i], is_query);
            b *= scale * select(key_weight[HALF + i], query_weight[HALF + i], is_query);
        }
        if ROTATE && !is_value {
            let cos_index = spans[token].position * HEAD + i;
            let rotated = apply_rope(mat2x4f(a, b), cos_sin[cos_index], cos_sin[cos_index + HALF]);
            a = rotated[0];
            b = rotated[1];
        }
        if is_query {
            qkv[start + i] = a;
            qkv[start + HALF + i] = b;
        } else {
            let offset = (token * 2u * KEY_HEADS + head - QUERY_HEADS) * HEAD + i;
            kv_cache[offset] = a;
            kv_cache[offset + HALF] = b;
        }
    }
}
