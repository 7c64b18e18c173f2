struct Parameters { count: u32, width: u32, first_row: u32, row_count: u32 }

@group(0) @binding(0) var<storage, read> table: array<vec4f>;
@group(0) @binding(1) var<storage, read> rows: array<u32>;
@group(0) @binding(2) var<storage, read_write> out: array<vec4f>;
@group(0) @binding(3) var<storage, read> p: Parameters;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = flat_index(id);
    if i < p.count {
        // A row of an earlier part wraps around, past the count.
        let row = rows[i / p.width] - p.first_row;
        if row < p.row_count {
            out[i] = table[row * p.width + i % p.width];
        }
    }
}
