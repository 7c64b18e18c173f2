import { readFileSync } from "node:fs";
import {
  expect,
  exportFile,
  getButton,
  getField,
  openPage,
  readJsonLines,
  selectOption,
  startEvaluation,
  waitUntilFinished,
} from "../support/fixtures.js";
import { formatCompletion, serveChat } from "../support/services.js";
import {
  createRandom,
  delayEvaluation,
  readStore,
  readVersion1Storage,
  submitText,
  test,
  writeStorage,
} from "../support/tabs.js";

const findEntry = (storage, name) => storage.stores.entries.find(([, entry]) => entry.name === name);
const getRunUrl = (site, storage, name) => `${site}#/run/${findEntry(storage, name)[0][0]}`;
const getMoves = (page) => page.getByRole("group", { name: "Moves" });

test("version 1's runs of every kind, library, games and preferences open whole", async ({ page, site }) => {
  const storage = readVersion1Storage();
  await writeStorage(page, site, storage);
  for (const [name, expectedProgress] of [
    ["finished tactics", "Finished: 3 puzzles"],
    ["paused tactics", "1 of 3 puzzles, paused"],
    ["scored traces", "Finished: 3 puzzles"],
    ["sweep", "Finished: 6 results"],
    ["match", "Finished: 2 games"],
    ["chat", "Finished: 2 answers"],
  ]) {
    await page.goto(`${site}#/runs`);
    await page.getByRole("link", { name, exact: true }).click();
    await expect(page.getByText(expectedProgress)).toBeVisible();
    await expect(getField(page, "Name of the run")).toHaveValue(name);
    await expect(page.getByRole("alert")).toHaveCount(0);
  }
  for (const name of ["headers", "records"]) {
    expect(await readStore(page, name)).toEqual(storage.stores[name].map(([, text]) => text));
  }
  await page.goto(`${site}#/models`);
  await expect(getField(page, "Public address of tiny")).toHaveValue("owner/tiny");
  await page.goto(`${site}#/go`);
  await selectOption(page, "Problem set", "own.sgf");
  await expect(page.getByText("30 kyu")).toBeVisible();
  await page.goto(site);
  await expect(getField(page, "Show the model's answer at once")).not.toBeChecked();
  await selectOption(page, "Puzzle set", "puzzles.jsonl");
  await expect(page.getByText("1 of 3")).toBeVisible();
  await page.goto(`${site}#/play`);
  await expect(getMoves(page)).toHaveText("1.e4Nc62.Nf3Na5");
  await expect(getField(page, "Level 4")).toBeChecked();
  await submitText(page, "Type a move", "d3");
  await expect(getMoves(page).getByRole("button")).toHaveCount(6);
  expect(readFileSync(await exportFile(page, "PGN"), "utf8")).toContain('[Black "tiny"]');
  await page.goto(`${site}#/game/${JSON.parse(storage.localStorage["plyglass.shared-game"])[0]}`);
  await expect(getMoves(page)).toHaveText("1.e4Nc6");
  await page.getByRole("link", { name: "Open your continuation" }).click();
  await expect(getMoves(page)).toHaveText("1.e4Nc62.Nc3Na5");
});

test("a second tab follows a running run, and its rename loses nothing", async ({ page, site, context, openTab }) => {
  await delayEvaluation(context, 400);
  await startEvaluation(page, site, { limit: 60 });
  await expect(page.getByText(/about .* left/)).toBeVisible();
  const second = await openTab(page.url());
  await expect(second.getByText(/of 60 puzzles, running in another tab/)).toBeVisible();
  await submitText(second, "Name of the run", "renamed");
  await expect(getField(page, "Name of the run")).toHaveValue("renamed");
  await getButton(page, "Pause").click();
  await expect(second.getByText(/paused/)).toBeVisible();
  await getButton(second, "Resume").click();
  await expect(page.getByText(/running in another tab/)).toBeVisible();
  await waitUntilFinished(page);
  await second.close();
  await page.goto(`${site}#/runs`);
  await page.reload();
  await expect(page.getByRole("row", { name: /^renamed/ })).toContainText("finished");
});

