import AxeBuilder from "@axe-core/playwright";
import { expect, getButton, getField, runCli, selectOption, test, waitUntilFinished } from "../support/fixtures.js";

const getCheckbox = (page, name) => page.getByRole("checkbox", { name, exact: true });

async function expectAccessible(page) {
  expect((await new AxeBuilder({ page }).analyze()).violations).toEqual([]);
}

test("a suite has a cell for each pair, takes any metric, grows, and is verified by its link", async ({
  page,
  site,
}) => {
  await page.goto(`${site}#/suite`);
  await getCheckbox(page, "lichess").check();
  await getField(page, "Puzzle limit").fill("6");
  await expectAccessible(page);
  await getButton(page, "Run the suite").click();
  await expect(page.getByText("Finished: 30 results")).toBeVisible({ timeout: 150_000 });
  await expect(page.getByText(/Not run on lichess, as .* only positions: three-token/)).toBeVisible();
  await expect(page.getByText(/for 4 comparisons/)).toBeVisible();
  await selectOption(page, "Metric", "Log-loss");
  await expect(page.getByText(/no result with this metric: Random mover/)).toBeVisible();
  await page.getByText("Every paired test").click();
  await expect(page.getByRole("row", { name: /^mined control-hrm-2 three-token 6 / })).toBeVisible();
  await expectAccessible(page);
  const link = await getField(page, "Link").inputValue();

  await page.goto(`${site}#/suite`);
  await selectOption(page, "Start from", "Suite of 3 solvers on mined and lichess");
  await getCheckbox(page, "lan-hrm").check();
  await getButton(page, "Run the suite").click();
  await expect(page.getByText("Finished: 36 results")).toBeVisible({ timeout: 150_000 });

  await page.goto(link);
  await expect(page.getByRole("heading", { name: /^Log-loss/ })).toBeVisible();
  await getButton(page, "Rerun it all").click();
  await expect(page.getByText("marks equal the rerun's")).toBeInViewport({ timeout: 150_000 });
  await expect(page.getByText("Identical")).toHaveCount(5);
});

test("a tournament is rated, shows each match's games, and replays from its link", async ({ page, site }) => {
  await page.goto(`${site}#/tournament`);
  await getField(page, "Games in each match").fill("2");
  await page.getByText("More settings").click();
  await getField(page, "Max plies").fill("16");
  await expectAccessible(page);
  await getButton(page, "Start the tournament").click();
  await waitUntilFinished(page);
  await expect(page.getByRole("row", { name: /^\d\. three-token/ })).toHaveCount(2);
  await selectOption(page, "Look inside a match", "three-token against Random mover");
  await expect(page.getByRole("heading", { name: /^Game 1: / })).toBeVisible();
  await page.goto(await getField(page, "Link").inputValue());
  await getButton(page, "Replay the tournament").click();
  await expect(page.getByText("Identical")).toHaveCount(3, { timeout: 150_000 });
});

test("a link from the command line shows its ratings", async ({ page, site }) => {
  const { stdout } = await runCli(["tournament", "--model", "board-hrm", "--random", "--games", 2, "--helper", "on"]);
  await page.goto(`${site}#${stdout.split("#")[1]}`);
  await expect(page.getByRole("row", { name: /^\d\. board-hrm -?\d+ \[/ })).toBeVisible();
  await expectAccessible(page);
});
