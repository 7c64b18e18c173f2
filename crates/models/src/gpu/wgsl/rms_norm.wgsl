// RMSNorm, or with SUBTRACT_MEAN each row minus its mean, with 16 threads on each row.

struct Parameters { rows: u32, width: u32, epsilon: f32 }

@group(0) @binding(0) var<storage, read> x: array<vec4f>;
@group(0) @binding(1) var<storage, read> weight: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> out: array<vec4f>;
@group(0) @binding(3) var<storage, read> p: Parameters;

var<workgroup> squares: array<f32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    let row = flat_index(id) / 16u;
    let lane = thread % 16u;
    let start = row * p.width;
    let width = select(0u, p.width, row < p.rows);
    var sum = 0.0;
    for (var i = lane; i < width; i += 16u) {
        sum += dot(x[start + i], select(x[start + i], vec4f(1.0), SUBTRACT_MEAN));
    }
    squares[thread] = sum;
    workgroupBarrier();

    var total = 0.0;
    for (var i = 0u; i < 16u; i++) {
        total += squares[thread - lane + i];
    }
    let mean = total / f32(4u * p.width);
    let scale = compute_norm_scale(1u, total, p.width, p.epsilon);
    for (var i = lane; i < width; i += 16u) {
        var value = select(x[start + i] * scale, x[start + i] - mean, SUBTRACT_MEAN);
        if HAS_WEIGHT {
            value *= weight[i];
        }
        out[start + i] = value;
    }
}
