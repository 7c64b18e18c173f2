import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createFileHandler } from "../../web/scripts/file_server.js";
import { expect, getField, ROOT, selectOption, test } from "../support/fixtures.js";
import { startServer } from "../support/site.js";

test.use({ serviceWorkers: "allow" });

/** Serves the site with GitHub Pages' cache lifetime. `host.override` may answer a request by returning true. */
async function createHost() {
  const serveFile = createFileHandler({ "/": join(ROOT, "dist") });
  const host = await startServer((request, response) => {
    response.setHeader("cache-control", host.cacheControl ?? "max-age=600");
    if (!host.override?.(request, response)) serveFile(request, response);
  });
  return host;
}

async function expectSamples(page) {
  await page.getByRole("button", { name: "Solution" }).click();
  await expect(getField(page, "Samples").getByRole("listitem")).toHaveCount(16);
}
const waitUntilControlled = (page) => page.waitForFunction(() => navigator.serviceWorker.controller);
const isCached = (page, path) =>
  page.evaluate(async (path) => {
    const [name] = await caches.keys();
    return Boolean(name) && (await (await caches.open(name)).keys()).some((request) => request.url.match(path));
  }, path);

test("the cache is used when the host hangs or answers 502", async ({ page }) => {
  const host = await createHost();
  host.cacheControl = "no-store";
  await page.goto(host.url);
  await waitUntilControlled(page);
  for (const override of [(_, response) => response.writeHead(502).end(), () => true]) {
    host.override = override;
    await page.reload();
    await expectSamples(page);
  }
  host.close();
});

test("a model that is used before the service worker is active works offline", async ({ page }) => {
  const host = await createHost();
  host.cacheControl = "no-store";
  const barrier = Promise.withResolvers();
  host.override = (request, response) =>
    request.url.endsWith("/sunfish.whl") && barrier.promise.then(() => response.end("held back the installation"));
  await page.goto(host.url);
  await selectOption(page, "Model", "board-hrm");
  await expect.poll(() => isCached(page, "board-hrm/.*model.safetensors")).toBe(true);
  expect(await page.evaluate(() => navigator.serviceWorker.controller)).toBe(null);
  barrier.resolve();
  await waitUntilControlled(page);
  host.close();
  await page.goto(`${host.url}/#/play`);
  await page.reload();
  await selectOption(page, "Model", "board-hrm");
  await selectOption(page, "You play", "Black");
  await expect(page.getByRole("group", { name: "Moves" }).getByRole("button")).toHaveCount(1);
});

test("a page from the HTTP cache is never stored beside a newer build's files", async ({ page }) => {
  const host = await createHost();
  const currentPage = readFileSync(join(ROOT, "dist/index.html"), "utf8");
  host.override = (request, response) =>
    request.url === "/" && response.writeHead(200, { "content-type": "text/html" }).end("<title>old build</title>");
  await page.goto(`${host.url}/`);
  host.override = undefined;
  await page.goto(`${host.url}/index.html`);
  await waitUntilControlled(page);
  expect(await page.evaluate(async () => (await caches.match("/")).text())).toBe(currentPage);
  host.close();
});

test("a visit that ends as soon as the board shows fills the cache", async ({ page }) => {
  const host = await createHost();
  await page.goto(host.url);
  await expect(page.getByText("Find the best move")).toBeVisible();
  await page.goto(`${host.url}/pieces/white-king.svg`);
  await expect.poll(() => isCached(page, "files_bg.wasm")).toBe(true);
  host.close();
});
