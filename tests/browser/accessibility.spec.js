import AxeBuilder from "@axe-core/playwright";
import { expect, getField, startEvaluation, test, waitUntilFinished } from "../support/fixtures.js";

for (const [width, colorScheme] of [
  [360, "dark"],
  [1440, "light"],
]) {
  test(`every page fits ${width} pixels in ${colorScheme}, and axe finds nothing serious`, async ({ page, site }) => {
    await page.setViewportSize({ width, height: 900 });
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    await startEvaluation(page, site, { limit: 30 });
    await waitUntilFinished(page);
    const pages = ["", "evaluate", "play", "match", "go", "chat", "runs", "models", "benchmark"].map(
      (name) => `${site}#/${name}`,
    );
    pages.push(`${site}docs/protocols.html`);
    for (const address of [page.url(), await getField(page, "Link").inputValue(), ...pages]) {
      await page.goto(address);
      await expect(page.getByRole("heading", { level: 1 })).toBeVisible();
      await expect(page.locator(".busy")).toHaveCount(0);
      const { violations } = await new AxeBuilder({ page }).analyze();
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      expect(
        serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
        address,
      ).toEqual([]);
      expect(await page.evaluate(() => document.documentElement.scrollWidth), address).toBeLessThanOrEqual(width);
    }
  });
}
