import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, getButton, getField, ROOT, readJsonLines, selectOption, test } from "../support/fixtures.js";
import { submitText } from "../support/tabs.js";

const getHeading = (page) => page.getByRole("heading", { level: 1 });
const getSquare = (page, name) => page.getByRole("button", { name: new RegExp(`^${name}(,|$)`) });

async function getSquareCenter(page, name) {
  const { x, y, width, height } = await getSquare(page, name).boundingBox();
  return [x + width / 2, y + height / 2];
}

async function openCustomPuzzle(page, site, row) {
  await page.goto(site);
  await page.getByText("Open your own puzzles").click();
  await getField(page, "Add puzzles: files").setInputFiles({
    name: "a.csv",
    mimeType: "text/csv",
    buffer: Buffer.from(`PuzzleId,FEN,Moves\nown,${row}`),
  });
  await expect(page.getByRole("heading", { name: "Puzzle own" })).toBeVisible();
}

test("a dragged move is judged, and another mate solves", async ({ page, site }) => {
  await openCustomPuzzle(page, site, "6k1/p4ppp/8/8/8/8/8/1R2R1K1 b - - 0 1,a7a6 e1e8");
  await submitText(page, "Type a move", "Rb2");
  await expect(page.getByText("Rb2 is not it")).toBeVisible();
  await getButton(page, "Hint").click();
  await expect(page.getByText("Move the piece on e1")).toBeVisible();
  await page.mouse.move(...(await getSquareCenter(page, "b1")));
  await page.mouse.down();
  await page.mouse.move(...(await getSquareCenter(page, "b8")), { steps: 3 });
  await page.mouse.up();
  await expect(page.getByText("Rb8# is right. Solved!")).toBeVisible();
});

