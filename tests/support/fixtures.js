import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test as base, expect } from "@playwright/test";
import { ROOT, serveSite } from "./site.js";

export { expect, ROOT };

export const test = base.extend({
  site: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's dependencies from this pattern.
    async ({}, use) => {
      const site = await serveSite();
      await use(site.url);
      site.close();
    },
    { scope: "worker" },
  ],
  // Every test also checks that nothing panics, and that no request leaves this machine.
  page: async ({ page }, use) => {
    const errors = [];
    page.on(
      "console",
      (message) => /panicked|Content Security Policy/.test(message.text()) && errors.push(message.text()),
    );
    page.on("pageerror", (error) => error.message.includes("on purpose") || errors.push(error.message));
    page.on(
      "request",
      (request) => /^(blob:)?http:\/\/127\.0\.0\.1:/.test(request.url()) || errors.push(request.url()),
    );
    page.on("dialog", (dialog) => dialog.accept());
    await use(page);
    expect(errors).toEqual([]);
  },
});

/** Runs `plyglass`, and resolves even if its exit code is not 0. */
export function runCli(args, environment = {}) {
  return new Promise((resolve) => {
    const env = { ...process.env, ...environment };
    execFile("plyglass", args.map(String), { env, maxBuffer: 1e8 }, (error, stdout, stderr) =>
      resolve({ exitCode: error?.code ?? 0, stdout: stdout.trim(), stderr }),
    );
  });
}

export const readJsonLines = (path) =>
  readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
export const getButton = (page, name) => page.getByRole("button", { name, exact: true });
export const getField = (page, name) => page.getByLabel(name, { exact: true });
export const selectOption = (page, name, label) =>
  page.getByRole("combobox", { name, exact: true }).selectOption({ label });
export const waitUntilFinished = (page, timeout = 150_000) =>
  expect(page.getByText(/^Finished: /)).toBeVisible({ timeout });

/** Opens a page through the navigation bar, with no reload. */
export async function openPage(page, tab, subTab) {
  const getLink = (bar, name) => page.getByRole("navigation", { name: bar }).getByRole("link", { name, exact: true });
  await getLink("Sections", tab).click();
  if (subTab) await getLink("Pages", subTab).click();
}

/** Follows "Why this move?", and returns the tab that it opens. */
export async function openExplanation(page) {
  const tab = page.waitForEvent("popup");
  await page.getByRole("link", { name: "Why this move?" }).click();
  return tab;
}

export function findLastCheckpoint(model) {
  const directory = join(ROOT, "assets/models", model);
  const steps = readdirSync(directory).filter((name) => name.startsWith("step_"));
  return join(directory, steps.sort((a, b) => a.slice(5) - b.slice(5)).at(-1));
}

export async function exportFile(page, label) {
  const download = page.waitForEvent("download");
  const button = getButton(page, label).first();
  await button.or(getButton(page, "Export")).first().waitFor();
  if (!(await button.isVisible())) {
    await getButton(page, "Export").click();
  }
  await button.click();
  const path = test.info().outputPath(`${Date.now()}-${(await download).suggestedFilename()}`);
  await (await download).saveAs(path);
  return path;
}

/** Fills in the Evaluate page from its defaults, and presses Run. */
export async function startEvaluation(page, site, { model, limit, precision, device, puzzles, beforeStart }) {
  await page.goto(`${site}#/evaluate`);
  await getButton(page, "Reset the form").click();
  if (model) await selectOption(page, "Model", model);
  if (puzzles) {
    await getField(page, "Add puzzles: files").setInputFiles(puzzles);
    await expect(page.getByText("A line's first move is")).toBeVisible();
  }
  if (limit) await getField(page, "Puzzle limit").fill(String(limit));
  if (precision || device) await page.getByText("Precision and device").click();
  if (precision) await selectOption(page, "Precision", precision);
  if (device) await selectOption(page, "Device", device);
  await beforeStart?.();
  await page.getByRole("button", { name: /^Run/ }).click();
}
