// norm(x) · Wᵀ + bias, for the kernels that finish it with a residual, a GLU or the KV cache.
//
// A workgroup computes 64 rows by 8 pairs of vec4 columns, and each thread 8 rows of one pair in registers. A kernel
// defines `get_columns(pair)`, which chooses the columns of a pair, and `store_pair`, which receives their values.
// Weights stay quantized until a tile of 16 inputs enters workgroup memory. A norm's scale is applied to the sums.
// Precision and options are parameters, so that a kernel is compiled once for every layer of a model.

struct Parameters {
    rows: u32,
    depth: u32,
    // The columns of the whole layer, and the first of them in `weights`.
    columns: u32,
    first_column: u32,
    bits: u32,
    // The index in `weights` of the first column's scales.
    scale_offset: u32,
    has_norm: u32,
    epsilon: f32,
    has_norm_weight: u32,
    has_bias: u32,
    // Only for `linear`.
    has_residual: u32,
    has_residual_norm: u32,
    residual_epsilon: f32,
    // Only for `linear_qkv`.
    first_token: u32,
}

@group(0) @binding(0) var<storage, read> x: array<vec4f>;
@group(0) @binding(1) var<storage, read> weights: array<vec4u>;
@group(0) @binding(2) var<storage, read> norm_weight: array<vec4f>;
@group(0) @binding(3) var<storage, read> bias: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> out: array<vec4f>;

// By four inputs, then by row.
var<workgroup> x_tile: array<vec4f, 256>;
// By input, then by four outputs.
var<workgroup> weight_tile: array<vec4f, 256>;
var<workgroup> row_scales: array<f32, 64>;

fn nibbles(word: u32, shift: u32) -> vec4f {
    return vec4f((vec4i(bitcast<i32>(word)) << (vec4u(28u, 20u, 12u, 4u) - shift)) >> vec4u(28u));
}

// The 4 × 4 weights at `slot` of a tile, with a column for each input.
fn load_weights(tile: u32, slot: u32) -> mat4x4f {
    if p.bits == 8u {
        let w = weights[tile * 64u + slot];
        return transpose(mat4x4f(unpack4x8snorm(w.x), unpack4x8snorm(w.y), unpack4x8snorm(w.z), unpack4x8snorm(w.w)));
    }
    if p.bits == 32u {
        let offset = tile * 256u + slot * 4u;
        return transpose(mat4x4f(
            bitcast<vec4f>(weights[offset]), bitcast<vec4f>(weights[offset + 1u]),
            bitcast<vec4f>(weights[offset + 2u]), bitcast<vec4f>(weights[offset + 3u]),
        ));
    }
    let both = weights[tile * 36u + slot / 2u];
    let w = select(both.xy, both.zw, slot % 2u == 1u);
    let steps = unpack4x8snorm(weights[tile * 36u + 32u + slot % 16u / 4u][slot % 4u]);
    return mat4x4f(nibbles(w.x, 0u) * steps, nibbles(w.x, 4u) * steps, nibbles(w.y, 0u) * steps, nibbles(w.y, 4u) * steps);
}

fn x_block(offset: u32) -> mat4x4f {
    return mat4x4f(x_tile[offset], x_tile[offset + 1u], x_tile[offset + 2u], x_tile[offset + 3u]);
}

fn weight_block(offset: u32) -> mat4x4f {
    return mat4x4f(weight_tile[offset], weight_tile[offset + 16u], weight_tile[offset + 32u], weight_tile[offset + 48u]);
}

fn load_bias(column: u32) -> vec4f {
    if p.has_bias == 0u {
        return vec4f();
    }
    return bias[min(p.first_column + column, p.columns - 1u)];
}

// `pair_count` is the number of pairs that `get_columns` is defined for.
fn compute_product(group: vec3u, thread: u32, pair_count: u32) {
    let tiles = p.depth / 4u;
    let row_offset = thread / 8u * 4u;
    let lane = thread % 8u;
    let pair = group.x * 8u + lane;
    let columns = get_columns(min(pair, pair_count - 1u));
    let first_row = group.y * 64u + row_offset;
    let is_active = first_row < p.rows && pair < pair_count;
    let loaded_row = min(group.y * 64u + thread, p.rows - 1u) * p.depth;
    let loaded_column = select(columns.x, columns.y, thread % 16u >= 8u);
    var squares = vec4f();
    var top_left = mat4x4f();
    var top_right = mat4x4f();
    var bottom_left = mat4x4f();
    var bottom_right = mat4x4f();

    for (var tile = 0u; tile < tiles; tile++) {
        let w = load_weights(loaded_column / 16u * tiles + tile, thread / 16u * 16u + loaded_column % 16u);
        let slot = thread / 16u * 64u + thread % 16u;
        weight_tile[slot] = w[0];
        weight_tile[slot + 16u] = w[1];
        weight_tile[slot + 32u] = w[2];
        weight_tile[slot + 48u] = w[3];
        let input = tile * 4u;
        let offset = loaded_row + input;
        var a = x[offset];
        var b = x[offset + 1u];
        var c = x[offset + 2u];
        var d = x[offset + 3u];
        squares = fma(d, d, fma(c, c, fma(b, b, fma(a, a, squares))));
        if p.has_norm_weight != 0u {
            a *= norm_weight[input];
            b *= norm_weight[input + 1u];
            c *= norm_weight[input + 2u];
            d *= norm_weight[input + 3u];
        }
        x_tile[thread] = a;
        x_tile[thread + 64u] = b;
        x_tile[thread + 128u] = c;
        x_tile[thread + 192u] = d;
        if tile + 1u == tiles {
            row_scales[thread] = compute_norm_scale(p.has_norm, dot(squares, vec4f(1.0)), p.depth, p.epsilon);
        }
        workgroupBarrier();

        if is_active {
            for (var k = 0u; k < 256u; k += 64u) {
                let left = weight_block(k + lane);
                let right = weight_block(k + lane + 8u);
                let top = x_block(k + row_offset);
                top_left = add_products(top_left, left, top);
                top_right = add_products(top_right, right, top);
                let bottom = x_block(k + row_offset + 32u);
                bottom_left = add_products(bottom_left, left, bottom);
                bottom_right = add_products(bottom_right, right, bottom);
            }
        }
        workgroupBarrier();
    }

    let left_scale = bitcast<vec4f>(weights[p.scale_offset + columns.x]);
    let right_scale = bitcast<vec4f>(weights[p.scale_offset + columns.y]);
    let left_bias = load_bias(columns.x);
    let right_bias = load_bias(columns.y);
    // Each round stores the first of the eight rows and shifts the others. All rows then share one copy of the code,
    // and no register is indexed by a variable.
    for (var round_index = 0u; round_index < 8u; round_index++) {
        let row = first_row + round_index % 4u + round_index / 4u * 32u;
        if is_active && row < p.rows {
            let row_scale = row_scales[row % 64u];
            let left = top_left[0] * left_scale * row_scale + left_bias;
            let right = top_right[0] * right_scale * row_scale + right_bias;
            store_pair(row, columns, left, right);
        }
        top_left = shift_columns(top_left, bottom_left[0]);
        top_right = shift_columns(top_right, bottom_right[0]);
        bottom_left = shift_columns(bottom_left, vec4f());
        bottom_right = shift_columns(bottom_right, vec4f());
    }
}

fn shift_columns(m: mat4x4f, last: vec4f) -> mat4x4f {
    return mat4x4f(m[1], m[2], m[3], last);
}
