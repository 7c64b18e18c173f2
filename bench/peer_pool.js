// Runs in a page: workers that each hold an onnxruntime-web session, and take batches from one queue.

/** @typedef {{graphUrl: string, device: "cpu" | "webgpu", workerCount: number}} PoolOptions */

/** As in Plyglass, a second queued request keeps a worker busy while the page handles the first's response. */
const REQUESTS_PER_WORKER = 2;

class PeerWorker {
  #worker = new Worker("/bench/peer_worker.js", { type: "module" });
  /** @type {PromiseWithResolvers<unknown>[]} */
  #pendingResponses = [];

  constructor() {
    this.#worker.onmessage = ({ data }) => {
      const response = this.#pendingResponses.shift();
      if ("error" in data) {
        response?.reject(new Error(data.error));
      } else {
        response?.resolve(data.result);
      }
    };
  }

  /**
   * @param {string} command One of `peer_worker.js`'s commands.
   * @param {unknown} parameter
   */
  call(command, parameter) {
    const response = Promise.withResolvers();
    this.#pendingResponses.push(response);
    this.#worker.postMessage({ command, parameter });
    return response.promise;
  }
}

export class PeerPool {
  #workers;
  #batchCount = 0;

  /** @param {number} workerCount */
  constructor(workerCount) {
    this.#workers = Array.from({ length: workerCount }, () => new PeerWorker());
  }

  /** @param {PoolOptions} options */
  static async start(options) {
    const pool = new PeerPool(options.workerCount);
    await Promise.all(pool.#workers.map((worker) => worker.call("loadGraph", options)));
    return pool;
  }

  /**
   * Gives every worker the batches, and has it run the first.
   * @param {string} batchesJson
   */
  async loadBatches(batchesJson) {
    const batchCounts = await Promise.all(this.#workers.map((worker) => worker.call("loadBatches", batchesJson)));
    this.#batchCount = Number(batchCounts[0]);
    await Promise.all(this.#workers.map((worker) => worker.call("runBatch", 0)));
  }

  /**
   * Calls `command` with each of `parameters`, on whichever worker is free, and returns the results in order.
   * @param {string} command
   * @param {unknown[]} parameters
   */
  async #distribute(command, parameters) {
    const queue = parameters.entries();
    const results = new Array(parameters.length);
    const consumers = Array.from({ length: REQUESTS_PER_WORKER }, () => this.#workers).flat();
    await Promise.all(
      consumers.map(async (worker) => {
        for (const [index, parameter] of queue) results[index] = await worker.call(command, parameter);
      }),
    );
    return results;
  }

  /** Returns the seconds that all batches take. */
  async timeBatches() {
    const startTime = performance.now();
    await this.#distribute("runBatch", [...Array(this.#batchCount).keys()]);
    return (performance.now() - startTime) / 1000;
  }

  /** @param {string} queriesJson */
  computeLogProbabilities(queriesJson) {
    return this.#distribute("computeLogProbabilities", JSON.parse(queriesJson));
  }
}
