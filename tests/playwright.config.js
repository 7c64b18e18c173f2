import { defineConfig } from "@playwright/test";
import { launchOptions } from "./support/site.js";

export default defineConfig({
  testDir: "browser",
  outputDir: "test-results",
  timeout: 180_000,
  expect: { timeout: 30_000 },
  workers: 1,
  reporter: "list",
  use: { launchOptions, serviceWorkers: "block", actionTimeout: 30_000 },
});
