import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import AxeBuilder from "@axe-core/playwright";
import { expect, exportFile, getButton, getField, runCli, test } from "../support/fixtures.js";

const PHONE = { width: 360, height: 560 };

async function evaluate(model) {
  const directory = test.info().outputPath(model);
  await runCli(["eval", "--model", model, "--limit", 24, "--device", "cpu", "--out", directory]);
  return directory;
}

async function importRun(page, site, directory) {
  await page.goto(`${site}#/runs`);
  await getField(page, "Import a run: directory").setInputFiles(directory);
  await expect(page.getByText("Finished: 24 puzzles")).toBeVisible();
  return page.url().split("/").at(-1);
}

/** Expects the text of each visible chart to be inside it, and at least 11 px high on screen. */
async function expectReadableCharts(page) {
  const labels = await page.locator("figure svg:visible text").evaluateAll((elements) =>
    elements.map((element) => {
      const label = /** @type {SVGTextElement} */ (element);
      const box = label.getBoundingClientRect();
      const frame = label.ownerSVGElement.getBoundingClientRect();
      const scale = frame.width / label.ownerSVGElement.viewBox.baseVal.width;
      const isInside = box.left >= frame.left - 1 && box.right <= frame.right + 1 && box.bottom <= frame.bottom + 1;
      return { text: label.textContent, isInside, size: scale * Number(label.getAttribute("font-size")) };
    }),
  );
  expect(labels.length).toBeGreaterThan(10);
  expect(labels.filter(({ isInside, size }) => !isInside || size < 11)).toEqual([]);
}

test("the export menu saves the command line's files, and charts are readable on a phone", async ({ page, site }) => {
  await page.setViewportSize(PHONE);
  const directory = await evaluate("lan-causal");
  await importRun(page, site, directory);
  await expectReadableCharts(page);
  for (const [label, name, ...options] of [
    ["Table as CSV", "table.csv", "--table"],
    ["Chart as SVG", "chart.svg"],
    ["Chart as PDF", "chart.pdf"],
  ]) {
    const expected = test.info().outputPath(name);
    await runCli(["export", directory, "--out", expected, ...options]);
    expect(readFileSync(await exportFile(page, label), "latin1")).toBe(readFileSync(expected, "latin1"));
  }
  expect(readFileSync(await exportFile(page, "LaTeX tables"), "utf8")).toContain("\\toprule");
  const link = await getField(page, "Link").inputValue();
  expect(readFileSync(await exportFile(page, "HTML report"), "utf8")).toContain(`href="${link}"`);
  await getButton(page, "Export").click();
  expect(await page.locator(".menu").evaluate((menu) => menu.scrollWidth - menu.clientWidth)).toBe(0);
  await expect(getButton(page, "Parquet")).toBeInViewport({ ratio: 1 });
  await expect(getButton(page, "HTML report")).toBeInViewport({ ratio: 1 });
});

test("an HTML report makes no request, fits a phone and is accessible", async ({ context }) => {
  const path = test.info().outputPath("report.html");
  await runCli(["export", await evaluate("lan-causal"), "--out", path]);
  const page = await context.newPage();
  await page.setViewportSize(PHONE);
  const events = [];
  page.on("request", (request) => events.push(request.url()));
  page.on("console", (message) => events.push(message.text()));
  await page.goto(pathToFileURL(path).href);
  expect(events).toEqual([pathToFileURL(path).href]);
  await expectReadableCharts(page);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.width);
  expect((await new AxeBuilder({ page }).analyze()).violations).toEqual([]);
});

test("a comparison is exported and shared, and its link is checked on both sides", async ({ page, site }) => {
  const ids = [];
  for (const model of ["lan-hrm", "lan-causal"]) {
    ids.push(await importRun(page, site, await evaluate(model)));
  }
  await page.goto(`${site}#/compare/${ids.join("/")}`);
  const row = page.getByRole("row", { name: /^Legal samples / });
  const expected = await row.textContent();
  expect(readFileSync(await exportFile(page, "Markdown"), "utf8")).toContain("## Paired differences");
  const link = await getField(page, "Link").inputValue();
  expect((await runCli(["verify", link, "--device", "cpu"])).stdout).toContain("give the claimed paired differences");

  await page.goto(link);
  await getButton(page, "Spot-check 20 puzzles").click();
  await expect(row).toHaveText(expected);
  await expect(page.getByText(/^Unverified: the paired differences, which need/)).toBeVisible({ timeout: 150_000 });
  await getButton(page, "Rerun both").click();
  await expect(page.getByText(/claimed paired differences|intervals overlap/)).toBeVisible({ timeout: 150_000 });
});
