import AxeBuilder from "@axe-core/playwright";
import { expect, getButton, getField, readJsonLines, runCli, selectOption } from "../support/fixtures.js";
import { submitText, test } from "../support/tabs.js";

const AT_ONCE = "Show the model's answer at once";

const getHeading = (page) => page.getByRole("heading", { level: 1 });
const getVerdict = (page) => page.locator(".model-verdict");
const getSamples = (page) => page.getByRole("list", { name: "Samples" }).getByRole("listitem");
const expectTally = (page, userText, modelText) =>
  expect(page.getByRole("region", { name: "Score" }).locator("td:first-of-type")).toHaveText([userText, modelText]);

async function solveStarterPuzzle(page) {
  await submitText(page, "Type a move", "Re8+");
  await expect(page.getByText("Last move: Bxe8")).toBeAttached();
  await submitText(page, "Type a move", "Qxe8#");
}

async function openNextPuzzle(page) {
  const title = await getHeading(page).textContent();
  await getButton(page, "Next puzzle").click();
  await expect(getHeading(page)).not.toHaveText(title);
}

test("the first puzzle is unspoiled and needs only the page, and the model answers after the user", async ({
  page,
  site,
}) => {
  const urls = [];
  page.context().on("request", (request) => urls.push(request.url()));
  await page.goto(site, { waitUntil: "networkidle" });
  await expect(page.getByText("Find the best move for White.")).toBeVisible();
  await expect(page.locator(".arrow, .samples, .bars, .model-verdict")).toHaveCount(0);
  await expect(page.getByText(/mate in 2/i)).toHaveCount(0);
  expect(urls.filter((url) => /\/files-/.test(url))).toEqual([]);

  await solveStarterPuzzle(page);
  await expect(getVerdict(page)).toHaveText("The model solved it too. It played 25. Re8+ Bxe8 26. Qxe8#.");
  await expect(getSamples(page)).toHaveCount(16);
  await expect(getSamples(page).filter({ hasText: "Re8+, correct" }).first()).toBeVisible();
  await expect(page.locator(".arrow").first()).toBeVisible();
  await expect(page.locator(".puzzle-themes")).toContainText("Mate in 2");
  await expectTally(page, "1 of 1", "1 of 1");
  await openNextPuzzle(page);
  await expect(page.locator(".arrow, .samples, .bars, .model-verdict")).toHaveCount(0);
  expect(urls.filter((url) => url.includes("files_bg"))).toEqual([]);
});

test("the model's tally is the command line's whole-line result", async ({ page, site }) => {
  const directory = test.info().outputPath("run");
  const options = ["--puzzles", "lichess", "--limit", 8, "--precision", "int8", "--device", "cpu", "--out", directory];
  expect((await runCli(["eval", "--model", "control-hrm-2", ...options])).exitCode).toBe(0);
  const records = readJsonLines(`${directory}/traces.jsonl`);
  expect(new Set(records.map((record) => record.whole_line)).size).toBe(2);
  await page.goto(`${site}#/puzzle/lichess`);
  for (const record of records) {
    await expect(getHeading(page)).toHaveText(`Puzzle ${record.puzzle_id}`);
    await getButton(page, "Solution").click();
    await expect(getVerdict(page)).toContainText(record.whole_line ? "solved it." : "missed it.");
    await openNextPuzzle(page);
  }
  await expectTally(page, "0 of 8", `${records.filter((record) => record.whole_line).length} of 8`);
});

test("a reload, a hint and a shown answer give no point, and each model has a tally that resets", async ({
  page,
  site,
}) => {
  await page.goto(site);
  await submitText(page, "Type a move", "Qxd7");
  await page.reload();
  await solveStarterPuzzle(page);
  await expect(page.getByText("only your first try counts")).toBeVisible();
  await expectTally(page, "0 of 1", "1 of 1");
  await selectOption(page, "Model", "board-hrm");
  await expectTally(page, "0 of 1", /of 1$/);

  await getButton(page, "Reset").click();
  await expectTally(page, "0 of 0", "0 of 0");
  await selectOption(page, "Model", "control-hrm-2");
  await expectTally(page, "0 of 1", "1 of 1");
  for (const prepare of [() => getButton(page, "Hint").click(), () => getField(page, AT_ONCE).check()]) {
    await getButton(page, "Reset").click();
    await page.reload();
    await prepare();
    await getField(page, AT_ONCE).uncheck();
    await solveStarterPuzzle(page);
    await expect(getVerdict(page)).toContainText("The model solved it.");
    await expectTally(page, /^0 of/, /of/);
  }
  await expectTally(page, "0 of 0", "0 of 0");
  await page.goto(site);
  await expect(page.getByText("Find the best move")).toBeVisible();
  await expect(getHeading(page)).not.toHaveText("Puzzle 05Gv1");
});

test("showing the answer at once is remembered, and no answer outlives its model", async ({ page, site }) => {
  await page.goto(site);
  await getField(page, AT_ONCE).check();
  await page.reload();
  await expect(getSamples(page)).toHaveCount(16);
  const download = Promise.withResolvers();
  await page.route("**/board-hrm/**", (route) => download.promise.then(() => route.continue()));
  await selectOption(page, "Model", "board-hrm");
  await expect(page.locator(".arrow, .samples, .bars, .model-verdict")).toHaveCount(0);
  download.resolve();
  await expect(getSamples(page)).toHaveCount(16);
  await expectTally(page, "0 of 0", "0 of 0");
});

test("a model that reads whole games gets puzzles that have them", async ({ page, site }) => {
  await page.goto(`${site}#/?model=three-token`);
  await expect(page.getByText("1 of 1500")).toBeVisible();
  await selectOption(page, "Puzzle set", "lichess");
  await page.getByRole("link", { name: "Open puzzles that have their games" }).click();
  await getButton(page, "Solution").click();
  await expect(getSamples(page)).toHaveCount(16);
  await page.goto(`${site}#/?model=0123`);
  await expect(page.getByRole("alert")).toContainText("not in this browser");
});

for (const [width, height, colorScheme] of [
  [360, 560, "light"],
  [640, 360, "dark"],
  [1440, 900, "light"],
]) {
  test(`at ${width}×${height} the board, the prompt and both verdicts are on the screen`, async ({ page, site }) => {
    await page.setViewportSize({ width, height });
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    await page.goto(site);
    const expectInViewport = async (...selectors) => {
      for (const selector of selectors) await expect(page.locator(selector)).toBeInViewport({ ratio: 1 });
    };
    await expectInViewport(".introduction", ".board", ".remark", ".actions");
    await getButton(page, "Solution").click();
    await expectInViewport(".model-verdict", ".board", ".remark", ".actions");
    await expect(getSamples(page)).toHaveCount(16);
    for (const summary of await page.locator("summary").all()) await summary.click();
    await expect(page.getByText("6605 puzzles")).toBeVisible();
    const { violations } = await new AxeBuilder({ page }).analyze();
    expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)).toEqual([]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(width);
  });
}
