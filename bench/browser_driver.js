// Runs the benchmark's commands in one Chromium. Each line of standard input is `{command, parameters}` in JSON, and
// gets one line of standard output: `{result}` or `{error}`.
// usage: browser_driver.js CACHE_DIRECTORY

import { join } from "node:path";
import { createInterface } from "node:readline";
import { gzipSync } from "node:zlib";
import { chromium } from "@playwright/test";
import { launchOptions, ROOT, serveFiles } from "../tests/support/site.js";
import { PlyglassTab } from "./plyglass_tab.js";

/** @typedef {import("@playwright/test").Page} Page */
/** @typedef {import("@playwright/test").JSHandle<import("./peer_pool.js").PeerPool>} PoolHandle */
/** @typedef {import("./peer_pool.js").PoolOptions} PoolOptions */

const TIMEOUT_MILLISECONDS = 600_000;

const server = await serveFiles({
  "/site/": join(ROOT, "dist"),
  "/bench/": import.meta.dirname,
  "/cache/": process.argv[2],
  "/ort/": join(ROOT, "node_modules/onnxruntime-web/dist"),
});
const siteUrl = `${server.url}/site/`;
const browser = await chromium.launch(launchOptions);
/** @type {PlyglassTab[]} */
const plyglassTabs = [];
/** @type {Page | undefined} */
let peerPage;
/** @type {PoolHandle} */
let peerPool;

/** Each page has its own storage and an empty cache. */
async function createPage() {
  const page = await browser.newPage({ serviceWorkers: "block" });
  page.setDefaultTimeout(TIMEOUT_MILLISECONDS);
  return page;
}

/** @param {Page} page */
async function openBlankDocument(page) {
  await page.goto(`${server.url}/bench/blank.html`);
}

/**
 * @param {Page} page
 * @param {PoolOptions} options
 */
async function startPeerPool(page, options) {
  await openBlankDocument(page);
  return page.evaluateHandle(async (options) => {
    // This runs in the blank document, whose address is in this directory.
    const { PeerPool } = await import(new URL("peer_pool.js", location.href).href);
    return /** @type {import("./peer_pool.js").PeerPool} */ (await PeerPool.start(options));
  }, options);
}

/**
 * Returns the time that `answerFirstMove` takes on a new page, and the gzipped size of everything that it fetches.
 * @param {(page: Page) => Promise<unknown>} answerFirstMove
 */
async function measureFirstMove(answerFirstMove) {
  const page = await createPage();
  /** @type {string[]} */
  const urls = [];
  page.context().on("response", (response) => urls.push(response.url()));
  const startTime = performance.now();
  await answerFirstMove(page);
  const seconds = (performance.now() - startTime) / 1000;
  await page.close();
  let byteCount = 0;
  for (const url of urls) {
    byteCount += gzipSync(await (await fetch(url)).bytes()).length;
  }
  return { seconds, megabytes: byteCount / 1e6 };
}

/** @type {Record<string, (parameters: any) => Promise<unknown>>} */
const commands = {
  async describeAdapter() {
    const page = await createPage();
    await openBlankDocument(page);
    const description = await page.evaluate(async () => {
      const adapter = await navigator.gpu?.requestAdapter({ powerPreference: "high-performance" });
      if (!adapter) throw new Error("Chromium has no WebGPU adapter");
      return { isSoftware: adapter.info.isFallbackAdapter, hasF16: adapter.features.has("shader-f16") };
    });
    await page.close();
    return description;
  },

  /** Returns the tab's index. */
  async openPlyglassTab(options) {
    return plyglassTabs.push(await PlyglassTab.open(await createPage(), siteUrl, options)) - 1;
  },
  timePlyglassRun: ({ tabIndex, precision }) => plyglassTabs[tabIndex].timeRun(precision),
  exportPlyglassRun: ({ tabIndex, path }) => plyglassTabs[tabIndex].exportRun(path),

  async openPeerTab(options) {
    await peerPage?.close();
    peerPage = await createPage();
    peerPool = await startPeerPool(peerPage, options);
  },
  loadPeerBatches: ({ batchesJson }) => peerPool.evaluate((pool, json) => pool.loadBatches(json), batchesJson),
  timePeerBatches: () => peerPool.evaluate((pool) => pool.timeBatches()),
  computePeerLogProbabilities: ({ queriesJson }) =>
    peerPool.evaluate((pool, json) => pool.computeLogProbabilities(json), queriesJson),

  measurePlyglassFirstMove: () =>
    measureFirstMove(async (page) => {
      await page.addInitScript(() => localStorage.setItem("plyglass.show-model", "true"));
      await page.goto(siteUrl);
      await page.locator(".samples li").first().waitFor({ state: "attached" });
    }),
  measurePeerFirstMove: ({ graphUrl, batchesJson }) =>
    measureFirstMove(async (page) => {
      const pool = await startPeerPool(page, { graphUrl, device: "cpu", workerCount: 1 });
      await pool.evaluate((pool, json) => pool.loadBatches(json), batchesJson);
    }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { command, parameters } = JSON.parse(line);
  try {
    console.log(JSON.stringify({ result: await commands[command](parameters) }));
  } catch (error) {
    console.log(JSON.stringify({ error: String(error) }));
  }
}
await browser.close();
server.close();
