//! Profiles from timestamp queries. A profile covers the whole device, so this file is a process of its own.

#![cfg(feature = "gpu")]

#[expect(dead_code, reason = "this test compares no values")]
mod support;

use plyglass_models::{Backend, Bits, Device, Matrix, Profile};
use pollster::block_on;

#[test]
fn a_profile_covers_only_the_dispatches_between_its_start_and_its_finish() {
    let Some(gpu) = support::open_gpu() else { return };
    if !gpu.has_timestamp_queries() {
        return assert!(gpu.start_profile().is_err());
    }
    let weights = gpu.pack_weights(&Matrix::new(64, vec![0.5; 128 * 64]), None);
    let input = gpu.constant(Matrix::new(64, vec![1.0; 32 * 64]));
    gpu.linear(&input, &weights, None);

    gpu.start_profile().unwrap();
    gpu.linear(&input, &weights, None);
    let output = gpu.linear(&input, &weights, None);
    let profile = block_on(gpu.finish_profile()).unwrap();
    assert_eq!(block_on(gpu.read_matrix(output)).unwrap().values, [32.0; 32 * 128]);
    assert_eq!(profile.flop_count, f64::from(2 * 2 * 32 * 64 * 128));
    assert!(profile.kernels.values().all(|kernel| kernel.dispatch_count == 2), "{profile:?}");
    assert!(profile.get_total_seconds() > 0.0);

    gpu.linear(&input, &weights, None);
    assert_eq!(block_on(gpu.finish_profile()).unwrap(), Profile::default());

    let rate = block_on(gpu.measure_matmul(Some(Bits::Eight))).unwrap();
    assert!(rate.flops_per_second.is_some_and(|rate| (1e6..1e16).contains(&rate)), "{rate:?}");
}
