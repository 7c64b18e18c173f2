import {
  expect,
  getButton,
  getField,
  openPage,
  startEvaluation,
  test,
  waitUntilFinished,
} from "../support/fixtures.js";

const waitForReport = (page) => expect(getButton(page, "Copy report")).toBeVisible({ timeout: 150_000 });

async function readTable(page, name) {
  const rows = await page.getByRole("region", { name }).locator("tbody tr").all();
  return Promise.all(rows.map(async (row) => (await row.locator("td").allTextContents()).map(Number)));
}

/** Makes the page, though not its workers, take the software adapter for a graphics card named `vendor`. */
const mockHardwareAdapter = (page, vendor) =>
  page.addInitScript((vendor) => {
    Object.defineProperty(GPUAdapter.prototype, "info", { configurable: true, get: () => ({ vendor }) });
  }, vendor);

/** Disables the page's timeouts of 15 s or more, which a software adapter exceeds on a busy machine. */
test.beforeEach(({ page }) =>
  page.addInitScript(() => {
    const setTimer = window.setTimeout;
    const setShortTimer = (callback, delay, ...rest) => (delay >= 15_000 ? 0 : setTimer(callback, delay, ...rest));
    Object.assign(window, { setTimeout: setShortTimer });
  }),
);

const listStoredSpeeds = (page) =>
  page.evaluate(() => Object.entries(localStorage).filter(([key]) => key.startsWith("plyglass.device-speeds.")));

const countGpuWorkers = (page) => page.evaluate(() => performance.getEntriesByName("worker:full").length);

test("the benchmark times both devices and each kernel, and its report can be copied", async ({ page, site }) => {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.goto(`${site}#/models`);
  await page.getByRole("link", { name: "Measure this device" }).click();
  await getButton(page, "Measure this device").click();
  await waitForReport(page);

  await expect(page.locator(".tiles dt")).toHaveText([/^CPU, \d+ workers?$/, "WebGPU, in software"]);
  const [cpuRate, gpuRate] = (await page.locator(".tiles b").allTextContents()).map(Number);
  expect(gpuRate).toBeGreaterThan(0);
  expect(cpuRate).toBeGreaterThan(gpuRate);
  await expect(page.locator("p", { hasText: "use the CPU: this browser's WebGPU runs in software" })).toBeVisible();

  const kernels = await readTable(page, "Time in each WebGPU kernel");
  const [dispatchCount, milliseconds] = kernels.pop();
  const sumColumn = (index) => kernels.reduce((sum, row) => sum + row[index], 0);
  expect(kernels.length).toBeGreaterThan(1);
  expect(sumColumn(0)).toBe(dispatchCount);
  expect(sumColumn(1)).toBeCloseTo(milliseconds, 0);
  expect(sumColumn(2)).toBeCloseTo(100, 0);
  // The timestamps and the page's clock are independent, and a software adapter's time is nearly all in kernels.
  const [[matmulRate], [kernelRate], [runRate]] = await readTable(page, "Share of a plain matmul's rate");
  expect(matmulRate).toBeGreaterThan(0);
  expect(runRate / kernelRate).toBeGreaterThan(0.2);
  expect(runRate / kernelRate).toBeLessThan(5);

  await getButton(page, "Copy report").click();
  await expect(getButton(page, "Copied")).toBeVisible();
  const report = await page.evaluate(() => navigator.clipboard.readText());
  expect(report).toContain(`| Total | ${dispatchCount} |`);
  expect(report).toContain(`- Browser: ${await page.evaluate(() => navigator.userAgent)}`);
  expect(report).toContain(`- Model: ${await getField(page, "Model").locator("option:checked").textContent()} (`);
  expect(report).toMatch(/- WebGPU adapter: .+, in software\n/);
  expect(report).toMatch(/- Release: Plyglass \d+\.\d+/);
});

