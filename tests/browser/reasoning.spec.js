import { execFileSync } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  expect,
  exportFile,
  getButton,
  getField,
  ROOT,
  readJsonLines,
  runCli,
  selectOption,
  startEvaluation,
  test,
  waitUntilFinished,
} from "../support/fixtures.js";

let model;
let puzzles;
let expectedRecords;

test.beforeAll(async () => {
  test.setTimeout(300_000);
  const directory = mkdtempSync(join(tmpdir(), "plyglass-"));
  const script = "import sys, test_reasoning; test_reasoning.write_browser_fixture(sys.argv[1])";
  execFileSync("python", ["-c", script, directory], { cwd: join(ROOT, "tests/oracles"), stdio: "pipe" });
  model = join(directory, "think");
  puzzles = join(directory, "puzzles.jsonl");
  const outputDirectory = join(directory, "run");
  const options = ["--precision", "f32", "--device", "cpu", "--out", outputDirectory];
  expect((await runCli(["eval", "--model", model, "--puzzles", puzzles, ...options])).exitCode).toBe(0);
  expectedRecords = readJsonLines(join(outputDirectory, "traces.jsonl"));
});

async function addModel(page) {
  await getField(page, "Add a model: directory").setInputFiles(model);
  await expect(page.getByText("It reasons before it moves")).toBeVisible();
}

test("a reasoning model's run has the CLI's traces", async ({ page, site }) => {
  await startEvaluation(page, site, { puzzles, precision: "f32", device: "CPU", beforeStart: () => addModel(page) });
  await waitUntilFinished(page);
  await expect(page.getByText("Format held")).toBeVisible();
  const rows = readJsonLines(await exportFile(page, "JSONL"));
  for (const field of ["generated_text", "whole_line_samples", "trace_tokens"]) {
    expect(rows.map((row) => row[field])).toEqual(expectedRecords.map((record) => record[field]));
  }
});

test("the puzzle page shows the traces, and plays a candidate line on the board", async ({ page, site }) => {
  await page.goto(`${site}#/evaluate`);
  await addModel(page);
  await getField(page, "Add puzzles: files").setInputFiles(puzzles);
  await expect(page.getByText("A line's first move is")).toBeVisible();
  await page.goto(`${site}#/`);
  await selectOption(page, "Puzzle set", "puzzles.jsonl");
  await selectOption(page, "Model", "think");
  await getField(page, "Show the model's answer at once").check();
  const samples = page.getByRole("list", { name: "Samples" }).getByRole("button");
  await expect(samples).toHaveCount(16);
  await expect(page.getByText("Reasoning…")).toBeHidden();
  await expect(page.locator(".model-verdict")).toContainText("played");
  await expect(samples.filter({ hasText: "Qxf7#" }).first()).toBeVisible();
  await samples.nth(1).click();
  await expect(page.getByRole("heading", { name: /^Reasoning of sample 2/ })).toBeVisible();
  const trace = await page.locator(".trace").textContent();
  expect(trace).toContain("</T>");

  const line = page.getByRole("list", { name: "Candidate lines" }).getByRole("button").first();
  await line.click();
  await expect(page.getByText(`Last move: ${await line.textContent()}`)).toBeAttached();
  await expect(line).toHaveAttribute("aria-current", "true");
  await getButton(page, "Back to the position").click();
  await expect(page.getByText("Last move: Nf6")).toBeAttached();
  await expect(page.locator(".trace")).toHaveText(trace);
});
