// The gate function that GATE selects, with values from 0 to 1. It precedes the kernels that use it.

const SIGMOID = 0;
const GAUSSIAN_CDF = 1;
const GAUSSIAN_CDF_TANH = 2;

// WGSL leaves an overflowing exp undefined, and its tanh gives NaN for large inputs on some GPUs.
fn sigmoid_denominator(x: vec4f) -> vec4f {
    return 1.0 + exp(min(-x, vec4f(80.0)));
}

fn compute_gate(x: vec4f) -> vec4f {
    if GATE == SIGMOID {
        return 1.0 / sigmoid_denominator(x);
    }
    if GATE == GAUSSIAN_CDF {
        // Abramowitz and Stegun, 26.2.17.
        let t = 1.0 / (1.0 + 0.2316419 * abs(x));
        let series = t * (0.127414796 + t * (-0.142248368 + t * (0.7107068705 + t * (-0.7265760135 + t * 0.5307027145))));
        let tail = series * exp(max(-0.5 * x * x, vec4f(-80.0)));
        return select(1.0 - tail, tail, x < vec4f(0.0));
    }
    return 1.0 / sigmoid_denominator(x * (1.5957691216 + 0.0713548163 * x * x));
}

fn compute_glu(gate: vec4f, up: vec4f) -> vec4f {
    if GATE == SIGMOID {
        return gate * up / sigmoid_denominator(gate);
    }
    return gate * up * compute_gate(gate);
}
