import * as fs from "node:fs"
import { hostname, tmpdir } from "node:os"
import { join } from "node:path"
import { Effect } from "effect"
import { expect, onTestFinished, test } from "vitest"
import { isAlive, makeOwner } from "../../src/host/owner.ts"

const makeHome = () => {
  const path = fs.mkdtempSync(join(tmpdir(), "hermes-test-"))
  onTestFinished(() => fs.rmSync(path, { recursive: true }))
  return { root: path, path }
}

const inScope = (home, use) => Effect.runSync(Effect.scoped(Effect.map(makeOwner(home), use)))

test("two owners in one process end apart", () => {
  const home = makeHome()
  inScope(home, (outer) => {
    const inner = inScope(home, String)
    expect([outer, inner].filter((owner) => isAlive(home, owner))).toEqual([outer])
  })
})

test("a dead process's lease is void at once, and another container's when it is no longer touched", () => {
  const home = makeHome()
  const [pid, birth, space] = inScope(home, String).split("-")
  const lease = (owner, ageSeconds) => {
    const [path, time] = [join(home.path, "headless/owners", owner), Date.now() / 1000 - ageSeconds]
    fs.writeFileSync(path, "")
    fs.utimesSync(path, time, time)
    return owner
  }
  expect(isAlive(home, lease(`${pid}-1-${space}-a`, 0))).toBe(false)
  expect(isAlive(home, lease(`${pid}-${birth}-${space}-b`, 3600))).toBe(true)
  expect(isAlive(home, lease("1-1-elsewhere-c", 0))).toBe(true)
  expect(isAlive(home, lease(`${pid}-${birth}-elsewhere-d`, 3600))).toBe(false)
})

test("format 1's owner is still understood", () => {
  const home = makeHome()
  const [pid, birth] = inScope(home, String).split("-")
  expect(isAlive(home, `${pid}:${birth}:${hostname()}`)).toBe(true)
  expect(isAlive(home, `${pid}:1:${hostname()}`)).toBe(false)
})
