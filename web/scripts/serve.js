// Serves dist/ on loopback, and rebuilds it when a source file changes.
// usage: serve.js PORT

import { spawn } from "node:child_process";
import { once } from "node:events";
import { watch } from "node:fs";
import { createServer } from "node:http";
import { setTimeout } from "node:timers/promises";
import { createFileHandler } from "./file_server.js";

const DEBOUNCE_MILLISECONDS = 200;

let isStale = false;
let isBuilding = false;

async function requestRebuild() {
  isStale = true;
  if (isBuilding) return;
  isBuilding = true;
  while (isStale) {
    await setTimeout(DEBOUNCE_MILLISECONDS);
    isStale = false;
    const [exitCode] = await once(spawn("cargo", ["xtask", "site", "--debug"], { stdio: "inherit" }), "exit");
    console.log(exitCode === 0 ? "Rebuilt: reload the page." : "The build failed: still serving the previous one.");
  }
  isBuilding = false;
}

const port = Number(process.argv[2]);
createServer(createFileHandler({ "/": "dist" })).listen(port, "127.0.0.1", () => {
  console.log(`Serving http://localhost:${port}/`);
});
for (const path of ["web", "crates", "assets", "docs", "index.html"]) watch(path, { recursive: true }, requestRebuild);
