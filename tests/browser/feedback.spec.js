// A failure or a delay is always reported, and on screen.

import { join } from "node:path";
import { expect, getButton, getField, selectOption, test } from "../support/fixtures.js";
import { startCorsServer } from "../support/services.js";
import { readStore, STORED, submitText } from "../support/tabs.js";

test.use({ viewport: { width: 360, height: 560 } });

test("a form's error is on screen", async ({ page, site }) => {
  await page.goto(`${site}#/evaluate`);
  await selectOption(page, "Model", "lan-hrm");
  await selectOption(page, "Puzzles", "lichess");
  await getButton(page, "Run").click();
  await expect(page.getByRole("alert")).toBeInViewport({ ratio: 1 });
});

test("a rate limit is shown with its delay", async ({ page, site }) => {
  const server = await startCorsServer((_, response) => response.writeHead(429).end());
  await page.goto(`${site}#/models`);
  await page.getByText("A private repository, or a mirror").click();
  await getField(page, "Hub").fill(server.url);
  await submitText(page, "Model's Hub id or URL", "owner/name");
  await expect(page.getByText(/limiting requests\. Trying again in \d+ s/)).toBeVisible();
  server.close();
});

test("a refused listing is reported, and another endpoint's is not shown", async ({ page, site }) => {
  const server = await startCorsServer((request, response) =>
    request.url === "/open/models" ? response.end('{"data": [{"id": "one"}]}') : response.writeHead(401).end(),
  );
  await page.goto(`${site}#/chat`);
  await getField(page, "Endpoint").fill(`${server.url}/open`);
  await getButton(page, "List its models").click();
  await expect(page.getByText("1 listed")).toBeVisible();
  await getField(page, "Endpoint").fill(`${server.url}/private`);
  await expect(page.getByText("1 listed")).toBeHidden();
  await getButton(page, "List its models").click();
  await expect(page.getByRole("alert")).toContainText("may need a key");
  server.close();
});

test("a notation that fails leaves no copy of the model", async ({ page, site }) => {
  await page.goto(`${site}#/models`);
  await getField(page, "Add a model: files").setInputFiles(join(STORED, "tiny.plyglass"));
  await page.getByText("Give it a notation or a config").click();
  await getField(page, "Its text").fill('{"notation": "unknown"}');
  await getButton(page, "Save as a new model").click();
  await expect(page.getByRole("alert")).toContainText("notation.json");
  expect(await readStore(page, "library")).toHaveLength(1);
});

test("a match whose engine cannot be downloaded says so", async ({ site, context }) => {
  await context.route("**/pyodide.asm.wasm", (route) => route.fulfill({ status: 502 }));
  // The worker's error also reaches the page, which the usual fixture would count as a failure.
  const page = await context.newPage();
  await page.goto(`${site}#/match`);
  await getButton(page, "Start the match").click();
  await expect(page.getByRole("alert")).toContainText("could not");
  await expect(getButton(page, "Resume")).toBeVisible();
});
