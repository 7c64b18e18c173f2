//! Converting a library's panic on malformed input into an error.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
}

/// Returns `None`, and prints nothing, if `call` panics. On wasm, where a panic aborts, it only calls `call`.
pub fn catch_panic<T>(call: impl FnOnce() -> T) -> Option<T> {
    static INSTALL_HOOK: Once = Once::new();
    if cfg!(panic = "abort") {
        return Some(call());
    }
    INSTALL_HOOK.call_once(|| {
        let previous_hook = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_CATCHING.get() {
                previous_hook(info);
            }
        }));
    });
    IS_CATCHING.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(call));
    IS_CATCHING.set(false);
    result.ok()
}
