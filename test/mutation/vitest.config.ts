import { Tinypool } from "tinypool"
import { defineConfig } from "vitest/config"
import { BaseSequencer } from "vitest/node"
import { area } from "./areas.mjs"

// Vitest replaces its worker after every run, and loading Effect anew would take most of each mutant's time.
Tinypool.prototype.recycleWorkers = async () => {}

const include = area.tests.map((name) => `test/unit/${name}.test.ts`)
const placeOf = ({ moduleId }) => include.findIndex((path) => moduleId.endsWith(path))

class InOrder extends BaseSequencer {
  async sort(files) {
    return files.toSorted((a, b) => placeOf(a) - placeOf(b))
  }
}

export default defineConfig({
  cacheDir: ".cache",
  test: {
    include,
    sequence: { sequencer: InOrder },
    poolOptions: { threads: { isolate: false } },
    setupFiles: ["test/mutation/reset.ts"],
    // Longer than Stryker's own limit, so that a hang is counted as a timeout.
    testTimeout: 600_000,
  },
})
