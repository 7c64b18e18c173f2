import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, getButton, getField, openPage, ROOT } from "../support/fixtures.js";
import { COMMIT, serveHub } from "../support/services.js";
import {
  answerDialogs,
  readStore,
  readVersion1Storage,
  STORED,
  submitText,
  test,
  writeStorage,
} from "../support/tabs.js";

const FILE_NAMES = ["config.json", "model.safetensors", "vocab.json"];
const getPath = (step, name) => join(ROOT, `assets/models/board-hrm/step_${step}`, name);
const getPaths = (step) => FILE_NAMES.map((name) => getPath(step, name));
const REPOSITORY = Object.fromEntries(
  [1000, 4000].flatMap((step) => FILE_NAMES.map((name) => [`step_${step}/${name}`, readFileSync(getPath(step, name))])),
);

const getNames = (page) => page.getByRole("region", { name: "Kept in this browser" }).getByRole("rowheader");
const getChosenModel = (page) => page.getByRole("combobox", { name: "Model", exact: true }).locator("option:checked");

async function openModels(page, site, server) {
  await page.goto(`${site}#/models`);
  await page.getByText("A private repository, or a mirror").click();
  await getField(page, "Hub").fill(server.url);
}

async function downloadModel(page, address, buttonName) {
  await submitText(page, "Model's Hub id or URL", address);
  await page.getByRole("button", { name: buttonName }).click();
}

test("weights that are already stored keep their index in a sweep and their address", async ({ page, site }) => {
  const server = await serveHub(REPOSITORY);
  await openModels(page, site, server);
  await downloadModel(page, "owner/name", /^Download all 2/);
  await expect(getChosenModel(page)).toHaveText("name/step_4000");
  await getField(page, "Add a model: files").setInputFiles(getPaths(1000));
  await expect(getChosenModel(page)).toHaveText("name/step_1000");
  await getField(page, "Add a model: directory").setInputFiles(join(ROOT, "assets/models/board-hrm"));
  await expect(getChosenModel(page)).toHaveText("board-hrm/step_16000");
  await page.reload();
  const series = ["board-hrm/step_1000", "board-hrm/step_4000", "board-hrm/step_16000"];
  await expect(getNames(page)).toHaveText([...series, "name/step_1000", "name/step_4000"]);
  await getButton(page, "Remove board-hrm/step_1000").click();
  await expect(getNames(page)).toHaveText([...series.slice(1), "name/step_1000", "name/step_4000"]);
  await expect(getField(page, "Public address of name/step_1000")).toHaveValue(`owner/name@${COMMIT}/step_1000`);
  expect(await readStore(page, "library")).toHaveLength(3);
  server.close();
});

test("a typed address never replaces a download, and loose files get names of their own", async ({ page, site }) => {
  const server = await serveHub(REPOSITORY);
  await openModels(page, site, server);
  await getField(page, "Add a model: files").setInputFiles(getPaths(16000));
  await submitText(page, "Public address of my model", "not an address");
  await expect(page.getByRole("alert")).toContainText("is not a Hub id");
  await submitText(page, "Public address of my model", `owner/name@${COMMIT}/step_1000`);
  await expect(page.getByRole("alert")).toHaveCount(0);
  await expect(getChosenModel(page)).toHaveText("my model");
  await downloadModel(page, "owner/name/step_1000", /^Download/);
  await expect(getChosenModel(page)).toHaveText("name/step_1000");
  await getField(page, "Add a model: files").setInputFiles(getPaths(4000));
  await expect(getChosenModel(page)).toHaveText("my model (2)");
  await downloadModel(page, "owner/name/step_1000", /^Download/);
  await expect(getChosenModel(page)).toHaveText("name/step_1000");
  expect(server.downloads).toHaveLength(FILE_NAMES.length);
  server.close();
});

test("Remove asks, and names the unfinished run that needs the file", async ({ page, site }) => {
  await writeStorage(page, site, readVersion1Storage());
  await page.goto(`${site}#/models`);
  const questions = answerDialogs(page, false);
  await getButton(page, "Remove tiny").click();
  await expect
    .poll(() => questions)
    .toEqual([expect.stringMatching(/^Remove “tiny”.*without it: “paused tactics”\.$/)]);
  expect(await readStore(page, "library")).toHaveLength(3);
});

test("a model that one tab removes is gone in every tab, and an edit does not bring it back", async ({
  page,
  site,
  context,
  openTab,
}) => {
  await page.goto(`${site}#/models`);
  const second = await openTab(`${site}#/models`);
  await getField(page, "Add a model: files").setInputFiles(join(STORED, "tiny.plyglass"));
  await expect(getNames(second)).toHaveText(["tiny"]);
  // This tab receives no notification, as if it edited before the message arrived.
  await context.addInitScript(() => {
    BroadcastChannel.prototype.addEventListener = () => {};
  });
  const stale = await openTab(`${site}#/models`);
  await expect(getNames(stale)).toHaveText(["tiny"]);
  await getButton(second, "Remove tiny").click();
  await expect(page.getByText("Nothing yet.")).toBeVisible();
  await expect(getChosenModel(page)).toHaveCount(0);
  await submitText(stale, "Public address of tiny", "owner/tiny");
  await expect(stale.getByText("Nothing yet.")).toBeVisible();
  expect(await readStore(page, "library")).toEqual([]);
});

test("a download continues on another page, and a reload asks first", async ({ page, site }) => {
  const server = await serveHub(REPOSITORY);
  const barrier = Promise.withResolvers();
  await page.route(`${server.url}/**/model.safetensors`, (route) => barrier.promise.then(() => route.continue()));
  await openModels(page, site, server);
  await downloadModel(page, "owner/name", /^Download all 2/);
  await openPage(page, "Results");
  await expect(page.getByRole("region", { name: "Download" })).toContainText("Downloading");
  const questions = answerDialogs(page, false);
  await page.evaluate(() => location.reload());
  await expect.poll(() => questions).toEqual(["beforeunload"]);
  barrier.resolve();
  await expect(page.getByText("name/step_4000 is downloaded")).toBeVisible();
  await page.reload();
  expect(questions).toHaveLength(1);
  expect(await readStore(page, "library")).toHaveLength(2);
  server.close();
});
