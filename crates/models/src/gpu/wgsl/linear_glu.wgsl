// out = glu(product), where a pair is a column of the gate and the same column of up. It follows product.wgsl.

@group(0) @binding(5) var<uniform> p: Parameters;

fn get_columns(pair: u32) -> vec2u {
    return vec2u(pair, pair + p.columns / 2u);
}

fn store_pair(row: u32, columns: vec2u, gate: vec4f, up: vec4f) {
    out[row * (p.columns / 2u) + columns.x] = compute_glu(gate, up);
}

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    compute_product(group, thread, p.columns / 2u);
}
