// Drives Plyglass through its own Evaluate page, and times a run without the loading of its model.

/** @typedef {import("@playwright/test").Page} Page */
/**
 * @typedef {object} TabOptions
 * @property {string} checkpoint
 * @property {string} puzzles
 * @property {number} newTokens
 * @property {"cpu" | "webgpu"} device
 * @property {number} maxWorkerCount
 */

/** The default limit. Each run raises it by one, which excludes no puzzle and keeps the site from reusing a run. */
const MAX_PROMPT_TOKENS = 512;

/**
 * Runs in the page. It holds back `Evaluate` requests until every model worker has one, which is once all have loaded
 * the model. Each worker then warms up, as the peer's do, and the clock runs from the release until the last response.
 */
function installRunTimer() {
  const WARM_UP_MILLISECONDS = 500;
  /** @type {Set<TimedWorker>} */
  const workers = new Set();
  const timer = { startTime: 0, endTime: 0, workerCount: 0 };

  let isWarmingUp = false;

  async function releaseIfLoaded() {
    const modelWorkers = [...workers];
    const isLoading = modelWorkers.some((worker) => worker.pendingRequests.length > worker.heldMessages.length);
    const waitingWorkers = modelWorkers.filter((worker) => worker.heldMessages.length > 0);
    if (timer.startTime || isWarmingUp || isLoading || waitingWorkers.length === 0) return;
    isWarmingUp = true;
    await Promise.all(waitingWorkers.map((worker) => worker.warmUp()));
    isWarmingUp = false;
    timer.startTime = performance.now();
    for (const worker of workers) worker.releaseMessages();
  }

  class TimedWorker extends Worker {
    /** Whether each unanswered request is `Evaluate`. A worker's first message answers its start. */
    pendingRequests = [false];
    /** @type {unknown[]} */
    heldMessages = [];
    hasEvaluated = false;
    /** @type {PromiseWithResolvers<void> | undefined} */
    warmUpResponse;

    /** @param {ConstructorParameters<typeof Worker>} parameters */
    constructor(...parameters) {
      super(...parameters);
      workers.add(this);
      this.addEventListener("message", (event) => {
        if (this.warmUpResponse) {
          event.stopImmediatePropagation();
          this.warmUpResponse.resolve();
        } else if (this.pendingRequests.shift()) {
          timer.endTime = performance.now();
          timer.workerCount += Number(!this.hasEvaluated);
          this.hasEvaluated = true;
        } else {
          scheduleRelease();
        }
      });
    }

    /**
     * @param {any} message
     * @param {any} [transfer]
     */
    postMessage(message, transfer) {
      const isEvaluation = Boolean(message.Evaluate);
      this.pendingRequests.push(isEvaluation);
      if (isEvaluation && !timer.startTime) {
        this.heldMessages.push(message);
        scheduleRelease();
      } else {
        super.postMessage(message, transfer);
      }
    }

    /** Repeats the first request until V8 has optimized its code. The page does not see these responses. */
    async warmUp() {
      const endTime = performance.now() + WARM_UP_MILLISECONDS;
      while (performance.now() < endTime) {
        this.warmUpResponse = Promise.withResolvers();
        super.postMessage(this.heldMessages[0]);
        await this.warmUpResponse.promise;
      }
      this.warmUpResponse = undefined;
    }

    releaseMessages() {
      for (const message of this.heldMessages.splice(0)) super.postMessage(message);
    }

    terminate() {
      workers.delete(this);
      scheduleRelease();
      super.terminate();
    }
  }

  /** The delay covers the gaps between a loading worker's requests, in which the page reads its files. */
  let releaseTimeout = 0;
  function scheduleRelease() {
    window.clearTimeout(releaseTimeout);
    if (!timer.startTime) releaseTimeout = window.setTimeout(releaseIfLoaded, 200);
  }

  function takeTiming() {
    const timing = { seconds: (timer.endTime - timer.startTime) / 1000, workerCount: timer.workerCount };
    Object.assign(timer, { startTime: 0, endTime: 0, workerCount: 0 });
    for (const worker of workers) worker.hasEvaluated = false;
    return timing;
  }

  Object.assign(globalThis, { Worker: TimedWorker, takeTiming });
}

export class PlyglassTab {
  #page;
  #options;
  #runCount = 0;

  /**
   * @param {Page} page
   * @param {TabOptions} options
   */
  constructor(page, options) {
    this.#page = page;
    this.#options = options;
  }

  /**
   * Opens the Evaluate page, and adds the checkpoint and the puzzles.
   * @param {Page} page
   * @param {string} siteUrl
   * @param {TabOptions} options
   */
  static async open(page, siteUrl, options) {
    await page.addInitScript(installRunTimer);
    await page.addInitScript((count) => localStorage.setItem("plyglass.workers", `${count}`), options.maxWorkerCount);
    await page.goto(`${siteUrl}#/evaluate`);
    await page.getByLabel("Add a model: directory").setInputFiles(options.checkpoint);
    await page.getByText("In known games").waitFor();
    await page.getByLabel("Add puzzles: files").setInputFiles(options.puzzles);
    await page.getByText("A line's first move is").waitFor();
    return new PlyglassTab(page, options);
  }

  /** @param {string} title */
  async #expandSection(title) {
    await this.#page
      .locator("summary", { hasText: title })
      .evaluate((summary) => summary.parentElement?.setAttribute("open", ""));
  }

  /**
   * @param {string} precision
   * @returns {Promise<{seconds: number, workerCount: number}>}
   */
  async timeRun(precision) {
    const page = this.#page;
    await page.evaluate("location.hash = '#/evaluate'");
    await this.#expandSection("Precision and device");
    if (precision !== "auto")
      await page.getByRole("combobox", { name: "Precision" }).selectOption({ label: precision });
    const deviceLabel = this.#options.device === "cpu" ? "CPU" : "WebGPU";
    await page.getByRole("combobox", { name: "Device" }).selectOption({ label: deviceLabel });
    await this.#expandSection("Sampling:");
    await page.getByLabel("New tokens").fill(`${this.#options.newTokens}`);
    await page.getByLabel("Max prompt tokens").fill(`${MAX_PROMPT_TOKENS + this.#runCount++}`);
    await page.getByRole("button", { name: "Run", exact: true }).click();
    // Playwright's locators poll the whole document often enough to slow the workers.
    await page.waitForFunction(() => document.body.textContent.includes("Finished: "), null, { polling: 250 });
    const timing = await page.evaluate("takeTiming()");
    if (timing.workerCount === 0) throw new Error("the page sent no `Evaluate` request to a worker");
    return timing;
  }

  /**
   * Saves the last run's directory as a zip.
   * @param {string} path
   */
  async exportRun(path) {
    const download = this.#page.waitForEvent("download");
    await this.#page.getByRole("button", { name: "Export", exact: true }).click();
    await this.#page.getByRole("button", { name: "Zip" }).click();
    await (await download).saveAs(path);
  }
}