test("a run whose tab is closed reads as paused, and another tab finishes it", async ({
  page,
  site,
  context,
  openTab,
}) => {
  await delayEvaluation(context, 400);
  const first = await openTab(site);
  await page.goto(`${site}#/runs`);
  await startEvaluation(first, site, { limit: 50 });
  await expect(page.getByText(/^[1-9]\d* of 50, running in another tab/)).toBeVisible();
  await page.getByRole("link", { name: / on mined/ }).click();
  await first.close();
  await expect(page.getByText(/paused/)).toBeVisible();
  await getButton(page, "Resume").click();
  await waitUntilFinished(page);
  expect(await readStore(page, "records")).toHaveLength(50);
});

test("a match that runs in one tab is not called paused in another", async ({ page, site, openTab }) => {
  await page.goto(`${site}#/match`);
  await selectOption(page, "Opponent", "a random mover");
  await getField(page, "Games").fill("200");
  await getButton(page, "Start the match").click();
  await expect(getField(page, "Name of the run")).toBeVisible();
  const second = await openTab(page.url());
  await expect(second.getByText(/^[1-9]\d* of 200 games, running in another tab/)).toBeVisible();
  await getButton(page, "Pause").click();
  await expect(second.getByText(/paused/)).toHaveText(await page.getByText(/paused/).textContent());
});

test("reloads of two tabs at seeded random moments lose no record", async ({ page, site, context, openTab }) => {
  const random = createRandom(20270107);
  await delayEvaluation(context, 250);
  await startEvaluation(page, site, { limit: 100 });
  await expect(getField(page, "Name of the run")).toBeVisible();
  const second = await openTab(page.url());
  for (let round = 0; round < 8; round++) {
    await page.waitForTimeout(random() * 1500);
    await (random() < 0.6 ? page : second).reload();
    if (round % 3 === 0) await submitText(second, "Name of the run", `round ${round}`);
  }
  for (const tab of [page, second]) {
    await waitUntilFinished(tab);
    await expect(getField(tab, "Name of the run")).toHaveValue("round 6");
    expect(readJsonLines(await exportFile(tab, "JSONL")).map((row) => row.index)).toEqual([...Array(100).keys()]);
  }
  expect(await readStore(page, "entries")).toMatchObject([{ name: "round 6", progress: [100, 100] }]);
});

for (const deletingTab of ["its own tab", "another tab"]) {
  test(`a chat run deleted in ${deletingTab} takes no late answer`, async ({ page, site, openTab }) => {
    const server = await serveChat(() => formatCompletion('{"move": "A1"}'), { delay: 2000 });
    const list = deletingTab === "another tab" ? await openTab(`${site}#/runs`) : page;
    await page.goto(`${site}#/chat`);
    await getField(page, "Endpoint").fill(server.url);
    await getField(page, "Model 1").fill("one");
    await getButton(page, "Estimate the cost").click();
    await getButton(page, "Start").click();
    await expect.poll(() => server.requests.length).toBeGreaterThan(0);
    await openPage(list, "Results");
    await getButton(list, "Delete").click();
    await expect(list.getByText("Nothing yet.")).toBeVisible();
    if (list !== page) await expect(page.getByText("This run was deleted")).toBeVisible();
    const requestCount = server.requests.length;
    await page.waitForTimeout(2500);
    for (const name of ["entries", "headers", "records"]) expect(await readStore(page, name)).toEqual([]);
    expect(server.requests).toHaveLength(requestCount);
    server.close();
  });
}

