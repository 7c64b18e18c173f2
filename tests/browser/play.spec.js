import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, exportFile, getButton, getField, runCli, waitUntilFinished } from "../support/fixtures.js";
import { answerDialogs, submitText, test } from "../support/tabs.js";

const getPlies = (page) => page.getByRole("group", { name: "Moves" }).getByRole("button");
const getPastGames = (page) => page.getByRole("region", { name: "Past games" }).getByRole("listitem");

test("a game is played by touch, taken back, reloaded, shared and resigned", async ({ browser, site }) => {
  const page = await (await browser.newContext({ hasTouch: true, viewport: { width: 360, height: 740 } })).newPage();
  const moves = page.getByRole("group", { name: "Moves" }).getByRole("button");
  await page.goto(`${site}#/play`);
  for (const [from, to, plies] of [
    ["e2", "e4", 2],
    ["g1", "f3", 4],
  ]) {
    for (const name of [from, to])
      await page
        .getByRole("button", { name: new RegExp(`^${name}`) })
        .first()
        .tap();
    await expect(moves).toHaveCount(plies);
  }
  await getButton(page, "Take back").click();
  await expect(moves).toHaveCount(2);
  await page.reload();
  await expect(moves).toHaveCount(2);
  await page.goto(await getField(page, "Link").inputValue());
  page.once("dialog", (dialog) => dialog.accept());
  await getButton(page, "Resign").click();
  expect(readFileSync(await exportFile(page, "PGN"), "utf8")).toMatch(/1\. e4 .* 0-1/);
  await page.goto(`${site}#/play`);
  await expect(page.getByText("Your move.")).toBeVisible();
  await page.close();
});

test("the mate helper's move is marked", async ({ page, site }) => {
  await page.goto(`${site}#/play`);
  await getField(page, "Level 4").check();
  await page.getByText("Start from a game or a position").click();
  await page.getByLabel("PGN or FEN").fill("1. f3 e5 2. g4");
  await getButton(page, "Open it").click();
  await expect(page.getByText("The model won by checkmate.")).toBeVisible();
  await expect(page.getByText("Help: played by the mate helper.")).toBeVisible();
});

test("a repetition in a won position is replaced only with the option, and the PGN says so", async ({ page, site }) => {
  await page.goto(`${site}#/play`);
  const startGame = async (moves, expectedPlyCount) => {
    await page.getByText("Start from a game or a position").click();
    await getField(page, "PGN or FEN").fill(`[FEN "r5k1/8/p1p1p1p1/PpPpPpPp/1P1P1P1P/8/8/6K1 b - - 0 1"] ${moves}`);
    await getButton(page, "Open it").click();
    await expect(getPlies(page)).toHaveCount(expectedPlyCount);
    return getPlies(page).last().textContent();
  };
  // The model's first choice, played and then undone, so that playing it again repeats a position.
  const choice = await startGame("", 1);
  const cycle = `${choice} Kh1 ${choice[0] === "K" ? "Kg8" : "Ra8"} Kg1`;
  expect(await startGame(cycle, 5)).toBe(choice);
  await getField(page, "Avoid repetition when it is ahead").check();
  await getButton(page, "New game").click();
  expect(await startGame(cycle, 5)).not.toBe(choice);
  const pgn = readFileSync(await exportFile(page, "PGN"), "utf8");
  expect(pgn).toContain("{level 3: its best legal move, avoiding repetition; played instead of a repetition");
});

test("past games are listed in every tab, reopened, resumed, saved and deleted", async ({ page, site, openTab }) => {
  await page.goto(`${site}#/play`);
  const otherTab = await openTab(page.url());
  await submitText(page, "Type a move", "e4");
  await expect(getPlies(page)).toHaveCount(2);
  await getButton(page, "Resign").click();
  await expect(getPastGames(page)).toHaveText([/^Lost against control-hrm-2, level 3/]);
  await page.goto(`${site}#/play/board-hrm`);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Play against board-hrm");
  await submitText(page, "Type a move", "d4");
  await expect(getPlies(page)).toHaveCount(2);
  await getButton(page, "New game").click();
  await page.reload();
  for (const tab of [page, otherTab]) await expect(getPastGames(tab)).toHaveText([/^Unfinished/, /^Lost/]);
  expect(readFileSync(await exportFile(page, "Save all as PGN"), "utf8")).toMatch(/1\. e4 .*0-1.*1\. d4 /s);
  await page.getByRole("link", { name: /^Lost/ }).click();
  await expect(page.getByText("The model won by resignation.")).toBeVisible();
  await getButton(page, "Resume").click();
  await expect(getPlies(page).first()).toHaveText("d4");
  await getButton(page, "Delete this game").click();
  await expect(getPastGames(otherTab)).toHaveCount(0);
});

test("a damaged list of past games is kept, and New game asks before it loses a game", async ({ page, site }) => {
  await page.goto(`${site}#/play`);
  await page.evaluate(() => localStorage.setItem("plyglass.past-games", "{"));
  await submitText(page, "Type a move", "e4");
  await expect(getPlies(page)).toHaveCount(2);
  const questions = answerDialogs(page, false);
  await getButton(page, "New game").click();
  expect(questions).toEqual([expect.stringContaining("could not be added to your past games")]);
  await expect(getPlies(page)).toHaveCount(2);
  expect(await page.evaluate(() => localStorage.getItem("plyglass.past-games"))).toBe("{");
});

for (const fileName of ["python_stdlib.zip", "sunfish.whl"]) {
  test(`a match shows an error and no live game if ${fileName} cannot be downloaded`, async ({ site, context }) => {
    await context.route(`**/${fileName}`, (route) => route.fulfill({ status: 502 }));
    // The worker's error also reaches the page, which the usual fixture would count as a failure.
    const page = await context.newPage();
    await page.goto(`${site}#/match`);
    await getField(page, "Games").fill("2");
    await getButton(page, "Start the match").click();
    await expect(page.getByText("0 of 2 games, stopped")).toBeVisible({ timeout: 120_000 });
    await expect(page.getByText("none is being played")).toBeVisible();
  });
}

test("Sunfish plays the same moves in the browser as on the command line, across a reload", async ({ page, site }) => {
  test.slow();
  const outputDirectory = test.info().outputPath("match");
  const native = await runCli(["match", "--games", 4, "--out", outputDirectory]);
  await page.goto(`${site}#/match`);
  await getField(page, "Games").fill("4");
  await getButton(page, "Start the match").click();
  await expect(page.getByText(/^[1-3] of 4 games/)).toBeVisible({ timeout: 240_000 });
  await page.reload();
  await waitUntilFinished(page, 400_000);
  const readWithoutDevice = (path) => readFileSync(path, "utf8").replaceAll(/ in f32 on [^"]+/g, "");
  expect(readWithoutDevice(await exportFile(page, "PGN"))).toBe(readWithoutDevice(join(outputDirectory, "games.pgn")));
  await page.goto(`${site}#${native.stdout.split("#")[1]}`);
  await getButton(page, "Replay the match").click();
  await expect(page.getByText("Identical: all 4 games")).toBeVisible({ timeout: 240_000 });
});
