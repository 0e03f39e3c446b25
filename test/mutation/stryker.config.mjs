import { area } from "./areas.mjs"

export default {
  mutate: [area.mutate],
  testRunner: "vitest",
  vitest: { configFile: "test/mutation/vitest.config.ts", related: false },
  // Stryker would read tsconfig.json with an API that TypeScript 7 no longer has.
  tsconfigFile: "none",
  disableTypeChecks: false,
  ignorePatterns: [".stryker", "dist"],
  tempDirName: ".stryker/work",
  warnings: { slow: false },
  concurrency: 2,
  // A timeout counts as a kill, so a busy machine must not cause one.
  timeoutMS: 30_000,
  timeoutFactor: 3,
  incremental: true,
  incrementalFile: `.stryker/${area.name}.json`,
  reporters: ["progress-append-only", "clear-text", "html"],
  clearTextReporter: { reportTests: false, reportMutants: false },
  htmlReporter: { fileName: `.stryker/${area.name}.html` },
}
