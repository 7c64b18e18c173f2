import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  expect,
  getButton,
  getField,
  openPage,
  ROOT,
  selectOption,
  startEvaluation,
  test,
  waitUntilFinished,
} from "../support/fixtures.js";
import { serveFiles } from "../support/site.js";
import { readStore } from "../support/tabs.js";

const getChosenModel = (page) => page.getByRole("combobox", { name: "Model", exact: true }).locator("option:checked");

test("a leaderboard row opens a link with its figure, whose verdict appears on a phone's screen", async ({
  page,
  site,
}) => {
  await page.setViewportSize({ width: 360, height: 560 });
  await page.goto(`${site}#/models`);
  const row = page.getByRole("region", { name: "Puzzles: mined" }).getByRole("row", { name: /^control-hrm-2/ });
  const [figure] = (await row.getByRole("cell").first().textContent()).match(/^[\d.]+/);
  await row.getByRole("link").click();
  await expect(page.getByText(/^Unverified: /)).toBeInViewport({ ratio: 1 });
  await expect(page.getByText(figure).first()).toBeVisible();
  await getButton(page, "Spot-check 20 puzzles").click();
  await expect(page.getByText(/^(Partly verified|Agrees within rounding)/)).toBeInViewport({ timeout: 120_000 });
});

test("a model's buttons open each page with that model", async ({ page, site }) => {
  const card = page.getByRole("article", { name: "lan-causal" });
  for (const action of ["Evaluate", "Inspect", "Play"]) {
    await page.goto(`${site}#/models`);
    await card.getByText(action, { exact: true }).click();
    await expect(page.locator("select[aria-label=Model] option:checked").first()).toHaveText("lan-causal");
  }
  await openPage(page, "Models");
  await expect(card).toBeVisible();
  await expect(page.getByRole("article", { name: "board-hrm" })).toBeHidden();
});

test("a shared link has the run's figures by rating, and their chart", async ({ page, site }) => {
  await startEvaluation(page, site, { limit: 12 });
  await waitUntilFinished(page);
  const getFigure = () => page.getByRole("row", { name: /^B2 / }).first().getByRole("cell").last().textContent();
  const expected = await getFigure();
  await page.goto(await getField(page, "Link").inputValue());
  await expect(page.getByText(/^Unverified: /)).toBeVisible();
  await expect(page.getByRole("img", { name: /by puzzle rating/ })).toBeVisible();
  expect(await getFigure()).toBe(expected);
});

test("each example opens, and is saved once", async ({ page, site }) => {
  await page.goto(`${site}#/runs`);
  for (const index of [0, 1, 2, 0]) {
    await page.getByText("Open the example", { exact: true }).nth(index).click();
    await waitUntilFinished(page);
    await page.goBack();
  }
  expect(await readStore(page, "entries")).toHaveLength(3);
});

test("served runs are saved once, a longer version extends a shorter one, and a bad one is named", async ({ page }) => {
  const directory = test.info().outputPath("runs");
  const source = join(ROOT, "tests/stored/1");
  cpSync(join(source, "run"), join(directory, "0"), { recursive: true });
  cpSync(join(source, "match"), join(directory, "1"), { recursive: true });
  const lines = readFileSync(join(source, "run/traces.jsonl"), "utf8").split(/(?<=\n)/);
  const server = await serveFiles({ "/runs/": directory, "/": join(ROOT, "dist") });
  const openRuns = (count, recordCount) => {
    writeFileSync(join(directory, "0/traces.jsonl"), lines.slice(0, recordCount).join(""));
    return page.goto(`${server.url}/#/open/${count}`);
  };
  await openRuns(1, 1);
  await expect(page.getByText("1 of 3 puzzles")).toBeVisible();
  const runUrl = page.url();
  for (const recordCount of [3, 2]) {
    await openRuns(1, recordCount);
    await page.waitForURL(runUrl);
    await page.reload();
    await expect(page.getByText("Finished: 3 puzzles")).toBeVisible();
  }
  rmSync(join(directory, "0/benchmark_manifest.json"));
  await openRuns(2, 3);
  await expect(page.getByRole("alert")).toContainText("Run 1 of 2: runs/0/benchmark_manifest.json");
  await expect.poll(async () => (await readStore(page, "entries")).length).toBe(2);
  await openPage(page, "Results");
  cpSync(join(source, "run"), join(directory, "0"), { recursive: true });
  await openRuns(2, 3);
  await page.waitForURL(/#\/runs$/);
  await expect(page.getByRole("rowheader")).toHaveCount(2);
  server.close();
});

test("each form keeps its own choices across a reload until it is reset, but never a spending cap", async ({
  page,
  site,
}) => {
  await page.goto(`${site}#/evaluate`);
  await selectOption(page, "Model", "lan-hrm");
  await page.getByText("Choose among the puzzles").click();
  await getField(page, "Lowest rating").fill("1200");
  await openPage(page, "Evaluate", "Match");
  await expect(getChosenModel(page)).toHaveText("control-hrm-2");
  await openPage(page, "Evaluate", "Chat models");
  await selectOption(page, "Game", "Chess");
  await selectOption(page, "Puzzles", "lichess");
  await getButton(page, "Add another model").click();
  await getField(page, "Model 2").fill("two");
  await getField(page, "Spending cap, $").fill("50");
  await page.reload();
  await expect(getField(page, "Model 2")).toHaveValue("two");
  await expect(getField(page, "Puzzles").locator("option:checked")).toHaveText("lichess");
  await expect(getField(page, "Spending cap, $")).toHaveValue("");
  await openPage(page, "Evaluate");
  await expect(getChosenModel(page)).toHaveText("lan-hrm");
  await expect(getField(page, "Lowest rating")).toBeVisible();
  await expect(getField(page, "Lowest rating")).toHaveValue("1200");
  await getButton(page, "Reset the form").click();
  await expect(getChosenModel(page)).toHaveText("control-hrm-2");
  await expect(getField(page, "Lowest rating")).toHaveValue("");
});
