import { json } from "node:stream/consumers";
import {
  expect,
  exportFile,
  getButton,
  getField,
  readJsonLines,
  runCli,
  selectOption,
  startEvaluation,
  test,
  waitUntilFinished,
} from "../support/fixtures.js";
import { startCorsServer } from "../support/services.js";

for (const [solver, options] of [
  ["The random mover", ["--model-random"]],
  ["The engine Sunfish", ["--model-engine", "sunfish-uci"]],
]) {
  test(`${solver} gives the CLI's moves, and the CLI's link verifies`, async ({ page, site }) => {
    const outputDirectory = test.info().outputPath("run");
    const { stdout: link } = await runCli(["eval", ...options, "--limit", 4, "--site", site, "--out", outputDirectory]);
    await startEvaluation(page, site, { limit: 4, beforeStart: () => selectOption(page, "Solver", solver) });
    await waitUntilFinished(page);
    const listMoves = (rows) => rows.map((row) => [row.predicted_uci, row.whole_line_samples]);
    const expected = listMoves(readJsonLines(`${outputDirectory}/traces.jsonl`));
    expect(listMoves(readJsonLines(await exportFile(page, "JSONL")))).toEqual(expected);
    await page.goto(link);
    await getButton(page, "Rerun it all").click();
    await expect(page.getByText(/^Identical: all 4 puzzles/)).toBeVisible({ timeout: 100_000 });
  });
}

test("a run of thousands of instant answers is saved once it shows as finished", async ({ page, site }) => {
  const beforeStart = async () => {
    await selectOption(page, "Solver", "The random mover");
    await selectOption(page, "Puzzles", "lichess");
  };
  await startEvaluation(page, site, { limit: 3000, beforeStart });
  await waitUntilFinished(page);
  await page.reload();
  await expect(page.getByText("Finished: 3000 puzzles")).toBeVisible();
});

test("a completions server gets PGN prompts and its key", async ({ page, site }) => {
  const requests = [];
  const server = await startCorsServer(async (request, response) => {
    if (request.method === "GET") return response.end(JSON.stringify({ data: [{ id: "small" }] }));
    requests.push({ ...(await json(request)), authorization: request.headers.authorization });
    response.end(JSON.stringify({ choices: [{ text: " Ne4 Qc7" }] }));
  });
  const beforeStart = async () => {
    await selectOption(page, "Solver", "A model on a server");
    await getField(page, "Server URL").fill(`${server.url}/v1`);
    await getField(page, "Key, if it needs one").fill("secret");
  };
  await startEvaluation(page, site, { limit: 1, beforeStart });
  await waitUntilFinished(page);
  const [row] = readJsonLines(await exportFile(page, "JSONL"));
  expect([row.num_correct, row.whole_line_samples]).toEqual([16, Array(16).fill(false)]);
  expect(requests[0]).toMatchObject({ model: "small", authorization: "Bearer secret" });
  expect(requests[0].prompt).toMatch(/^1\. g3 d5 .* Qd6 12\.$/);
  server.close();
});
