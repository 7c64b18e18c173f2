import { readFileSync } from "node:fs";
import { expect, exportFile, getButton, getField, selectOption } from "../support/fixtures.js";
import { answerDialogs, createRandom, submitText, test } from "../support/tabs.js";

const getMoves = (page) => page.getByRole("group", { name: "Moves" });
const getPlies = (page) => getMoves(page).getByRole("button");
const getHeading = (page) => page.getByRole("heading", { level: 1 });
const getFeedback = (page) => page.locator(".remark");
const readPgn = async (page) => readFileSync(await exportFile(page, "PGN"), "utf8").replaceAll("\n", " ");
const createFile = (name, text) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) });

async function playMove(page, move, expectedPlyCount) {
  await submitText(page, "Type a move", move);
  await expect(getPlies(page)).toHaveCount(expectedPlyCount);
}

async function pasteGame(page, text) {
  if (!(await getField(page, "PGN or FEN").isVisible())) await page.getByText(/a game or a position$/).click();
  await getField(page, "PGN or FEN").fill(text);
  await getButton(page, "Open it").click();
}

test("two tabs play one game, across reloads at seeded random moments", async ({ page, site, openTab }) => {
  const random = createRandom(15);
  await page.goto(`${site}#/play`);
  await getField(page, "Level 2").check();
  const tabs = [page, await openTab(page.url())];
  let history = "";
  for (const [index, move] of ["a3", "h3", "Ra2", "Rh2"].entries()) {
    await submitText(tabs[index % 2], "Type a move", move);
    await page.waitForTimeout(random() * 100);
    await tabs[Math.floor(random() * 2)].reload();
    for (const tab of tabs) await expect(getPlies(tab)).toHaveCount(2 * index + 2);
    await expect
      .poll(async () => new Set(await Promise.all(tabs.map((tab) => getMoves(tab).textContent()))).size)
      .toBe(1);
    await expect(getMoves(page)).toContainText(`${history}${index + 1}.${move}`);
    history = await getMoves(page).textContent();
  }
});

test("a shared game's link shows that game after one plays on", async ({ page, site, openTab }) => {
  await page.goto(`${site}#/play`);
  await playMove(page, "e4", 2);
  const link = await getField(page, "Link").inputValue();
  await page.goto(link);
  await playMove(page, "a3", 4);
  await page.reload();
  await expect(getPlies(page)).toHaveCount(4);
  await expect(getPlies(await openTab(link))).toHaveCount(2);
  await page.goBack();
  await expect(getPlies(page)).toHaveCount(2);
  await playMove(page, "h3", 4);
  await page.goto(link);
  await expect(getPlies(page)).toHaveCount(2);
  await page.goto(`${site}#/play`);
  await expect(getPlies(page)).toHaveCount(2);
});

