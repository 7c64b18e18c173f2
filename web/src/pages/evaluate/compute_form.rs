//! The precision and the device of a run's model.

use leptos::prelude::*;
use plyglass_pipeline::Device;
use plyglass_runs::Precision;
use plyglass_site_state::benchmark::AdapterInfo;

use crate::browser::gpu::detect_gpu_adapter;
use crate::components::fields::{SelectField, create_options};
use crate::components::loader::Loader;
use crate::components::option_fields::PrecisionField;

#[component]
fn GpuStatus() -> impl IntoView {
    let future = async { Ok(detect_gpu_adapter().await) };
    let render = |adapter| match adapter {
        None => "This browser has no WebGPU, so models run on the CPU.",
        Some(AdapterInfo { has_timestamp_queries: false, .. }) => {
            "This browser's WebGPU lacks timestamp queries, so models run on the CPU."
        }
        Some(AdapterInfo { is_software: true, .. }) => "This browser's WebGPU runs in software, so auto uses the CPU.",
        Some(_) => "WebGPU is ready. Once a model has been measured, auto uses its faster device.",
    };
    view! {
        <div class="quiet">
            <Loader future render />
        </div>
    }
}

#[component]
pub fn ComputeFields(precision: RwSignal<Option<Precision>>, device: RwSignal<Device>) -> impl IntoView {
    let device_options = create_options([(Device::Auto, "auto"), (Device::Gpu, "WebGPU"), (Device::Cpu, "CPU")]);
    view! {
        <details open=untrack(|| precision.read().is_some() || device.get() != Device::Auto)>
            <summary>"Precision and device"</summary>
            <div class="stack">
                <div class="row">
                    <PrecisionField value=precision />
                    <SelectField label="Device" value=device options=device_options />
                </div>
                <GpuStatus />
            </div>
        </details>
    }
}
