// out = product + residual, where the residual may have a deferred norm. It follows product.wgsl.

@group(0) @binding(5) var<storage, read> residual: array<vec4f>;
@group(0) @binding(6) var<uniform> p: Parameters;

var<workgroup> residual_scales: array<f32, 64>;

fn get_columns(pair: u32) -> vec2u {
    return pair / 8u * 16u + pair % 8u + vec2u(0u, 8u);
}

fn store_column(row: u32, column: u32, product: vec4f) {
    if column < p.columns {
        let offset = row * p.columns + column;
        var value = product;
        if p.has_residual != 0u {
            value += residual[offset] * residual_scales[row % 64u];
        }
        out[offset] = value;
    }
}

fn store_pair(row: u32, columns: vec2u, left: vec4f, right: vec4f) {
    store_column(row, p.first_column + columns.x, left);
    store_column(row, p.first_column + columns.y, right);
}

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let start = min(group.y * 64u + thread, p.rows - 1u) * p.columns;
    var sum = 0.0;
    for (var i = 0u; i < p.columns * p.has_residual_norm; i++) {
        sum += dot(residual[start + i], residual[start + i]);
    }
    residual_scales[thread] = compute_norm_scale(p.has_residual_norm, sum, p.columns, p.residual_epsilon);
    // The weights are padded to whole workgroups.
    compute_product(group, thread, group.x * 8u + 8u);
}
