import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  expect,
  exportFile,
  findLastCheckpoint,
  getButton,
  getField,
  openPage,
  ROOT,
  readJsonLines,
  runCli,
  selectOption,
  startEvaluation,
  test,
  waitUntilFinished,
} from "../support/fixtures.js";

const listSamples = (rows) => rows.flatMap((row) => row.predicted_uci);
const MINED = readJsonLines(join(ROOT, "assets/puzzles/mined.jsonl"));

/** A software GPU takes seconds for each prompt. */
function writeShortPuzzles(count) {
  const path = test.info().outputPath("short.jsonl");
  const shortest = MINED.toSorted((a, b) => a.game.moves.length - b.game.moves.length).slice(0, count);
  writeFileSync(path, shortest.map((puzzle) => JSON.stringify(puzzle)).join("\n"));
  return path;
}

async function evaluateWithCli(...options) {
  const outputDirectory = test.info().outputPath(`run-${Date.now()}`);
  expect((await runCli(["eval", "--device", "cpu", "--out", outputDirectory, ...options])).exitCode).toBe(0);
  return readJsonLines(join(outputDirectory, "traces.jsonl"));
}

/** Runs `patch` at the start of every worker. */
const patchWorkers = (page, patch) =>
  page.route("**/worker.js", async (route) =>
    route.fulfill({ contentType: "text/javascript", body: `(${patch})();${await (await route.fetch()).text()}` }),
  );

