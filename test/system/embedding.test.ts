import { join } from "node:path"
import { expect, test } from "vitest"
import { DONE, HERMES, setUp, shell } from "../support/harness.ts"

// EMBEDDED_RUNS=2000 npx vitest run embedding
const RUNS = Number(process.env.EMBEDDED_RUNS ?? 400)

const PROGRAM = `
  import * as fs from "node:fs"
  import { setTimeout as sleep } from "node:timers/promises"
  const { run } = await import(${JSON.stringify(join(HERMES, "../index.js"))})
  const { signal } = new AbortController()
  const once = async (at) => {
    const turn = run({ query: "Go.", signal })
    if (at % 4 === 0) for await (const event of turn) if (event.type === "tool_result") break
    const { exit_code, error } = await turn.result
    if (exit_code !== (at % 4 === 0 ? 130 : 0)) throw new Error(error)
  }
  const children = () => fs.readFileSync("/proc/self/task/" + process.pid + "/children", "utf8")
  const after = async (count) => {
    for (let done = 0; done < count; done += 8) await Promise.all(Array.from({ length: 8 }, (_, at) => once(at)))
    for (let waits = 0; waits < 500 && (waits < 20 || children()); waits++) await sleep(10)
    gc()
    return { heap: process.memoryUsage().heapUsed, descriptors: fs.readdirSync("/proc/self/fd").length, children: children() }
  }
  console.log(JSON.stringify([await after(200), await after(${RUNS})]))`

test("runs in one process leave no memory, descriptor or child behind", async () => {
  const t = await setUp(({ results }) => (results.length ? DONE : shell("sleep 60 & echo started")), { git: true })
  const { stdout, stderr } = await t.launch("node", ["--expose-gc", "--input-type=module", "-e", PROGRAM]).done
  expect(stderr).toBe("")
  const [warm, last] = JSON.parse(stdout)
  expect(last.children).toBe("")
  expect(last.descriptors).toBe(warm.descriptors)
  // Compiled code still grows a little; a session that was kept would weigh far more.
  expect((last.heap - warm.heap) / RUNS).toBeLessThan(4000)
})
