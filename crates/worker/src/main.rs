/// Runs the static constructors of burn's shader compiler.
///
/// Unless the module calls this symbol itself, the linker reruns them in every exported function, `malloc` included,
/// which costs about a millisecond for each string in a message.
#[cfg(all(feature = "full", target_arch = "wasm32"))]
fn run_static_constructors() {
    unsafe extern "C" {
        fn __wasm_call_ctors();
    }
    // SAFETY: the linker defines this function, and `main` calls it once, before any other code.
    unsafe { __wasm_call_ctors() };
}

fn main() {
    #[cfg(all(feature = "full", target_arch = "wasm32"))]
    run_static_constructors();
    #[cfg(any(feature = "files", feature = "cpu"))]
    plyglass_worker::serve();
}
