import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { globSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { expect, openExplanation, ROOT, test } from "../support/fixtures.js";

const PACKAGE_DIRECTORY = resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "package");

test("the wheel, installed alone, evaluates and then shows its run with the embedded models", async ({ page }) => {
  const [wheel] = globSync(join(PACKAGE_DIRECTORY, "*.whl"));
  expect(statSync(wheel).size).toBeLessThan(90e6);
  const environment = test.info().outputPath("environment");
  const runDirectory = test.info().outputPath("run");
  execFileSync("python", ["-m", "venv", "--without-pip", environment]);
  execFileSync("python", ["-m", "pip", "--python", environment, "install", "--no-index", "--no-deps", wheel]);
  const options = { cwd: environment, env: { PATH: "" } };
  const script = "import plyglass, sys; plyglass.run_command('eval', model='lan-causal', limit=7, out=sys.argv[1])";
  execFileSync(join(environment, "bin/python"), ["-c", script, runDirectory], options);
  expect(globSync(join(environment, "share/**/*.safetensors"))).toEqual([]);

  const server = spawn(join(environment, "bin/plyglass"), ["view", runDirectory, "--port", "0"], options);
  try {
    const [url] = await once(createInterface(server.stdout), "line");
    await page.goto(url.replace("localhost", "127.0.0.1"));
    await expect(page.getByText(/^Finished: 7 /)).toBeVisible();
    await expect((await openExplanation(page)).locator(".explain-answer")).toContainText("%");
  } finally {
    server.kill();
  }
});
