import { Tinypool } from "tinypool"
import { defineConfig } from "vitest/config"
import { area } from "./areas.mjs"

// Vitest replaces its worker after every run, and loading Effect anew would take most of each mutant's time.
Tinypool.prototype.recycleWorkers = async () => {}

export default defineConfig({
  cacheDir: ".cache",
  test: {
    include: area.tests.map((subject) => `test/unit/${subject}{,-*}.test.ts`),
    poolOptions: { threads: { isolate: false } },
    setupFiles: ["test/mutation/reset.ts"],
    // Longer than Stryker's own limit, so that a hang is counted as a timeout.
    testTimeout: 600_000,
  },
})
