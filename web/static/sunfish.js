// The author's own Sunfish under Pyodide, with the same response format as the other workers.

/** @param {string} path */
const fetchSiteFile = (path) => fetch(new URL(path, import.meta.url));

// When its module cannot be downloaded, Pyodide only logs a warning, and never finishes loading.
const { instantiateStreaming } = WebAssembly;
WebAssembly.instantiateStreaming = (source, imports) => {
  const instantiation = instantiateStreaming(source, imports);
  instantiation.catch(reportError);
  return instantiation;
};

async function startEngine() {
  /** @type {typeof import("pyodide")} */
  const { loadPyodide } = await import(new URL("pyodide/pyodide.mjs", import.meta.url).href);
  const python = await loadPyodide();
  python.unpackArchive(await (await fetchSiteFile("sunfish.whl")).arrayBuffer(), "wheel");
  python.runPython(await (await fetchSiteFile("sunfish_driver.py")).text());
  self.onmessage = ({ data: { isNewGame, startFen, moves, nodeLimit } }) => {
    postMessage({ Ok: JSON.parse(python.globals.get("choose_move")(isNewGame, startFen ?? "", moves, nodeLimit)) });
  };
  postMessage({ Ok: null });
}

startEngine().catch(reportError);
