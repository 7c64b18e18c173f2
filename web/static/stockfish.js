// Stockfish's single-threaded lite build, with the same messages as `sunfish.js`. The search's lines follow its result.

const engine = new Worker(new URL("stockfish/stockfish-19-lite-single.js", import.meta.url));
/** @type {string[]} */
let lines = [];

engine.onerror = (event) => reportError(new Error(event.message));
engine.onmessage = (/** @type {MessageEvent<string>} */ { data: line }) => {
  if (line === "uciok") return postMessage({ Ok: null });
  if (!line.startsWith("bestmove ")) return lines.push(line);
  const nodes = lines.findLast((line) => line.includes(" nodes "))?.match(/ nodes (\d+)/)?.[1];
  postMessage({ Ok: [line.split(" ")[1], nodes && Number(nodes), lines] });
};
self.onmessage = ({ data: { isNewGame, startFen, moves, nodeLimit } }) => {
  lines = [];
  if (isNewGame) engine.postMessage("ucinewgame");
  engine.postMessage(`position ${startFen ? `fen ${startFen}` : "startpos"} moves ${moves}`);
  engine.postMessage(`go nodes ${nodeLimit}`);
};

// The engine only logs a failed download of its module, so the module is fetched here first.
fetch(new URL("stockfish/stockfish-19-lite-single.wasm", import.meta.url))
  .then((response) => WebAssembly.compileStreaming(response))
  .then(() => engine.postMessage("uci"), reportError);