test("a failed read is reported, and never taken for an empty store", async ({ page, site }) => {
  const storage = readVersion1Storage();
  await writeStorage(page, site, storage);
  await page.addInitScript(() => {
    const getAll = IDBObjectStore.prototype.getAll;
    IDBObjectStore.prototype.getAll = function (...parameters) {
      if (localStorage.failingStores?.includes(this.name)) throw new DOMException("disk error", "UnknownError");
      return getAll.apply(this, parameters);
    };
  });
  const failReads = (names) => page.evaluate((names) => localStorage.setItem("failingStores", names), names);
  await failReads("entries headers records library");
  for (const route of ["#/runs", "#/models", getRunUrl("", storage, "chat")]) {
    await page.goto(site + route);
    await expect(page.getByRole("alert").first()).toContainText(/runs could not be read.*disk error/);
    await expect(page.getByText(/Opening…|Nothing yet|not in this browser/)).toHaveCount(0);
  }
  await failReads("");
  await page.goto(getRunUrl(site, storage, "paused tactics"));
  await expect(page.getByText("1 of 3 puzzles, paused")).toBeVisible();
  await failReads("records");
  await getButton(page, "Resume").click();
  await expect(page.getByText(/This run could not be read.*disk error/)).toBeVisible();
  await failReads("");
  expect(await readStore(page, "records")).toHaveLength(storage.stores.records.length);
});

test("damaged stored data is reported and left as it is", async ({ page, site }) => {
  const storage = readVersion1Storage();
  const { stores } = storage;
  const findLastRecord = (name) => stores.records.findLast(([[id]]) => id === findEntry(storage, name)[0][0]);
  const findItem = (name) => stores.library.find(([, [item]]) => item.subject?.name === name);
  const urls = ["finished tactics", "match", "sweep"].map((name) => getRunUrl(site, storage, name));
  findLastRecord("finished tactics")[1] = '{"index": 2, "puz';
  findLastRecord("match")[1] = 7;
  findEntry(storage, "sweep")[1] = { name: 5 };
  findItem("puzzles.jsonl")[1][1][0].blob = btoa("PuzzleId,FEN,Moves\nx,6k1/5ppp/8/8/8/8/8/4R1K1 w - - 0 1,e1e8");
  findItem("own.sgf")[1] = "damaged";
  storage.localStorage["plyglass.game"] = '["","1.cut"]';
  await writeStorage(page, site, storage);
  for (const [url, expectedText] of [
    [`${site}#/runs`, "its stored entry is damaged"],
    [urls[0], "stored record 3 is damaged"],
    [urls[1], "stored record 2 is damaged"],
    [urls[2], "Finished: 6 results"],
    [`${site}#/models`, /The stored item \w+ is damaged/],
    [`${site}#/puzzle/${findItem("puzzles.jsonl")[0][0]}`, /copy of puzzles.jsonl is damaged \(expected the hash/],
    [`${site}#/play`, "The saved game is damaged"],
  ]) {
    await page.goto(url);
    await expect(page.getByText(expectedText)).toBeVisible();
  }
  expect(await readStore(page, "records")).toEqual(stores.records.map(([, value]) => value));
  expect(await readStore(page, "entries")).toContainEqual({ name: 5 });
  expect(await readStore(page, "library")).toContain("damaged");
  expect(await page.evaluate(() => localStorage["plyglass.game"])).toBe('["","1.cut"]');
  await getButton(page, "Discard it").click();
  await expect(page.getByText("Your move.")).toBeVisible();
});

test("storage is made persistent, a run is flushed to disk, and its records are freed once it is left", async ({
  page,
  site,
}) => {
  await page.addInitScript(() => {
    self.calls = [];
    StorageManager.prototype.persist = async () => self.calls.push("persist") < 0;
    for (const method of ["put", "getAll"]) {
      const original = IDBObjectStore.prototype[method];
      IDBObjectStore.prototype[method] = function (...parameters) {
        self.calls.push(`${method} ${this.name}${this.transaction.durability === "strict" ? " strict" : ""}`);
        return original.apply(this, parameters);
      };
    }
  });
  const takeCalls = () => page.evaluate(() => self.calls.splice(0));
  await startEvaluation(page, site, { limit: 5 });
  await waitUntilFinished(page);
  await openPage(page, "Results");
  await expect(page.getByText("did not grant persistent storage")).toBeVisible();
  await page.waitForTimeout(2100);
  const calls = await takeCalls();
  expect(calls).toEqual(expect.arrayContaining(["persist", "put headers strict"]));
  expect(calls.findLast((call) => call.startsWith("put"))).toBe("put entries strict");
  await page.goBack();
  await expect(page.getByText("Finished: 5 puzzles")).toBeVisible();
  expect(await takeCalls()).toContain("getAll records");
});
