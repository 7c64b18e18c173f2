import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import AxeBuilder from "@axe-core/playwright";
import {
  expect,
  exportFile,
  getButton,
  getField,
  ROOT,
  readJsonLines,
  runCli,
  selectOption,
  test,
  waitUntilFinished,
} from "../support/fixtures.js";

const MASTERS = join(ROOT, "assets/puzzles/masters.pgn");

async function runGames(page, site, configure) {
  await page.goto(`${site}#/games`);
  await configure();
  await getButton(page, "Run").click();
  await waitUntilFinished(page);
}

async function expectAccessible(page) {
  const { violations } = await new AxeBuilder({ page }).analyze();
  expect(violations.filter(({ impact }) => impact === "serious" || impact === "critical")).toEqual([]);
}

test("whole games give the CLI's moves, and each side verifies the other's link", async ({ page, site }) => {
  const directory = test.info().outputPath("run");
  const options = ["--model", "three-token", "--games", "masters", "--limit", 6, "--precision", "f32"];
  const { stdout: link } = await runCli(["eval", ...options, "--device", "cpu", "--site", site, "--out", directory]);
  await runGames(page, site, async () => {
    await selectOption(page, "Model", "three-token");
    await getField(page, "Game limit").fill("6");
    await page.getByText("Precision and device").click();
    await selectOption(page, "Precision", "f32");
    await expectAccessible(page);
  });
  await expect(page.getByRole("img", { name: /^Legal mass, by ply/ })).toBeVisible();
  await expectAccessible(page);
  const expected = readJsonLines(`${directory}/traces.jsonl`).flatMap((record) => record.plies);
  const rows = readJsonLines(await exportFile(page, "JSONL"));
  expect(rows.map((row) => row.predicted_uci)).toEqual(expected.map((score) => score.predicted_uci));
  expect((await runCli(["verify", await getField(page, "Link").inputValue()])).stdout).toMatch(/^(Identical|Agrees)/);
  await page.goto(link);
  await getButton(page, "Rerun it all").click();
  await expect(page.getByText(/^(Identical|Agrees within rounding): all 6 games/)).toBeInViewport({ timeout: 60_000 });
});

test("a dropped corpus gives the CLI's overlap for a run on dropped games", async ({ page, site }) => {
  const games = readFileSync(MASTERS, "utf8").split(/(?=\[Result)/);
  const gamePath = test.info().outputPath("games.pgn");
  const corpusPath = test.info().outputPath("corpus.pgn.gz");
  writeFileSync(gamePath, games.slice(0, 3).join(""));
  writeFileSync(corpusPath, gzipSync(games.slice(2).join("")));
  const directory = test.info().outputPath("run");
  await runCli(["eval", "--model-random", "--games", gamePath, "--out", directory]);
  const expected = JSON.parse((await runCli(["overlap", directory, "--corpus", corpusPath, "--json"])).stdout);
  await runGames(page, site, async () => {
    await selectOption(page, "Solver", "The random mover");
    await getField(page, "Add games: files").setInputFiles(gamePath);
    await expect(page.getByText("Kept in this browser")).toBeVisible();
  });
  await page.goto(`${site}#/overlap`);
  await getButton(page, "Find the overlap").click();
  await expect(page.getByRole("alert")).toContainText("no training data");
  await selectOption(page, "Positions of", `The run “${expected.subject}”`);
  await getField(page, "Training data: files").setInputFiles(corpusPath);
  await expect(page.getByText(/^corpus\.pgn\.gz, /)).toBeVisible();
  await getButton(page, "Find the overlap").click();
  const heading = page.getByRole("heading", { name: /^Overlap of / });
  await expect(heading).toBeInViewport();
  await expectAccessible(page);
  const actual = JSON.parse(readFileSync(await exportFile(page, "JSON"), "utf8"));
  expect([actual.seen, actual.scores]).toEqual([expected.seen, expected.scores]);
  await selectOption(page, "Positions of", "A puzzle set, without scores");
  await expect(heading).toHaveCount(0);
});
