import { expect, getField, openPage, test } from "../support/fixtures.js";

test("each page highlights its tab and sets the title, and an incomplete address is not found", async ({
  page,
  site,
}) => {
  const currentTab = page.getByRole("navigation", { name: "Sections" }).locator("[aria-current]");
  for (const [fragment, tab, title] of [
    ["#/puzzle/mined", "Puzzles", "Chess puzzles"],
    ["#/go/tsumego", "Puzzles", "Go problems"],
    ["#/chat", "Evaluate", "Chat models"],
    ["#/run/0", "Results", "Results"],
    ["#/models", "Models", "Models"],
  ]) {
    await page.goto(site + fragment);
    await expect(currentTab).toHaveText(tab);
    await expect(page).toHaveTitle(`${title} · Plyglass`);
  }
  await page.goto(`${site}#/compare/0`);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("There is no such page");
  await expect(currentTab).toHaveCount(0);
});

test("every tab and sub-tab is on a phone's screen, and opens its page", async ({ page, site }) => {
  await page.setViewportSize({ width: 360, height: 560 });
  await page.goto(site);
  for (const [tab, subTab] of [["Puzzles", "Go problems"], ["Evaluate", "Chat models"], ["Models"]]) {
    await openPage(page, tab, subTab);
    await expect(page).toHaveTitle(`${subTab ?? tab} · Plyglass`);
    for (const link of await page.getByRole("navigation").getByRole("link").all()) {
      await expect(link).toBeInViewport({ ratio: 1 });
    }
  }
});

test.describe("a term", () => {
  test.use({ hasTouch: true, viewport: { width: 360, height: 560 } });

  test("explains itself on hover, focus and tap, inside the screen", async ({ page, site }) => {
    await page.goto(`${site}#/match`);
    const term = page.getByText("Mate helper", { exact: true });
    const tooltip = page.getByRole("tooltip");
    for (const action of ["hover", "focus", "tap"]) {
      await term[action]();
      await expect(tooltip).toContainText("forced mate");
      await expect(tooltip).toBeInViewport({ ratio: 1 });
      await page.keyboard.press("Escape");
      await expect(tooltip).toBeHidden();
    }
    await term.tap();
    await page.getByRole("heading", { level: 1 }).tap();
    await expect(tooltip).toBeHidden();
  });
});

test("every link and image in the docs has its target, and the pages fit a phone", async ({ page, site }) => {
  await page.setViewportSize({ width: 360, height: 560 });
  await page.goto(site);
  await page.getByRole("contentinfo").getByRole("link", { name: "Docs" }).click();
  const listUrls = (locator) => locator.evaluateAll((elements) => elements.map(({ href, src }) => href ?? src));
  await expect(page).toHaveTitle("Overview · Plyglass docs");
  const pageUrls = await listUrls(page.getByRole("navigation", { name: "Docs" }).getByRole("link"));
  expect(pageUrls).toContain(`${site}docs/glossary.html`);
  const targets = new Set(pageUrls);
  const links = [];
  for (const url of pageUrls) {
    await page.goto(url);
    expect(await page.evaluate(() => document.documentElement.scrollWidth), url).toBeLessThanOrEqual(360);
    const ids = await page.locator("[id]").evaluateAll((elements) => elements.map(({ id }) => id));
    for (const id of ids) targets.add(`${url}#${id}`);
    links.push(...(await listUrls(page.locator("main a"))));
    for (const image of await listUrls(page.locator("img"))) await expect(await page.request.get(image)).toBeOK();
  }
  expect(links.filter((link) => link.startsWith(site) && !targets.has(link))).toEqual([]);
});

test("the code of a sign-in is exchanged for a key, and removed from the address", async ({ page, site }) => {
  // The exchange is answered inside the page, so no request is sent.
  await page.addInitScript(() => {
    sessionStorage.setItem("plyglass.verifier", '"verifier"');
    const fetchFile = fetch;
    self.fetch = async (request, ...parameters) => {
      if (request.method !== "POST") return fetchFile(request, ...parameters);
      self.exchange = await request.json();
      await new Promise((resolve) => setTimeout(resolve, 200));
      return Response.json({ key: "sk-not-a-real-key" });
    };
  });
  await page.goto(`${site}?code=abc`);
  await expect(getField(page, "Key")).toHaveValue("sk-not-a-real-key");
  expect(await page.evaluate(() => self.exchange)).toMatchObject({ code: "abc", code_verifier: "verifier" });
  expect(page.url()).toBe(`${site}#/chat`);
});