test("the PGN has the seven required tags, and names each model that moved", async ({ page, site }) => {
  await page.clock.setFixedTime("2027-03-04T12:00:00");
  await page.goto(`${site}#/play`);
  await playMove(page, "a3", 2);
  await selectOption(page, "Model", "board-hrm");
  expect(await readPgn(page)).toContain(
    `[Site "${site}"] [Date "2027.03.04"] [Round "-"] [White "Visitor"] [Black "control-hrm-2"] [Result "*"]`,
  );
  await playMove(page, "h3", 4);
  await selectOption(page, "Model", "control-hrm");
  await page.reload();
  expect(await readPgn(page)).toMatch(/\[Black "control-hrm-2:board-hrm"\].*2\. h3 \S+ \{board-hrm plays from here/);
  await getButton(page, "Take back").click();
  expect(await readPgn(page)).toContain('[Black "control-hrm-2"]');
  await playMove(page, "b3", 4);
  expect(await readPgn(page)).toContain('[Black "control-hrm-2:control-hrm"]');
});

test("Resign asks, Take back undoes only that, and a link never says who you are", async ({ page, site }) => {
  await page.goto(`${site}#/play`);
  await playMove(page, "e4", 2);
  const questions = answerDialogs(page, false);
  await getButton(page, "Resign").click();
  expect(questions).toEqual(["Resign this game?"]);
  await expect(getFeedback(page)).toHaveText("Your move.");
  answerDialogs(page, true);
  await getButton(page, "Resign").click();
  await expect(getFeedback(page)).toHaveText("The model won by resignation.");
  await getButton(page, "Take back").click();
  await expect(getFeedback(page)).toHaveText("Your move.");
  await expect(getPlies(page)).toHaveCount(2);
  await pasteGame(page, "6k1/5ppp/8/8/8/8/8/4R1K1 w - - 0 1");
  await playMove(page, "re8", 1);
  await expect(getFeedback(page)).toHaveText("You won by checkmate.");
  await page.goto(await getField(page, "Link").inputValue());
  await expect(getFeedback(page)).toHaveText("White beat the model by checkmate.");
});

test("input that cannot take effect says why", async ({ page, site }) => {
  await page.goto(`${site}#/play`);
  await selectOption(page, "You play", "Black");
  await expect(getPlies(page)).toHaveCount(1);
  await playMove(page, "nf6", 3);
  await selectOption(page, "You play", "White");
  await expect(page.getByText("You change sides when you start a new game.")).toBeVisible();
  await getButton(page, "Previous move").click();
  await getButton(page, "Return to play your move").click();
  await expect(getButton(page, "Next move")).toBeDisabled();
  for (const [text, expectedError] of [
    ["12345", "no move and no FEN"],
    ['[Event "a"]\n1. e4 *\n\n[Event "b"]\n1. d4 *', "holds 2 games"],
  ]) {
    await pasteGame(page, text);
    await expect(page.getByRole("alert")).toContainText(expectedError);
  }
  await page.goto(`${site}#/evaluate`);
  await page.getByText(/^Sampling: /).click();
  await getField(page, "Temperature").fill("0,7");
  await page.getByText(/^Sampling: /).click();
  await getButton(page, "Run").click();
  await expect(page.getByRole("alert")).toContainText("Temperature: This is not a number");
});

test("a Go move is always the solver's: after a wrong move, the solution and a solved line", async ({ page, site }) => {
  await page.goto(`${site}#/go`);
  await page.getByText("Open your own problems").click();
  const sgf = "(;SZ[9]AB[ee](;B[aa];W[ba];B[ca]C[RIGHT])(;B[ac];W[aa]))";
  await getField(page, "Add problems: files").setInputFiles(createFile("own.sgf", sgf));
  await expect(getHeading(page)).toHaveText("Problem own");
  for (const [action, expectedFeedback] of [
    ["D5", "D5 is not it"],
    ["A7", "A7 is not it"],
    ["A9", "A9 is right"],
    ["D5", "D5 is not it"],
    ["C9", "Solved!"],
    ["D5", "This line is solved"],
    ["Solution", "The solution"],
    ["C9", "Solved!"],
    ["Solution", "The solution"],
    ["A9", "A9 is right"],
  ]) {
    await page.getByRole("button", { name: new RegExp(`^${action}(,|$)`) }).click();
    await expect(getFeedback(page)).toContainText(expectedFeedback);
    await expect(getButton(page, "D5, white")).toHaveCount(0);
  }
});

test("a Go problem shows its author's text and marks, for the position on the board", async ({ page, site }) => {
  await page.goto(`${site}#/go`);
  await page.getByText("Open your own problems").click();
  const sgf = "(;SZ[9]AW[bb]TR[bb]C[Take the marked stone](;B[ab]C[RIGHT])(;B[ba];W[ab]LB[cb:A]C[A comes too late]))";
  await getField(page, "Add problems: files").setInputFiles(createFile("own.sgf", sgf));
  await expect(page.getByText("Take the marked stone")).toBeVisible();
  await expect(getButton(page, "B8, white, marked △")).toBeVisible();
  await getButton(page, "B9").click();
  await expect(page.getByText("A comes too late")).toBeVisible();
  await expect(getButton(page, "C8, marked A")).toBeVisible();
  await expect(page.getByText("Take the marked stone")).toHaveCount(0);
});

test("cleared Go labels stay cleared", async ({ page, site }) => {
  await page.goto(`${site}#/go`);
  await page.getByText("Edit this problem's labels").click();
  await selectOption(page, "Objective", "none");
  for (const label of ["Rating", "Subset"]) await getField(page, label).fill("");
  await getButton(page, "Save as a new set").click();
  await expect(getFeedback(page)).toHaveText(/ to play\.$/);
  await page.reload();
  for (const label of ["Rating", "Subset"]) await expect(getField(page, label)).toHaveValue("");
  await getButton(page, "Next problem").click();
  await expect(page.getByText("2 of 100")).toBeVisible();
  await expect(getFeedback(page)).toHaveText(/ to (live|kill)\.$/);
  await expect(getField(page, "Subset")).not.toHaveValue("");
});

test("an unusable SGF is not kept, and a link to an imported problem asks for its file", async ({
  page,
  site,
  browser,
}) => {
  const file = createFile("own.sgf", "(;SZ[9]AB[ee];B[aa]C[RIGHT])");
  await page.goto(`${site}#/go`);
  await page.getByText("Open your own problems").click();
  await getField(page, "Add problems: files").setInputFiles(createFile("bad.sgf", "(;SZ[9]AB[ee];B[aa])"));
  await expect(page.getByRole("alert")).toContainText("no marked solution");
  await expect(getField(page, "Problem set").getByRole("option")).toHaveText(["tsumego"]);
  await getField(page, "Add problems: files").setInputFiles(file);
  await expect(getHeading(page)).toHaveText("Problem own");
  const reader = await browser.newPage();
  await reader.goto(page.url());
  await getField(reader, "Add problems: files").setInputFiles(file);
  await expect(getHeading(reader)).toHaveText("Problem own");
  await reader.close();
});

test("on a phone or a laptop, the board and the verdict on a move fit the screen", async ({ page, site }) => {
  for (const viewport of [
    { width: 360, height: 560 },
    { width: 640, height: 360 },
    { width: 1440, height: 900 },
  ]) {
    await page.setViewportSize(viewport);
    for (const route of ["#/", "#/go", "#/play"]) {
      await page.goto(site + route);
      await expect(page.locator(".board, .goban")).toBeInViewport({ ratio: 1 });
      await expect(getFeedback(page)).toBeInViewport({ ratio: 1 });
    }
  }
});