for (const model of ["lan-causal", "lan-hrm", "board-hrm", "control-hrm", "control-hrm-2"]) {
  for (const [device, count, deviceName] of [
    ["CPU", 60, /browser's CPU/],
    ["WebGPU", 4, /^WebGPU/],
  ]) {
    test(`${model} on ${device} draws the CLI's samples in f32, and most of them in int8`, async ({ page, site }) => {
      test.slow();
      const puzzles = writeShortPuzzles(count);
      const expected = listSamples(await evaluateWithCli("--model", model, "--puzzles", puzzles, "--precision", "f32"));
      for (const [precision, minAgreement] of [
        ["f32", 0.998],
        ["int8", 0.92],
      ]) {
        await startEvaluation(page, site, { model, puzzles, device, precision });
        await waitUntilFinished(page, 400_000);
        const rows = readJsonLines(await exportFile(page, "JSONL"));
        for (const row of rows) expect(row.device).toMatch(deviceName);
        expect(
          listSamples(rows).filter((move, index) => move === expected[index]).length / expected.length,
        ).toBeGreaterThanOrEqual(minAgreement);
      }
    });
  }
}

/** A model that reads text needs a build with tokenizers. */
async function addTextModel(page) {
  const readFile = (name) => ({ name, buffer: readFileSync(join(findLastCheckpoint("lan-causal"), name)) });
  const notation = { name: "notation.json", buffer: Buffer.from('{"notation": "uci", "split_squares": true}') };
  const files = [...["config.json", "model.safetensors", "vocab.json"].map(readFile), notation];
  await getField(page, "Add a model: files").setInputFiles(files.map((file) => ({ ...file, mimeType: "text/plain" })));
  await expect(page.getByText(/on legal moves/)).toBeVisible();
}

for (const [modelKind, addModel] of [
  ["the default model", () => {}],
  ["a text model", addTextModel],
]) {
  test(`both SIMD builds draw the same samples from ${modelKind}, and no WebGPU means the CPU`, async ({
    page,
    site,
  }) => {
    const evaluate = async (beforeStart) => {
      await startEvaluation(page, site, { limit: 40, precision: "int8", beforeStart });
      await waitUntilFinished(page);
      return readJsonLines(await exportFile(page, "JSONL"));
    };
    const relaxed = await evaluate(() => addModel(page));
    await page.addInitScript(() => {
      WebAssembly.validate = () => false;
      delete Navigator.prototype.gpu;
    });
    await page.reload();
    const plain = await evaluate(async () => {
      await addModel(page);
      await expect(page.getByText("has no WebGPU")).toBeVisible();
    });
    expect([relaxed[0].device, plain[0].device]).toEqual([
      "the browser's CPU (relaxed SIMD)",
      "the browser's CPU (SIMD)",
    ]);
    expect(plain.map((row) => row.target_probability)).toEqual(relaxed.map((row) => row.target_probability));
  });
}

test("a run with a dropped checkpoint survives a pause, another page, a reload and a second tab", async ({
  page,
  site,
  context,
}) => {
  const beforeStart = async () => {
    await getField(page, "Add a model: directory").setInputFiles(findLastCheckpoint("lan-causal"));
    await expect(page.getByText(/on legal moves/)).toBeVisible();
  };
  await startEvaluation(page, site, { limit: 300, precision: "f32", beforeStart });
  await expect(page.getByText(/about .* left/)).toBeVisible();
  const secondTab = await context.newPage();
  await secondTab.goto(page.url());
  await getButton(secondTab, "Resume").click();
  await expect(secondTab.getByText("going on in another tab")).toBeVisible();
  await secondTab.close();
  await getButton(page, "Pause").click();
  await expect(page.getByText(/paused/)).toBeVisible();
  await getButton(page, "Resume").click();
  await openPage(page, "Results");
  await page.goBack();
  await page.reload();
  await waitUntilFinished(page);
  const rows = readJsonLines(await exportFile(page, "JSONL"));
  expect(rows.map((row) => row.index)).toEqual([...Array(300).keys()]);
  const expected = listSamples(await evaluateWithCli("--model", "lan-causal", "--limit", 300, "--precision", "f32"));
  expect(listSamples(rows).filter((move, index) => move !== expected[index]).length).toBeLessThan(9);
});

test("when the GPU is lost, the CPU finishes the run", async ({ page, site }) => {
  await patchWorkers(page, () => {
    const request = GPUAdapter.prototype.requestDevice;
    GPUAdapter.prototype.requestDevice = async function (...parameters) {
      self.device = await request.apply(this, parameters);
      return self.device;
    };
    const post = self.postMessage;
    self.postMessage = (message) => {
      post(message);
      if (message.Ok?.includes?.('"predicted_uci"')) self.device?.destroy();
    };
  });
  await startEvaluation(page, site, {
    model: "lan-hrm",
    puzzles: writeShortPuzzles(5),
    device: "WebGPU",
    precision: "int8",
  });
  await waitUntilFinished(page);
  await expect(page.getByText("the CPU took over")).toBeVisible();
  // The first request holds two batches of one puzzle.
  expect(readJsonLines(await exportFile(page, "JSONL")).map((row) => row.device.startsWith("WebGPU"))).toEqual([
    true,
    true,
    false,
    false,
    false,
  ]);
});

test("a GPU that computes wrong results is detected", async ({ page, site }) => {
  await patchWorkers(page, () => {
    const create = GPUDevice.prototype.createShaderModule;
    GPUDevice.prototype.createShaderModule = function (shader) {
      return create.call(this, { ...shader, code: shader.code.replace("return gate * up", "return -gate * up") });
    };
  });
  await startEvaluation(page, site, { model: "lan-hrm", limit: 2, device: "WebGPU", precision: "int8" });
  await expect(page.getByRole("alert")).toContainText("cannot be trusted", { timeout: 120_000 });
});

test("a worker that crashes is replaced", async ({ page, site }) => {
  await startEvaluation(page, site, { model: "lan-causal", limit: 200, precision: "f32" });
  await expect(page.getByText(/about .* left/)).toBeVisible();
  await page
    .workers()
    .at(-1)
    .evaluate(() => {
      self.onmessage = () => {
        throw new Error("on purpose");
      };
    });
  await waitUntilFinished(page);
  expect(readJsonLines(await exportFile(page, "JSONL"))).toHaveLength(200);
});

test("a run's page opens while slow storage is still being read", async ({ page, site }) => {
  await page.addInitScript(() => {
    const getAll = IDBObjectStore.prototype.getAll;
    IDBObjectStore.prototype.getAll = function (...parameters) {
      for (let remaining = { entries: 2000, records: 10_000 }[this.name]; remaining > 0; remaining--) this.count();
      return getAll.apply(this, parameters);
    };
  });
  await startEvaluation(page, site, { limit: 5 });
  await expect(page.getByText("Finished: 5 puzzles")).toBeVisible();
});

test("with storage forbidden, it runs from memory and says so", async ({ page, site }) => {
  await page.addInitScript(() => {
    IDBFactory.prototype.open = () => {
      throw new DOMException("no", "SecurityError");
    };
  });
  await startEvaluation(page, site, { limit: 5 });
  await waitUntilFinished(page);
  await expect(page.getByRole("alert")).toContainText("nothing new is saved");
});

test("bad input names the file, the location and the remedy", async ({ page, site }) => {
  const readTruncatedFile = (name, byteCount) => ({
    name,
    mimeType: "text/plain",
    buffer: readFileSync(join(findLastCheckpoint("lan-hrm"), name)).subarray(0, byteCount),
  });
  await page.goto(`${site}#/evaluate`);
  await getField(page, "Add a model: files").setInputFiles([
    readTruncatedFile("config.json"),
    readTruncatedFile("model.safetensors", 9000),
  ]);
  await expect(page.getByRole("alert")).toContainText(/model.safetensors is cut short.*download or save it again/);
  await selectOption(page, "Model", "lan-hrm");
  await selectOption(page, "Puzzles", "lichess");
  await getButton(page, "Run").click();
  await expect(page.getByRole("alert")).toContainText(/lichess.csv, line 2.*choose a board model/);
  const buffer = Buffer.from("PuzzleId,movetext,solution\n<b>x</b>,1. e4 e5 2. Ke3,e7e5\n=1+1,1. f3 e5 2. g4,d8h4\n");
  await startEvaluation(page, site, { puzzles: { name: "a.csv", mimeType: "text/csv", buffer } });
  await waitUntilFinished(page);
  await page.getByText("1 of 2 rows excluded").click();
  await expect(page.getByText("a.csv, line 2 (<b>x</b>): in its game, at ply 3, Ke3 is illegal")).toBeVisible();
  expect(readFileSync(await exportFile(page, "CSV"), "utf8")).toContain('"\'=1+1"');
});

test("a GPU is read back once for a batch, and not for each puzzle", async ({ page, site }) => {
  await patchWorkers(page, () => {
    const map = GPUBuffer.prototype.mapAsync;
    GPUBuffer.prototype.mapAsync = function (...parameters) {
      console.log("readback");
      return map.apply(this, parameters);
    };
  });
  let readbackCount = 0;
  page.on("console", (message) => {
    readbackCount += message.text() === "readback";
  });
  const buffer = Buffer.from(
    MINED.slice(0, 24)
      .map((puzzle) => JSON.stringify({ ...puzzle, solution: puzzle.accepted[0] }))
      .join("\n"),
  );
  await startEvaluation(page, site, {
    puzzles: { name: "a.jsonl", mimeType: "text/plain", buffer },
    device: "WebGPU",
    precision: "int8",
  });
  await waitUntilFinished(page);
  expect(readbackCount).toBeGreaterThan(0);
  expect(readbackCount).toBeLessThan(12);
});
