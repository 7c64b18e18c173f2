// Copies the built site without the assets that the CLI embeds, as `plyglass view` serves those from the executable.
// usage: install_site.js SITE DESTINATION

import * as fs from "node:fs";
import { join, relative, sep } from "node:path";

const [site, destination] = process.argv.slice(2);

/** @param {string} path */
function isEmbeddedAsset(path) {
  const [directory, ...segments] = relative(site, path).split(sep);
  const asset = join("assets", ...segments);
  const isAsset = directory.startsWith("files-") && fs.statSync(asset, { throwIfNoEntry: false })?.isFile();
  return isAsset && fs.readFileSync(asset).equals(fs.readFileSync(path));
}

fs.cpSync(site, destination, { recursive: true, filter: (path) => !isEmbeddedAsset(path) });
