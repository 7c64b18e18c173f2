// Put in front of every kernel. Widths and indices count vec4s unless they are named for rows or tokens.

struct AttentionSpan { start: u32, end: u32, parent: u32, position: u32 }

fn flat_index(id: vec3u) -> u32 {
    return id.y * GRID_WIDTH * 64u + id.x;
}

// sum + m * v, as four fused steps.
fn add_product(sum: vec4f, m: mat4x4f, v: vec4f) -> vec4f {
    return fma(m[3], v.wwww, fma(m[2], v.zzzz, fma(m[1], v.yyyy, fma(m[0], v.xxxx, sum))));
}

// sums + m * n.
fn add_products(sums: mat4x4f, m: mat4x4f, n: mat4x4f) -> mat4x4f {
    return mat4x4f(
        add_product(sums[0], m, n[0]), add_product(sums[1], m, n[1]),
        add_product(sums[2], m, n[2]), add_product(sums[3], m, n[3]),
    );
}

// The factor of RMSNorm for a row of `width` vec4s, or 1 if `has_norm` is 0.
fn compute_norm_scale(has_norm: u32, sum_of_squares: f32, width: u32, epsilon: f32) -> f32 {
    return select(1.0, inverseSqrt(abs(sum_of_squares) / f32(4u * width) + epsilon), has_norm != 0u);
}

// Rotates the same columns of the two halves of a head.
fn apply_rope(halves: mat2x4f, cosines: vec4f, sines: vec4f) -> mat2x4f {
    return mat2x4f(halves[0] * cosines - halves[1] * sines, halves[1] * cosines + halves[0] * sines);
}
