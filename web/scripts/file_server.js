// A static file server with no special headers, for development, tests and benchmarks.

import { readFileSync, statSync } from "node:fs";
import { extname, join } from "node:path";

/** @type {Record<string, string>} */
export const CONTENT_TYPES = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".css": "text/css",
  ".wasm": "application/wasm",
  ".svg": "image/svg+xml",
  ".txt": "text/plain; charset=utf-8",
};

/**
 * @param {Record<string, string>} directories Each directory, by the URL path that it is served under.
 * @returns {import("node:http").RequestListener}
 */
export function createFileHandler(directories) {
  return (request, response) => {
    // The URL parser resolves `..`, and the path is never percent-decoded, so it stays inside its directory.
    const path = URL.parse(request.url ?? "", "http://localhost")?.pathname.replace(/\/$/, "/index.html") ?? "";
    const prefix = Object.keys(directories).find((prefix) => path.startsWith(prefix));
    const file = prefix && join(directories[prefix], path.slice(prefix.length));
    if (!file || !statSync(file, { throwIfNoEntry: false })?.isFile()) return response.writeHead(404).end();
    response.writeHead(200, { "content-type": CONTENT_TYPES[extname(file)] ?? "application/octet-stream" });
    response.end(readFileSync(file));
  };
}
