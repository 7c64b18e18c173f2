// out = gate · activation(gate) · up, where each row of x is the gate followed by up.

struct Parameters { count: u32, width: u32 }

@group(0) @binding(0) var<storage, read> x: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> out: array<vec4f>;
@group(0) @binding(2) var<storage, read> p: Parameters;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = flat_index(id);
    if i < p.count {
        let offset = i + i / p.width * p.width;
        out[i] = compute_glu(x[offset], x[offset + p.width]);
    }
}
