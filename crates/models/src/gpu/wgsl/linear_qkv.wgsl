// Rotates the product's queries and keys, and stores queries in `out`, and keys and values in the KV cache. A pair is
// the same column of the two halves of a head. It follows product.wgsl.

@group(0) @binding(5) var<storage, read_write> kv_cache: array<vec4f>;
@group(0) @binding(6) var<storage, read> spans: array<AttentionSpan>;
@group(0) @binding(7) var<storage, read> cos_sin: array<vec4f>;
@group(0) @binding(8) var<uniform> p: Parameters;

const HALF = HEAD / 2u;
const QUERY_WIDTH = 1u * QUERY_HEADS * HEAD;
const KEY_WIDTH = 1u * KEY_HEADS * HEAD;

fn get_columns(pair: u32) -> vec2u {
    return pair / HALF * HEAD + pair % HALF + vec2u(0u, HALF);
}

fn store_pair(row: u32, columns: vec2u, left: vec4f, right: vec4f) {
    let token = p.first_token + row;
    var halves = mat2x4f(left, right);
    if ROTATE && columns.x < QUERY_WIDTH + KEY_WIDTH {
        let cos_index = spans[token].position * HEAD + columns.x % HEAD;
        halves = apply_rope(halves, cos_sin[cos_index], cos_sin[cos_index + HALF]);
    }
    if columns.x < QUERY_WIDTH {
        let offsets = row * QUERY_WIDTH + columns;
        out[offsets.x] = halves[0];
        out[offsets.y] = halves[1];
    } else {
        let offsets = token * 2u * KEY_WIDTH + columns - QUERY_WIDTH;
        kv_cache[offsets.x] = halves[0];
        kv_cache[offsets.y] = halves[1];
    }
}

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    compute_product(group, thread, p.columns / 2u);
}
