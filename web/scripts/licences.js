// The third-party code in the site and the CLI, with each distinct licence text once.

import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const NOT_CRATES = `Plyglass is free software under the GNU GPL, version 3 or later.

The chess pieces are by Colin M. L. Burnett, under the GNU GPL, version 2 or later.
Sunfish is by Thomas Dybdahl Ahle, under the GNU GPL, version 3. sunfish.whl holds its source and its licence.
Stockfish is by its developers, in the port stockfish.js by Nathan Rugg and Chess.com, under the GNU GPL, version 3.
Its source is at https://github.com/nmrugg/stockfish.js
Pyodide is under the Mozilla Public License 2.0, and the Python in it under the PSF License: https://pyodide.org
The rated puzzles are from the Lichess puzzle database, under CC0.`;

export function formatLicences() {
  /** @param {string} commandLine */
  const runCargo = (commandLine) => execFileSync("cargo", commandLine.split(" "), { encoding: "utf8", maxBuffer: 1e8 });
  const tree =
    "tree --locked --workspace --edges normal --prefix none --target host-tuple --target wasm32-unknown-unknown";
  const used = new Set(runCargo(tree).match(/^\S+ v\S+/gm));
  /** @type {{name: string, version: string, license: string, source: string, manifest_path: string}[]} */
  const packages = JSON.parse(runCargo("metadata --locked --format-version 1")).packages;
  const uses = packages
    .filter(({ name, version, source }) => source && used.has(`${name} v${version}`))
    .flatMap(({ name, version, license, manifest_path }) => {
      const paths = readdirSync(dirname(manifest_path))
        .filter((file) => /^(licen[cs]e|copying|notice)/i.test(file))
        .map((file) => join(dirname(manifest_path), file));
      const texts = paths.filter((path) => statSync(path).isFile()).map((path) => readFileSync(path, "utf8").trim());
      return (texts.length > 0 ? texts : [`Under ${license}.`]).map((text) => ({ text, crate: `${name} ${version}` }));
    });
  const sections = [...Map.groupBy(uses, ({ text }) => text)].map(
    ([text, users]) => `${users.map(({ crate }) => crate).join(", ")}\n\n${text}`,
  );
  return [NOT_CRATES, ...sections].join(`\n\n${"=".repeat(80)}\n\n`);
}

if (import.meta.main) writeFileSync(process.argv[2], formatLicences());
