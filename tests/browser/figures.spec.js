import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, getField, readJsonLines, runCli, selectOption, test } from "../support/fixtures.js";

/** Evaluates and grades a run on the command line, imports it, and returns its directory. */
async function importGradedRun(page, site) {
  const directory = test.info().outputPath("run");
  await runCli(["eval", "--model", "board-hrm/step_1000", "--puzzles", "lichess", "--limit", 30, "--out", directory]);
  expect((await runCli(["grade", directory, "--go", "depth 1"])).exitCode).toBe(0);
  await page.goto(`${site}#/runs`);
  await getField(page, "Import a run: directory").setInputFiles(directory);
  await expect(page.getByText("Finished: 30 puzzles")).toBeVisible();
  return directory;
}

test("an imported run shows the command line's Elo, grades and breakdowns", async ({ page, site }) => {
  const summary = JSON.parse(readFileSync(join(await importGradedRun(page, site), "summary.json"), "utf8"));
  await expect(page.locator("dl > div", { hasText: "Puzzle Elo" })).toContainText(summary.micro.puzzle_elo.toFixed(0));
  const loss = summary.grading.wrong_samples.win_probability_lost.value;
  await expect(page.getByRole("row", { name: /^Samples \d/ })).toContainText((100 * loss).toFixed(1));
  await expect(page.getByRole("img", { name: "Reliability diagram" })).toBeVisible();
  await page.getByText("Results by theme, solution length and input file").click();
  for (const [theme, { puzzles }] of Object.entries(summary.themes)) {
    await expect(page.getByRole("row", { name: new RegExp(`^${theme} ${puzzles} `) })).toBeVisible();
  }
});

test("tapping a row on a phone brings its board into view, with its moves in SAN", async ({ page, site }) => {
  await page.setViewportSize({ width: 360, height: 560 });
  const records = readJsonLines(join(await importGradedRun(page, site), "traces.jsonl"));
  await page.getByRole("cell", { name: String(records[1].rating), exact: true }).click();
  const detail = page.getByRole("region", { name: "Puzzle 0008Q" });
  await expect(detail.locator(".stage")).toBeInViewport({ ratio: 0.95 });
  await expect(detail.getByRole("row", { name: /^Re5\+ .* correct/ })).toBeVisible();

  await getField(page, "Theme or id").fill("00008");
  await expect(page.getByRole("region", { name: "Puzzle 00008" })).toBeVisible();
  await selectOption(page, "Outcome", "no move");
  await expect(page.locator(".detail")).toHaveCount(0);
});
