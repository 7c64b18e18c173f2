// Replays a workload on onnxruntime-web. Each message is `{command, parameter}`, and they are answered in order.

/** @typedef {import("onnxruntime-web").Tensor} Tensor */
/** @typedef {Record<string, number[][]>} PassInputs See `PassInputs` in `workload.py`. */

/** @type {typeof import("onnxruntime-web")} */
let ort;
/** @type {import("onnxruntime-web").InferenceSession} */
let session;
/** @type {import("onnxruntime-web").InferenceSession.TensorValueMetadata[]} */
let cacheInputs;
/** @type {Record<string, Tensor>[][]} */
let batches;

/** @param {PassInputs} inputs */
function createTensors(inputs) {
  /** @type {Record<string, Tensor>} */
  const tensors = {};
  for (const [name, rows] of Object.entries(inputs)) {
    if (!session.inputNames.includes(name)) continue;
    tensors[name] = new ort.Tensor(Int32Array.from(rows.flat()), [rows.length, rows[0].length]);
  }
  return tensors;
}

/** @param {number} batchSize */
function createEmptyCache(batchSize) {
  return cacheInputs.map(({ type, shape }) => {
    const dimensions = [batchSize, Number(shape[1]), 0, Number(shape[3])];
    return new ort.Tensor(type, type === "float16" ? new Uint16Array() : new Float32Array(), dimensions);
  });
}

/**
 * Runs `passes` in order, and returns the last one's logits. On a GPU, the KV cache stays there between passes.
 * @param {Record<string, Tensor>[]} passes
 */
async function runPasses(passes) {
  /** @type {Tensor[]} */
  let cache = createEmptyCache(passes[0].tokens.dims[0]);
  let logits;
  for (const tensors of passes) {
    const cacheFeeds = Object.fromEntries(cacheInputs.map(({ name }, index) => [name, cache[index]]));
    const outputs = await session.run({ ...tensors, ...cacheFeeds });
    for (const tensor of cache) tensor.dispose();
    [logits, ...cache] = session.outputNames.map((name) => outputs[name]);
    // Sampling needs each pass's logits on the CPU.
    await logits.getData(true);
  }
  for (const tensor of cache) tensor.dispose();
  return /** @type {Tensor} */ (logits);
}

/** @param {Float32Array} logits */
function computeLogSumExp(logits) {
  const maximum = logits.reduce((a, b) => Math.max(a, b));
  return maximum + Math.log(logits.reduce((sum, logit) => sum + Math.exp(logit - maximum), 0));
}

/** @type {Record<string, (parameter: any) => Promise<unknown>>} */
const commands = {
  /** @param {import("./peer_pool.js").PoolOptions} options */
  async loadGraph({ graphUrl, device }) {
    ort = await import(`/ort/ort.${device === "webgpu" ? "webgpu" : "wasm"}.min.mjs`);
    ort.env.wasm.numThreads = 1;
    ort.env.webgpu.powerPreference = "high-performance";
    const gpuOptions = /** @type {const} */ ({ executionProviders: ["webgpu"], preferredOutputLocation: "gpu-buffer" });
    session = await ort.InferenceSession.create(graphUrl, device === "webgpu" ? gpuOptions : {});
    cacheInputs = session.inputMetadata
      .filter((input) => input.isTensor)
      .filter(({ name }) => name.startsWith("cache_"));
  },

  /** @param {string} batchesJson */
  async loadBatches(batchesJson) {
    batches = JSON.parse(batchesJson).map((/** @type {PassInputs[]} */ passes) => passes.map(createTensors));
    return batches.length;
  },

  /** @param {number} index */
  async runBatch(index) {
    await runPasses(batches[index]);
  },

  /**
   * Returns, for each puzzle in a batch, the log probability at each of its pairs of a logit row and a token.
   * @param {{inputs: PassInputs, coordinates: number[][][]}} query
   */
  async computeLogProbabilities({ inputs, coordinates }) {
    const logits = await runPasses([createTensors(inputs)]);
    const values = /** @type {Float32Array} */ (logits.data);
    const [batchSize, rowCount, width] = logits.dims;
    const rows = Array.from({ length: batchSize * rowCount }, (_, row) =>
      values.subarray(row * width, (row + 1) * width),
    );
    const normalizers = rows.map(computeLogSumExp);
    return coordinates.map((pairs, puzzleIndex) =>
      pairs.map(
        ([row, token]) => rows[puzzleIndex * rowCount + row][token] - normalizers[puzzleIndex * rowCount + row],
      ),
    );
  },
};

let previousResponse = Promise.resolve();
self.onmessage = ({ data: { command, parameter } }) => {
  previousResponse = previousResponse
    .then(() => commands[command](parameter))
    .then(
      (result) => postMessage({ result }),
      (error) => postMessage({ error: String(error) }),
    );
};
