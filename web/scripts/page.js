// Writes the page from index.html's `data-trunk` links, as Trunk would, so that building needs no Trunk.
// usage: page.js SITE BINDINGS

import { hash } from "node:crypto";
import * as fs from "node:fs";
import { basename, join, parse } from "node:path";

const [site, bindings] = process.argv.slice(2);

/** They become one file, as each request before the module's would delay it on HTTP/1.1. */
const styleSheets = /** @type {string[]} */ ([]);

/**
 * Writes a file into the site under a name that includes its hash, and returns that name.
 * @param {string} path
 * @param {string | Buffer} contents
 */
function writeHashed(path, contents = fs.readFileSync(path)) {
  const { name, ext } = parse(path);
  const hashedName = `${name}-${hash("sha256", contents).slice(0, 16)}${ext}`;
  fs.writeFileSync(join(site, hashedName), contents);
  return hashedName;
}

/**
 * Copies what one link names, and returns the markup that replaces the link.
 * @param {string} rel
 * @param {string} path
 */
function buildAsset(rel, path) {
  switch (rel) {
    case "css":
      styleSheets.push(fs.readFileSync(path, "utf8"));
      return "";
    case "copy-dir":
    case "copy-file":
      fs.cpSync(path, join(site, basename(path)), { recursive: true });
      return "";
    case "rust": {
      const js = writeHashed(join(bindings, "page.js"));
      const wasm = writeHashed(join(bindings, "page_bg.wasm"));
      return `<link rel="preload" href="./${wasm}" as="fetch" type="application/wasm" fetchpriority="high" crossorigin>
    <link rel="modulepreload" href="./${js}">
    <link rel="stylesheet" href="./${writeHashed("page.css", styleSheets.join("\n"))}">
    <script type="module" src="start.js" data-js="${js}" data-wasm="${wasm}"></script>`;
    }
    default:
      throw new Error(`index.html: unsupported data-trunk link rel="${rel}"`);
  }
}

fs.mkdirSync(site, { recursive: true });
const template = fs.readFileSync("index.html", "utf8");
const page = template.replaceAll(/<link data-trunk rel="([^"]+)" href="([^"]+)"[^>]*>/g, (_, rel, path) =>
  buildAsset(rel, path),
);
fs.writeFileSync(join(site, "index.html"), page);
