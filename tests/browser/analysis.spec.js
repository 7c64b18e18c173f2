import { readFileSync } from "node:fs";
import { expect, exportFile, getButton, getField, openPage, selectOption } from "../support/fixtures.js";
import { submitText, test } from "../support/tabs.js";

const getMoves = (page) => page.getByRole("group", { name: "Moves" });
const getMove = (page, name) => getMoves(page).getByRole("button", { name, exact: true });
const getCurrentMove = (page) => getMoves(page).locator("[aria-current]");
const getChart = (page) => page.getByRole("figure");
const readMovetext = async (page) =>
  readFileSync(await exportFile(page, "PGN"), "utf8")
    .split("\n\n")[1]
    .trim();

async function pasteGame(page, site, text) {
  await page.goto(`${site}#/analysis`);
  await getField(page, "PGN or FEN").fill(text);
  await getButton(page, "Open it").click();
}

async function pressBar(page, ply) {
  const plot = getChart(page).getByRole("img");
  const columnCount = (await plot.getAttribute("viewBox")).split(" ")[2];
  const { width, height } = await plot.boundingBox();
  await plot.click({ position: { x: ((ply + 0.5) / columnCount) * width, y: height / 2 } });
}

test("pasted and played variations are kept across a reload, promoted and deleted", async ({ page, site }) => {
  await pasteGame(page, site, "1. e4 e5 (1... c5 2. Nf3 (2. c3) d6) 2. Nf3 {a note} Nc6 3. Bb5");
  await expect(getMoves(page)).toHaveText("1.e4e51...c52.Nf3(2.c3)2...d62.Nf3Nc63.Bb5");
  await getMove(page, "Nf3").click();
  for (const move of ["d6", "d4"]) await submitText(page, "Type a move", move);
  await page.reload();
  await expect(getCurrentMove(page)).toHaveText("3.d4");
  expect(await getField(page, "Link").inputValue()).toBe(page.url());
  await getButton(page, "Make main line").click();
  await getMove(page, "1...c5").click();
  await getButton(page, "Delete move").click();
  expect(await readMovetext(page)).toBe("1. e4 e5 2. Nf3 d6 (2... Nc6 3. Bb5) 3. d4 *");
});

test("moves from the starting position survive a reload, and Back undoes a paste", async ({ page, site }) => {
  await page.goto(site);
  await openPage(page, "Puzzles", "Analysis");
  for (const move of ["d4", "d5"]) await submitText(page, "Type a move", move);
  await page.reload();
  await page.getByText("Paste a game or a position").click();
  await getField(page, "PGN or FEN").fill("1. e4 e5 (1... Ke7) 2. f4");
  await getButton(page, "Open it").click();
  await expect(page.getByRole("alert")).toHaveText("One variation was cut short, because Ke7 is illegal.");
  await page.goBack();
  await expect(getMoves(page)).toHaveText("1.d4d5");
});

test("the chart follows the model, and the played or picked move is the target", async ({ page, site }) => {
  await pasteGame(page, site, "1. e4 e5 2. Nf3 Nc6");
  const target = page.locator(".bars .target");
  const captions = [];
  for (const model of ["control-hrm-2", "board-hrm"]) {
    await selectOption(page, "Model", model);
    await expect(getChart(page)).toContainText(model);
    await expect(getChart(page)).toHaveAttribute("aria-busy", "false");
    await pressBar(page, 2);
    await expect(getCurrentMove(page)).toHaveText("e5");
    await expect(target).toContainText("Nf3");
    const percentage = (await target.textContent()).match(/Nf3\D*([\d.]+%)/)[1];
    await expect(getChart(page)).toContainText(`2. Nf3: ${percentage}`);
    captions.push(percentage);
  }
  expect(captions[0]).not.toBe(captions[1]);
  const otherMove = page.locator(".bars li:not(.target) button").first();
  const otherName = await otherMove.textContent();
  await otherMove.click();
  await expect(target).toContainText(otherName);
  await getButton(page, "Next move").click();
  await expect(target).toContainText("Nc6");
  await page.reload();
  await expect(getChart(page)).toContainText("board-hrm");
});
