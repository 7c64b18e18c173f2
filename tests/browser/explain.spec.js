import { globSync, readFileSync, writeFileSync } from "node:fs";
import { deflateSync } from "node:zlib";
import { AxeBuilder } from "@axe-core/playwright";
import {
  expect,
  exportFile,
  getButton,
  getField,
  openExplanation,
  runCli,
  selectOption,
  test,
} from "../support/fixtures.js";

const BACK_RANK = "6k1/5ppp/8/8/8/8/5PPP/4R1K1 w - - 0 1";
const OPENING = "e2e4 e7e5 g1f3 b8c6 f1c4 g8f6";

function createAddress(site, name, game, target = null) {
  const link = { model: { name, sha256: "", bundled: true }, game, target };
  return `${site}#/explain/1.${deflateSync(JSON.stringify(link)).toString("base64url")}`;
}

async function openView(page, name) {
  await page.getByRole("group", { name: "Views" }).getByRole("button", { name }).click();
  await expect(page.locator(".busy")).toHaveCount(0);
  expect((await new AxeBuilder({ page }).analyze()).violations.map(({ id }) => id)).toEqual([]);
}

/** The probability of `uci` that `plyglass eval` gives in f32, as the page formats it. */
async function formatProbability(fen, uci) {
  const { stdout } = await runCli(["eval", "--fen", fen, "--precision", "f32", "--json"]);
  const { probability } = JSON.parse(stdout).moves.find((move) => move.uci === uci);
  return `${(probability * 100).toFixed(1)}%`;
}

test("a board model's move is explained by layers, attention, pieces, heads and Stockfish", async ({ page, site }) => {
  await page.goto(createAddress(site, "control-hrm-2", { start: BACK_RANK, moves: "" }, "e1e8"));
  await expect(page.locator(".explain-answer")).toContainText(`Re8# (${await formatProbability(BACK_RANK, "e1e8")})`);
  await getField(page, "Layer").fill("0");
  await expect(page.locator(".step-slider")).toContainText("Segment 1, cycle 1, L step 1");

  await openView(page, "Attention");
  await page.getByRole("button", { name: /^g8, black king/ }).click();
  await expect(page.getByRole("heading", { name: "Where g8 looks" })).toBeVisible();

  await openView(page, "Pieces");
  const withoutPawn = await formatProbability(BACK_RANK.replace("5ppp", "5pp1"), "e1e8");
  await expect(page.locator(".facts > div", { hasText: "black pawn on h7" })).toContainText(withoutPawn);
  await getButton(page, "Edit the board").click();
  await page.getByRole("button", { name: /^h7, black pawn/ }).click();
  await expect(page.locator(".facts > div", { hasText: "Re8+" })).toContainText(withoutPawn);
  await page.getByRole("button", { name: /^g8, black king/ }).click();
  await expect(page.getByText("The model cannot move here")).toBeVisible();

  await openView(page, "Heads");
  await page.locator(".heads td button").first().click();
  await expect(page.getByText(/^L layer 1, without head 1: it prefers/)).toBeVisible();

  await openView(page, "Stockfish");
  await expect(page.locator(".facts")).toContainText("Checkmate");
  await selectOption(page, "Move", "Re7");
  await expect(page.locator(".facts")).toContainText("Win probability lost");
  await page.reload();
  await expect(page.getByRole("heading", { name: "How Stockfish answers it" })).toBeVisible();
});

test("a history model shows its believed board, and saves the CLI's states", async ({ page, site }) => {
  await page.goto(createAddress(site, "lan-causal", { moves: OPENING }));
  await openView(page, "Attention");
  await page.getByRole("group", { name: "Attention on each move" }).getByRole("button", { name: "Bc4" }).click();
  await expect(page.getByRole("heading", { name: "Where Bc4 looks" })).toBeVisible();
  const expectedPath = test.info().outputPath("expected.safetensors");
  await runCli(["capture", "--model", "lan-causal", "--moves", OPENING, "--out", expectedPath]);
  const [actual, expected] = [await exportFile(page, "Save states and attention"), expectedPath].map((path) =>
    readFileSync(path),
  );
  expect(actual.length).toBe(expected.length);
  expect(actual.readFloatLE(actual.length - 4)).toBeCloseTo(expected.readFloatLE(expected.length - 4), 2);

  await openView(page, "Its board");
  await expect(page.locator(".facts > div", { hasText: "Squares right here" })).toContainText(/6\d of 64/);
  await getField(page, "Games or a probe: files").setInputFiles("assets/probes/three-token.safetensors");
  await expect(page.getByRole("alert")).toContainText("fitted on other weights");
});

test("a probe is fitted in the page with the CLI's accuracy", async ({ page, site }) => {
  const gamesPath = test.info().outputPath("games.pgn");
  const games = readFileSync("assets/puzzles/masters.pgn", "utf8").split(/(?=\[Result)/);
  writeFileSync(gamesPath, games.slice(0, 25).join(""));
  await page.goto(createAddress(site, "three-token/step_1600", { moves: OPENING }));
  await openView(page, "Its board");
  await getField(page, "Games or a probe: files").setInputFiles(gamesPath);
  const { stdout } = await runCli(["probe", "--model", "three-token/step_1600", "--games", gamesPath, "--json"]);
  const expected = Math.max(...JSON.parse(stdout).stages.map(({ trained }) => trained.all_squares.value)) * 100;
  const shown = page.locator(".facts > div", { hasText: "In held-out games" }).locator("dd");
  await expect(shown).toBeVisible({ timeout: 150_000 });
  expect(Math.abs(Number.parseFloat(await shown.innerText()) - expected)).toBeLessThan(0.3);
});

test("a row of a run leads to its explanation, and Stockfish grades the run", async ({ page, site }) => {
  await page.goto(`${site}#/evaluate`);
  await getField(page, "Puzzle limit").fill("8");
  await getButton(page, "Run").click();
  await expect(page.getByText(/^Finished: /)).toBeVisible();
  await page.getByText("How bad are its wrong moves?").click();
  await getButton(page, "Grade with Stockfish").click();
  await expect(page.getByText("Graded by Stockfish 19 Lite WASM at go nodes 20000")).toBeVisible();
  const tab = await openExplanation(page);
  await getField(tab, "Puzzle limit").fill("10");
  await getButton(tab, "Measure").click();
  await expect(tab.getByRole("cell", { name: "its answer", exact: true })).toBeVisible();
});

test("no worker's exports are wrapped to rerun its static constructors", () => {
  const modules = globSync("dist/files-*/*_bg.wasm").map((path) => new WebAssembly.Module(readFileSync(path)));
  expect(modules).toHaveLength(5);
  const names = modules.flatMap((module) => WebAssembly.Module.exports(module)).map(({ name }) => name);
  expect(names.filter((name) => name.endsWith("command_export"))).toEqual([]);
});
