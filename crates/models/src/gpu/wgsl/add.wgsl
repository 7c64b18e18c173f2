// out = a + b, where either may have a deferred norm, with 16 threads on each row. `b` may be a single row.

struct Parameters { rows: u32, b_rows: u32, width: u32, has_a_norm: u32, a_epsilon: f32, has_b_norm: u32, b_epsilon: f32 }

@group(0) @binding(0) var<storage, read> a: array<vec4f>;
@group(0) @binding(1) var<storage, read> b: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> out: array<vec4f>;
@group(0) @binding(3) var<uniform> p: Parameters;

var<workgroup> squares: array<vec2f, 64>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    let row = flat_index(id) / 16u;
    let lane = thread % 16u;
    let a_start = row * p.width;
    let b_start = row % p.b_rows * p.width;
    let width = select(0u, p.width, row < p.rows);
    var total = vec2f();
    if p.has_a_norm + p.has_b_norm > 0u {
        var sum = vec2f();
        for (var i = lane; i < width; i += 16u) {
            sum += vec2f(dot(a[a_start + i], a[a_start + i]), dot(b[b_start + i], b[b_start + i]));
        }
        squares[thread] = sum;
        workgroupBarrier();
        for (var i = 0u; i < 16u; i++) {
            total += squares[thread - lane + i];
        }
    }
    let a_scale = compute_norm_scale(p.has_a_norm, total.x, p.width, p.a_epsilon);
    let b_scale = compute_norm_scale(p.has_b_norm, total.y, p.width, p.b_epsilon);
    for (var i = lane; i < width; i += 16u) {
        out[a_start + i] = a[a_start + i] * a_scale + b[b_start + i] * b_scale;
    }
}
