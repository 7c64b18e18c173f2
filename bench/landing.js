// Measures a first visit to the built landing page: the gzipped size of each file, and the time to a usable board.
// It exits with 1 if a budget is exceeded. Build the site with `cargo xtask site` first.
// usage: landing.js [SITE_DIRECTORY]

import { readdirSync, readFileSync } from "node:fs";
import { extname, join, relative } from "node:path";
import { gzipSync } from "node:zlib";
import { chromium } from "@playwright/test";
import { launchOptions, ROOT, startServer } from "../tests/support/site.js";
import { CONTENT_TYPES } from "../web/scripts/file_server.js";

const MAX_BYTES = 2.2e6;
const MAX_BOARD_SECONDS = 3;
/** 4G: 9 Mbit/s down, 1.5 Mbit/s up, and a round trip of 170 ms. */
const NETWORK = { offline: false, latency: 170, downloadThroughput: 9e6 / 8, uploadThroughput: 1.5e6 / 8 };
const CPU_SLOWDOWN = 4;
const TIMED_VISITS = 3;

const directory = process.argv[2] ?? join(ROOT, "dist");
const entries = readdirSync(directory, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
const paths = new Set(entries.map((entry) => relative(directory, join(entry.parentPath, entry.name))));
/** @type {Map<string, Buffer>} */
const compressedFiles = new Map();
/** Every response of the current visit. The server also sees the requests of workers and of the service worker. */
let responses = /** @type {{path: string, bytes: number}[]} */ ([]);

const server = await startServer((request, response) => {
  const path = request.url?.slice(1) || "index.html";
  if (!paths.has(path)) return response.writeHead(404).end();
  const body = compressedFiles.get(path) ?? gzipSync(readFileSync(join(directory, path)));
  compressedFiles.set(path, body);
  const headers = { etag: '"1"', "cache-control": "max-age=600" };
  if (request.headers["if-none-match"] === headers.etag) return response.writeHead(304, headers).end();
  responses.push({ path, bytes: body.length });
  const contentType = CONTENT_TYPES[extname(path)] ?? "application/octet-stream";
  response.writeHead(200, { ...headers, "content-type": contentType, "content-encoding": "gzip" }).end(body);
});
const browser = await chromium.launch(launchOptions);

/**
 * Opens a page on a phone's screen, with empty caches.
 * @param {"allow" | "block"} serviceWorkers
 */
async function openPage(serviceWorkers) {
  responses = [];
  const page = await browser.newPage({ viewport: { width: 360, height: 560 }, serviceWorkers });
  page.setDefaultTimeout(120_000);
  return page;
}

/**
 * Waits until the server is idle, and returns the responses since the last call.
 * @param {import("@playwright/test").Page} page
 */
async function takeResponses(page) {
  for (let previousCount = -1; previousCount < responses.length; await page.waitForTimeout(3000)) {
    previousCount = responses.length;
  }
  return responses.splice(0);
}

/**
 * The responses before any input, and those from the first attempt until the model's answer.
 * @param {"allow" | "block"} serviceWorkers
 */
async function recordVisit(serviceWorkers) {
  const page = await openPage(serviceWorkers);
  await page.goto(server.url);
  await page.locator(".piece").first().waitFor();
  if (serviceWorkers === "allow") await page.evaluate("navigator.serviceWorker.ready.then(() => {})");
  const initialFiles = await takeResponses(page);
  await page.getByRole("button", { name: "Solution" }).click();
  await page.locator(".model-verdict").waitFor();
  const laterFiles = await takeResponses(page);
  await page.close();
  return { initialFiles, laterFiles };
}

/** The time from the navigation until the board takes a move and every piece is drawn. */
async function measureBoardSeconds() {
  const page = await openPage("allow");
  const session = await page.context().newCDPSession(page);
  await session.send("Network.enable");
  await session.send("Network.emulateNetworkConditions", NETWORK);
  await session.send("Emulation.setCPUThrottlingRate", { rate: CPU_SLOWDOWN });
  await page.addInitScript(`self.boardTime = new Promise(function poll(resolve) {
    const pieces = [...document.querySelectorAll(".board.movable .piece")];
    const isUsable = pieces.length > 0 && pieces.every((piece) => piece.naturalWidth > 0);
    requestAnimationFrame(() => (isUsable ? resolve(performance.now()) : poll(resolve)));
  })`);
  await page.goto(server.url, { waitUntil: "commit" });
  const milliseconds = Number(await page.evaluate("self.boardTime"));
  await page.close();
  return milliseconds / 1000;
}

const formatSize = (/** @type {number} */ bytes) => `${(bytes / 1e6).toFixed(3)} MB`;

/**
 * Prints the total of `files`, and each file of 10 kB or more. Returns the total.
 * @param {string} title
 * @param {typeof responses} files
 */
function printSizes(title, files) {
  const totalBytes = files.reduce((sum, file) => sum + file.bytes, 0);
  console.log(`${title}: ${formatSize(totalBytes)} in ${files.length} files`);
  for (const { path, bytes } of files.filter((file) => file.bytes >= 1e4))
    console.log(`  ${formatSize(bytes)}  ${path}`);
  return totalBytes;
}

const { initialFiles, laterFiles } = await recordVisit("block");
const isData = (/** @type {{path: string}} */ { path }) => /\/(models|puzzles)\//.test(path);
const initialBytes = printSizes("Before any input", initialFiles);
const workerBytes = printSizes(
  "The worker, from the first attempt",
  laterFiles.filter((file) => !isData(file)),
);
printSizes("The model and the other puzzles, from the first attempt", laterFiles.filter(isData));
const cachedFiles = (await recordVisit("allow")).initialFiles;
const isBackgroundFile = (/** @type {{path: string}} */ { path }) => !initialFiles.some((file) => file.path === path);
printSizes("Cached in the background by the service worker", cachedFiles.filter(isBackgroundFile));
const pageBytes = initialBytes + workerBytes;
console.log(`The page and its worker: ${formatSize(pageBytes)}`);

const times = [];
for (let visit = 0; visit < TIMED_VISITS; visit++) times.push(await measureBoardSeconds());
const medianSeconds = times.toSorted((a, b) => a - b)[Math.floor(TIMED_VISITS / 2)];
console.log(`A usable board: ${medianSeconds.toFixed(2)} s, the median of ${times.map((time) => time.toFixed(2))}`);
await browser.close();
server.close();
if (pageBytes > MAX_BYTES || medianSeconds > MAX_BOARD_SECONDS) {
  console.error(`The budget is ${MAX_BYTES / 1e6} MB for the page and its worker, and ${MAX_BOARD_SECONDS} s.`);
  process.exitCode = 1;
}
