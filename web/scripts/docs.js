// Renders the Markdown docs as static pages under SITE/docs. The README is their index.
// usage: docs.js SITE

import * as fs from "node:fs";
import { join, posix } from "node:path";
import { Marked, Renderer } from "marked";
import { getHeadingList, gfmHeadingId } from "marked-gfm-heading-id";

const TABS = { Puzzles: "", Play: "play", Evaluate: "evaluate", Results: "runs", Models: "models" };
const STYLE_SHEETS = ["base", "frame", "docs"];

const outputDirectory = join(process.argv[2], "docs");
const readText = (/** @type {string} */ path) => fs.readFileSync(path, "utf8");
const escapeHtml = (/** @type {string} */ text) => text.replace(/[&<"]/g, (symbol) => `&#${symbol.charCodeAt(0)};`);

/** @param {string} source */
function getPageName(source) {
  return source === "README.md" ? "index.html" : `${posix.basename(source, ".md").toLowerCase()}.html`;
}

/** Every page's source, in the order of the README's table of docs. */
function listSources() {
  const readme = readText("README.md");
  const getOrder = (/** @type {string} */ source) => {
    const index = readme.lastIndexOf(`(${source})`);
    return index < 0 ? readme.length : index;
  };
  const manual = fs.globSync("docs/*.md").map((path) => `docs/${posix.basename(path.replaceAll("\\", "/"))}`);
  const others = [...manual.sort(), "CONTRIBUTING.md", "CHANGELOG.md"];
  return ["README.md", ...others.sort((first, second) => getOrder(first) - getOrder(second))];
}

const sources = listSources();

/**
 * A page's HTML and its headings. A link to a file that only the repository has becomes plain text.
 * @param {string} source
 */
function renderMarkdown(source) {
  const resolvePath = (/** @type {string} */ path) => posix.join(posix.dirname(source), path);
  const marked = new Marked(gfmHeadingId(), {
    renderer: {
      html: ({ text }) => escapeHtml(text),
      link(token) {
        if (URL.canParse(token.href) || token.href.startsWith("#")) return false;
        const [path, anchor] = token.href.split("#");
        const text = this.parser.parseInline(token.tokens);
        if (!sources.includes(resolvePath(path))) return text;
        return `<a href="${getPageName(resolvePath(path))}${anchor ? `#${escapeHtml(anchor)}` : ""}">${text}</a>`;
      },
      image({ href, text }) {
        fs.copyFileSync(resolvePath(href), join(outputDirectory, posix.basename(href)));
        return `<img src="${escapeHtml(posix.basename(href))}" alt="${escapeHtml(text)}" loading="lazy">`;
      },
      // What scrolls sideways must be reachable by keyboard.
      code: ({ text }) => `<pre tabindex="0"><code>${escapeHtml(text)}</code></pre>`,
      table(token) {
        return `<div class="table" tabindex="0">${Renderer.prototype.table.call(this, token)}</div>`;
      },
    },
  });
  const html = marked.parse(readText(source), { async: false });
  const headings = getHeadingList();
  const title = source === "README.md" ? "Overview" : escapeHtml(headings[0].raw);
  return { name: getPageName(source), title, html, sections: headings.filter(({ level }) => level === 2) };
}

/**
 * @param {ReturnType<typeof renderMarkdown>} page
 * @param {ReturnType<typeof renderMarkdown>[]} pages
 */
function formatPage(page, pages) {
  const tabs = Object.entries(TABS).map(([label, route]) => `<a href="../#/${route}">${label}</a>`);
  const pageLinks = pages.map(
    ({ name, title }) => `<a href="${name}"${name === page.name ? ' aria-current="page"' : ""}>${title}</a>`,
  );
  const sectionLinks = page.sections.map(({ id, raw }) => `<a href="#${id}">${escapeHtml(raw)}</a>`);
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'self'; img-src 'self'">
<title>${page.title} · Plyglass docs</title>
<link rel="icon" href="../pieces/black-knight.svg">
<link rel="stylesheet" href="docs.css">
</head>
<body>
<header class="site-header">
<a class="brand" href="../">plyglass</a>
<nav class="tabs" aria-label="Sections">${tabs.join("")}</nav>
<a class="docs-link" href="index.html" aria-current="page">Docs</a>
</header>
<main class="docs">
<nav class="contents" aria-label="On this page"><b>On this page</b>${sectionLinks.join("")}</nav>
<article class="card">${page.html}</article>
<nav class="pages" aria-label="Docs"><b>Docs</b>${pageLinks.join("")}</nav>
</main>
</body>
</html>
`;
}

fs.mkdirSync(outputDirectory, { recursive: true });
const pages = sources.map(renderMarkdown);
for (const page of pages) fs.writeFileSync(join(outputDirectory, page.name), formatPage(page, pages));
const styles = STYLE_SHEETS.map((name) => readText(`web/styles/${name}.css`));
fs.writeFileSync(join(outputDirectory, "docs.css"), styles.join("\n"));
