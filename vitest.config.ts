import { defineConfig } from "vitest/config"

const project = (name: string, include: Array<string>, testTimeout: number) => ({
  test: { name, include, testTimeout, hookTimeout: testTimeout },
})

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      // Needs only Node, git and bash.
      project("default", ["test/unit/**/*.test.ts", "test/e2e/**/*.test.ts"], 60_000),
      // Needs the programs that .ci/run installs.
      project("system", ["test/system/**/*.test.ts"], 600_000),
      // Needs Hermes Agent itself.
      project("upstream", ["test/upstream/**/*.test.ts"], 300_000),
      // Needs a llama.cpp server with a model.
      project("real-model", ["test/real-model/**/*.test.ts"], 900_000),
    ],
  },
})
