// Starts the build of the worker crate that this worker is named after.

// The page receives a worker's `error` events, but not its unhandled rejections.
addEventListener("unhandledrejection", (event) => reportError(event.reason));

import(`./${self.name}.js`).then((worker) => worker.default());