test("cancelling a benchmark, or leaving its page, ends its workers", async ({ page, site }) => {
  await page.goto(`${site}#/benchmark`);
  for (const stop of [() => getButton(page, "Cancel").click(), () => openPage(page, "Results")]) {
    await getButton(page, "Measure this device").click();
    await expect(page.getByText("Loading the model on WebGPU…")).toBeVisible();
    await expect.poll(() => page.workers().length).toBeGreaterThan(0);
    await stop();
    await expect(page.locator(".busy")).toHaveCount(0);
    await expect.poll(() => page.workers().length).toBe(0);
  }
  expect(await listStoredSpeeds(page)).toEqual([]);
});

for (const [reason, mockAdapter] of Object.entries({
  "has no WebGPU": () => delete Navigator.prototype.gpu,
  "lacks timestamp queries": () => Object.defineProperty(GPUAdapter.prototype, "features", { get: () => new Set() }),
})) {
  test(`a browser that ${reason} is told so, and gets only the CPU's figure`, async ({ page, site }) => {
    await page.addInitScript(mockAdapter);
    await page.goto(`${site}#/benchmark`);
    await getButton(page, "Measure this device").click();
    await waitForReport(page);
    await expect(page.locator("p", { hasText: reason })).toBeVisible();
    await expect(page.locator(".tiles dt")).toHaveText([/^CPU/]);
    await expect(page.getByRole("table")).toHaveCount(0);
  });
}

test("auto measures before a long run only, and follows the result on that adapter", async ({ page, site }) => {
  test.slow();
  await mockHardwareAdapter(page, "first");
  await page.addInitScript(() => localStorage.setItem("plyglass.workers", "1"));
  const run = { model: "lan-causal" };
  const expectDevice = (device) =>
    expect(page.getByText(`int8 on ${device}`).first()).toBeVisible({ timeout: 150_000 });
  const runOnePuzzle = async (device) => {
    await startEvaluation(page, site, { ...run, limit: 1 });
    await waitUntilFinished(page);
    await expectDevice(device);
  };
  await runOnePuzzle("the browser's CPU");
  expect(await countGpuWorkers(page)).toBe(0);
  expect(await listStoredSpeeds(page)).toEqual([]);

  await startEvaluation(page, site, run);
  await expect(page.getByText("Timing the CPU and WebGPU")).toBeVisible();
  await expectDevice("the browser's CPU");
  await getButton(page, "Pause").click();
  const [[key, text]] = await listStoredSpeeds(page);
  expect(key).toBe("plyglass.device-speeds.lan-causal.first");

  await startEvaluation(page, site, run);
  await expectDevice("the browser's CPU");
  await getButton(page, "Pause").click();
  expect(await countGpuWorkers(page)).toBe(1);

  const fastGpu = JSON.stringify({ ...JSON.parse(text), gpu: { measured: 1e6 } });
  await page.evaluate(([key, text]) => localStorage.setItem(key, text), [key, fastGpu]);
  await runOnePuzzle("WebGPU");

  await mockHardwareAdapter(page, "second");
  await page.reload();
  await runOnePuzzle("the browser's CPU");
});

test("auto keeps the model that it timed on WebGPU when the CPU is slower", async ({ page, site }) => {
  await mockHardwareAdapter(page, "first");
  await page.addInitScript(() => {
    localStorage.setItem("plyglass.workers", "1");
    // No batch reaches a CPU worker, so the CPU's measurement times out.
    window.Worker = class extends Worker {
      constructor(url, options) {
        super(url, options);
        this.isCpuWorker = options.name === "relaxed";
      }
      postMessage(message) {
        if (!(this.isCpuWorker && message.Evaluate)) super.postMessage(message);
      }
    };
  });
  await startEvaluation(page, site, { model: "lan-causal" });
  await expect(page.getByText("int8 on WebGPU").first()).toBeVisible({ timeout: 150_000 });
  expect(await countGpuWorkers(page)).toBe(1);
  const [[, text]] = await listStoredSpeeds(page);
  expect(JSON.parse(text).cpu.below).toBeGreaterThan(0);
});