test("the keyboard alone underpromotes", async ({ page, site }) => {
  await openCustomPuzzle(page, site, "6nb/5Ppk/7p/7P/8/8/8/K7 w - - 0 1,f7f8n");
  await getSquare(page, "f7").focus();
  for (const key of ["Enter", "ArrowUp", "Enter"]) await page.keyboard.press(key);
  await expect(getButton(page, "white queen")).toBeFocused();
  for (const key of ["Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await expect(page.getByText("f8=N# is right. Solved!")).toBeVisible();
});

test("the folded tokens show a causal model's tree beside an HRM's slots", async ({ page, site }) => {
  await page.goto(`${site}#/?model=lan-causal`);
  await getButton(page, "Solution").click();
  await getButton(page, "First move").click();
  await page.getByText("Settings", { exact: true }).click();
  await getField(page, "Compare two").check();
  await selectOption(page, "Second model", "lan-hrm");
  for (const name of ["Model", "Second model"]) {
    await page.getByRole("region", { name, exact: true }).getByText("Tokens", { exact: true }).click();
  }
  await expect(page.locator(".tree")).toContainText("P e2 e4");
  await page.getByRole("button", { name: /^Slot 2/ }).click();
  await expect(page.locator(".shade").first()).toBeVisible();
});

test("after one visit it works offline", async ({ browser, site }) => {
  const context = await browser.newContext({ serviceWorkers: "allow" });
  const page = await context.newPage();
  await page.goto(site);
  await page.waitForFunction(() => navigator.serviceWorker.controller);
  await context.setOffline(true);
  await page.reload();
  await getButton(page, "Next puzzle").click();
  await expect(page.getByText(/^\d+ of 6605$/)).toBeVisible();
  await getButton(page, "Solution").click();
  await expect(getField(page, "Samples").getByRole("listitem")).toHaveCount(16);
  await context.close();
});

test("a file of plain games opens on the board, and says that it holds no puzzles", async ({ page, site }) => {
  await page.goto(site);
  await page.getByText("Open your own puzzles").click();
  await getField(page, "Add puzzles: files").setInputFiles({
    name: "a.pgn",
    mimeType: "text/plain",
    buffer: Buffer.from('[Event "a"]\n\n1. d4 f5 *'),
  });
  await expect(page.getByText("a game and not a puzzle")).toBeVisible();
  await expect(page.getByRole("group", { name: "Moves" })).toHaveText("1.d4f5");
});

test("the Puzzles tab returns to the last puzzle", async ({ page, site }) => {
  await page.goto(`${site}#/puzzle/mined`);
  await expect(page.getByText("1 of 1500")).toBeVisible();
  await getButton(page, "Next puzzle").click();
  await expect(page.getByText("2 of 1500")).toBeVisible();
  for (const name of ["Play", "Puzzles"]) await page.getByRole("link", { name, exact: true }).click();
  await expect(page.getByText("2 of 1500")).toBeVisible();
});

test("a link to one's own puzzle holds its solution", async ({ page, site, browser }) => {
  await openCustomPuzzle(page, site, "6k1/p4ppp/8/8/8/8/8/1R2R1K1 b - - 0 1,a7a6 e1e8");
  await page.getByText("Share this puzzle").click();
  const reader = await browser.newPage();
  await reader.goto(await getField(page, "Link").inputValue());
  await expect(getHeading(reader)).toHaveText("Puzzle own");
  await submitText(reader, "Type a move", "Rb2");
  await expect(reader.locator(".remark")).toContainText("Rb2 is not it");
  await getButton(reader, "Solution").click();
  await expect(reader.locator(".remark")).toContainText("Re8#");
  await reader.close();
});

test("a rating range and themes filter the set, and live in the address", async ({ page, site }) => {
  const rows = readFileSync(join(ROOT, "assets/puzzles/lichess.csv"), "utf8").trim().split("\n").slice(1);
  const listIds = (...themes) =>
    rows
      .map((row) => row.split(","))
      .filter((row) => row[3] >= 1200 && row[3] <= 1600 && row[7].split(" ").some((theme) => themes.includes(theme)))
      .map(([id]) => id);
  await page.goto(site);
  await page.getByText("Filter by rating and theme").click();
  await selectOption(page, "Lowest rating", "1200");
  await selectOption(page, "Highest rating", "1600");
  await page.getByRole("checkbox", { name: `Fork ${listIds("fork").length}`, exact: true }).check();
  await page.getByRole("checkbox", { name: `Mate in 2 ${listIds("mateIn2").length}`, exact: true }).check();
  const ids = listIds("fork", "mateIn2");
  await getButton(page, "Next puzzle").click();
  await expect(getHeading(page)).toHaveText(`Puzzle ${ids[1]}`);
  expect(page.url()).toBe(`${site}#/puzzle/lichess/${ids[1]}?rating=1200-1600&theme=fork&theme=mateIn2`);
  await page.reload();
  await expect(page.getByText(`2 of ${ids.length}`)).toBeVisible();
  await expect(page.getByRole("checkbox", { name: /^Fork/ })).toBeChecked();
  await getField(page, "Lowest rating").scrollIntoViewIfNeeded();
  await selectOption(page, "Lowest rating", "1700");
  await expect(page.getByText("The lowest rating is above the highest.")).toBeInViewport();
  await getButton(page, "Clear the filters").click();
  await expect(page.getByText(`${rows.length} puzzles`)).toBeVisible();
  expect(page.url()).toBe(`${site}#/puzzle/lichess/${ids[1]}`);
});

test("the address names the puzzle on the board, and keeps the search text", async ({ page, site }) => {
  await page.goto(`${site}#/puzzle/mined`);
  await expect(page.getByText("1 of 1500")).toBeVisible();
  await getButton(page, "Next puzzle").click();
  await expect(page.getByText("2 of 1500")).toBeVisible();
  const link = await getField(page, "Link").inputValue();
  const linkedTitle = await getHeading(page).textContent();
  await page.getByText("Filter by rating and theme").click();
  await getField(page, "Theme or id").pressSequentially("promotion");
  await expect(getHeading(page)).not.toHaveText(linkedTitle);
  const filteredTitle = await getHeading(page).textContent();
  expect(page.url()).toBe(`${site}#/puzzle/mined/${filteredTitle.split(" ")[1]}?search=promotion`);
  await page.reload();
  await expect(getHeading(page)).toHaveText(filteredTitle);
  await expect(getField(page, "Theme or id")).toHaveValue("promotion");
  await page.goto(link);
  await expect(getHeading(page)).toHaveText(linkedTitle);
  await expect(getField(page, "Theme or id")).toHaveValue("");
});

test("links of earlier releases show their puzzles", async ({ page, site }) => {
  const mined = readJsonLines(join(ROOT, "assets/puzzles/mined.jsonl"));
  for (const [fragment, expectedId] of [
    ["#/puzzle/lichess", "00008"],
    ["#/?search=fork", mined.find(({ themes }) => themes.includes("fork")).puzzle_id],
    ["#/puzzle/mined?rating=B2&first=solver", mined.find(({ bracket }) => bracket === "B2").puzzle_id],
    [`#/puzzle/mined/${mined[0].puzzle_id}?rating=B2`, mined[0].puzzle_id],
  ]) {
    await page.goto(site + fragment);
    await expect(getHeading(page)).toHaveText(`Puzzle ${expectedId}`);
  }
  await expect(getField(page, "Lowest rating").locator(":checked")).toHaveText("1200");
  await expect(getField(page, "Highest rating").locator(":checked")).toHaveText("1599");
});
