//! A faster way for values with many strings to cross between WebAssembly and JavaScript.

use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

/// Sends `T` as one JSON text.
///
/// `serde_wasm_bindgen` calls JavaScript for each key and value, and a record has about 150 of them.
pub struct ViaJson<T>(pub T);

impl<T: Serialize> Serialize for ViaJson<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::to_string(&self.0).map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for ViaJson<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde_json::from_str(&String::deserialize(deserializer)?).map(Self).map_err(de::Error::custom)
    }
}
