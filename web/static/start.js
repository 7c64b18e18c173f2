async function registerServiceWorker() {
  const isControlled = Boolean(navigator.serviceWorker?.controller);
  const registration = await navigator.serviceWorker?.register("offline.js", { updateViaCache: "none" });
  if (!registration || isControlled) return;
  // On a first visit, requests bypass the service worker until it is active, so it is told of each.
  const observer = new PerformanceObserver((list) => {
    const worker = registration.active ?? registration.waiting ?? registration.installing;
    worker?.postMessage(list.getEntries().map((entry) => entry.name));
  });
  for (const type of ["resource", "mark"]) observer.observe({ type, buffered: true });
}

const { js = "", wasm = "" } = /** @type {HTMLElement} */ (document.querySelector("script[data-wasm]")).dataset;
const { default: init } = await import(`./${js}`);
await init({ module_or_path: wasm });
registerServiceWorker().catch(console.warn);
