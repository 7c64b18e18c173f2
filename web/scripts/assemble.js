// Adds the workers, the models, the puzzles and the engines to the built page.
// usage: assemble.js SITE WORKERS CACHE

import { createHash, hash } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { formatLicences } from "./licences.js";

const SUNFISH = {
  file: "sunfish-2026.1-py3-none-any.whl",
  sha256: "2623bacbe265c78183765aa1c67e847bd912134a25cc3f56396fee54d08948a0",
};
const STOCKFISH = ["stockfish-19-lite-single.js", "stockfish-19-lite-single.wasm"];
const PYODIDE = ["pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "pyodide-lock.json", "python_stdlib.zip"];

/**
 * The wheel's path, once it is downloaded and checked.
 * @param {string} cache
 */
async function fetchSunfishWheel(cache) {
  const path = join(cache, SUNFISH.file);
  if (fs.existsSync(path)) return path;
  const listing = `${(process.env.PIP_INDEX_URL ?? "https://pypi.org/simple").replace(/\/$/, "")}/sunfish/`;
  const link = (await (await fetch(listing)).text()).match(`href="([^"]*${RegExp.escape(SUNFISH.file)})`)?.[1];
  if (!link) throw new Error(`${listing} does not list ${SUNFISH.file}`);
  const wheel = await (await fetch(new URL(link, listing))).bytes();
  if (hash("sha256", wheel) !== SUNFISH.sha256) throw new Error(`${SUNFISH.file} is not the pinned file`);
  fs.writeFileSync(path, wheel);
  return path;
}

/** @param {string} directory */
function listFiles(directory) {
  const paths = fs.readdirSync(directory, { recursive: true, encoding: "utf8" });
  return paths.filter((path) => fs.statSync(join(directory, path)).isFile()).sort();
}

const [site, workers, cache] = process.argv.slice(2);
const defaultModel = fs.readFileSync("assets/default_checkpoint.txt", "utf8").trim();
const staged = join(site, "files");
const copies = [
  [workers, "."],
  ["assets/models", "models"],
  ["assets/puzzles", "puzzles"],
  ["assets/gallery", "gallery"],
  ["assets/probes", "probes"],
  [await fetchSunfishWheel(cache), "sunfish.whl"],
  ...["worker.js", "stockfish.js", "sunfish.js", "sunfish_driver.py"].map((name) => [`web/static/${name}`, name]),
  ...STOCKFISH.map((name) => [`node_modules/stockfish/bin/${name}`, `stockfish/${name}`]),
  ...PYODIDE.map((name) => [`node_modules/pyodide/${name}`, `pyodide/${name}`]),
];
for (const [from, to] of copies) fs.cpSync(from, join(staged, to), { recursive: true });

const digest = createHash("sha256");
for (const path of listFiles(site)) digest.update(path).update(fs.readFileSync(join(site, path)));
const name = `files-${digest.digest("hex").slice(0, 12)}`;
fs.renameSync(staged, join(site, name));
const page = join(site, "index.html");
fs.writeFileSync(page, fs.readFileSync(page, "utf8").replace("FILES_DIRECTORY", name));

// The large files are cached once they are used.
const isEssential = (/** @type {string} */ path) =>
  path.includes(`${defaultModel}/`) ||
  !/models\/|gallery\/\w+\/|probes\/|pyodide\/|stockfish\/|formats|full|^\./.test(path);
const essentials = ["./", ...listFiles(site).filter(isEssential)];
/** @param {string} prefix */
const listBuildFiles = (prefix) => listFiles(site).filter((path) => path.startsWith(`${name}/${prefix}`));
const workerFiles = {
  "worker:formats": listBuildFiles("formats"),
  "worker:full": listBuildFiles("full"),
  "worker:stockfish": listBuildFiles("stockfish/"),
  "worker:sunfish": listBuildFiles("pyodide/"),
};
const build = JSON.stringify({ name, essentials, workerFiles });
const offline = fs.readFileSync("web/static/offline.js", "utf8");
fs.writeFileSync(join(site, "offline.js"), `const BUILD = ${build};\n${offline}`);
fs.writeFileSync(join(site, "licences.txt"), formatLicences());
