//! Detecting WebGPU.

use plyglass_site_state::benchmark::AdapterInfo;
use plyglass_worker::to_message;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = ["navigator", "gpu"], js_name = requestAdapter)]
    async fn request_adapter(options: JsValue) -> Result<JsValue, JsValue>;
}

fn get_property(object: &JsValue, name: &str) -> JsValue {
    js_sys::Reflect::get(object, &name.into()).unwrap_or_default()
}

/// Describes the adapter that a worker would open, or returns `None` if there is none.
pub async fn detect_gpu_adapter() -> Option<AdapterInfo> {
    let options = to_message(&serde_json::json!({ "powerPreference": "high-performance" }));
    let adapter = request_adapter(options).await.ok().filter(JsValue::is_truthy)?;
    let info = get_property(&adapter, "info");
    let names = ["vendor", "architecture", "device", "description"].map(|name| get_property(&info, name).as_string());
    let names: Vec<_> = names.into_iter().flatten().filter(|name| !name.is_empty()).collect();
    // `GPUSupportedFeatures` has the read-only methods of a `Set`.
    let features: js_sys::Set = get_property(&adapter, "features").unchecked_into();
    Some(AdapterInfo {
        name: names.join(" "),
        is_software: get_property(&info, "isFallbackAdapter").is_truthy()
            || get_property(&info, "architecture") == "swiftshader",
        has_timestamp_queries: features.has(&"timestamp-query".into()),
    })
}
