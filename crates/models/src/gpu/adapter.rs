//! Finding a GPU.

use burn_wgpu::graphics::AutoGraphicsApi;
use burn_wgpu::wgpu::DeviceType;
use burn_wgpu::{MemoryConfiguration, RuntimeOptions, WgpuDevice, try_init_setup_async};

use super::Gpu;
use crate::InferenceError;

#[derive(Clone, Debug)]
pub struct Adapter {
    /// Browsers may leave it empty.
    pub name: String,
    /// Whether the adapter is emulated on the CPU.
    pub software: bool,
}

impl Gpu {
    /// Opens the best adapter. Call it once in a process, and clone the result.
    pub async fn open() -> Result<Self, InferenceError> {
        let device = WgpuDevice::default();
        // A buffer of its own for each tensor lets kernels declare their inputs read-only.
        let options = RuntimeOptions { tasks_max: 64, memory_config: MemoryConfiguration::ExclusivePages };
        let setup = try_init_setup_async::<AutoGraphicsApi>(&device, options)
            .await
            .map_err(|error| InferenceError::Gpu(error.to_string()))?;
        let info = setup.adapter.get_info();
        let device = cubecl::Device::Wgpu(device);
        Ok(Self {
            client: device.client(),
            device,
            max_binding_bytes: setup.device.limits().max_storage_buffer_binding_size,
            counts: Default::default(),
            adapter: Adapter { name: info.name, software: info.device_type == DeviceType::Cpu },
            profiler: Default::default(),
        })
    }
}
