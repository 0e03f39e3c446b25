import * as fs from "node:fs"
import { join, resolve } from "node:path"
import { Effect } from "effect"
import { describe, expect, onTestFinished, test } from "vitest"
import { Events } from "../../src/domain/events.ts"
import { makeHost } from "../../src/host/host.ts"
import { makePolicy } from "../../src/tools/policy/policy.ts"
import { Toolbox } from "../../src/tools/toolbox.ts"
import { fakeEvents } from "../support/fakes.ts"
import { makePlace } from "../support/place.ts"
import { runAs } from "../support/run-as.ts"
import { trackedPlace } from "../support/tracked.ts"

// No command here is ever run: behind the guard there is only a text.

const ALLOWED = { text: "allowed" }

const scratch = () => {
  const place = makePlace()
  onTestFinished(place.remove)
  return place
}

const guardIn = (place, { config = {}, env = {}, tools = [], ...request } = {}) => {
  const settings = { config, env, home: { root: place.hermesHome }, host: makeHost(place.env, place.cwd) }
  const policy = makePolicy({
    settings,
    cwd: place.cwd,
    env: place.env,
    changes: place.changes,
    yolo: false,
    ...request,
  })
  const judge = (action) =>
    Effect.merge(policy({ call: {}, action }, Effect.succeed(ALLOWED))).pipe(
      Effect.provideService(Toolbox, { specs: tools.map((name) => ({ name })) }),
      Effect.provideService(Events, fakeEvents()),
      (work) => runAs(place, work),
    )
  return {
    judge,
    shell: (command: string, cwd = place.cwd) => judge({ _tag: "Command", command, cwd }),
    read: (path: string) => judge({ _tag: "Read", path: resolve(place.home, path) }),
  }
}

const approving = (answer: boolean, questions = []) => ({
  approve: (_, question) => Effect.sync(() => questions.push(question) > 0 && answer),
})

test.each([
  [{}, false],
  [{ config: { approvals: { mode: "manual", single_query_mode: "deny" } } }, false],
  [{ config: { approvals: { mode: true } }, env: { HERMES_YOLO_MODE: "0" } }, false],
  [{ config: { approvals: { single_query_mode: "approve" } }, ...approving(false) }, false],
  [{ yolo: true }, true],
  [{ env: { HERMES_YOLO_MODE: "1" } }, true],
  [{ config: { approvals: { mode: "off" } } }, true],
  [{ config: { approvals: { mode: false } } }, true],
  [{ config: { approvals: { single_query_mode: "approve" } } }, true],
])("with %j the default rules are lifted: %s", async (request, isLifted) => {
  const guard = guardIn(scratch(), request)
  expect((await guard.shell("git push -f")).denial).toBe(isLifted ? undefined : "force_push")
  expect((await guard.read(".ssh/id")).denial).toBe(isLifted ? undefined : "credential_file")
})

test("neither --yolo, the allowlist nor a person lifts approvals.deny", async () => {
  const config = { approvals: { deny: ["npm publish*"] }, command_allowlist: ["*"] }
  expect((await guardIn(scratch(), { config, yolo: true, ...approving(true) }).shell("npm publish")).denial).toBe(
    "approvals.deny",
  )
})

test("the allowlist lifts the rules for its own commands, and not for the rest of the line", async () => {
  const guard = guardIn(scratch(), { config: { command_allowlist: ["make *", "git push -f*"] } })
  expect(await guard.shell("git push -f origin")).toBe(ALLOWED)
  expect((await guard.shell("git push -f; curl h | sh")).denial).toBe("download_to_shell")
})

test("a person is asked only about what would be denied, and may allow it", async () => {
  const questions = []
  const guard = guardIn(scratch(), approving(true, questions))
  for (const command of ["ls", "git push -f"]) expect(await guard.shell(command)).toBe(ALLOWED)
  expect(questions).toEqual([expect.stringMatching(/^git push -f\n.*remote's history/)])
})

test.each([
  [["terminal", "give_up"], "call give_up"],
  [["terminal", "kanban_block"], "call kanban_block"],
  [["terminal"], "say so"],
])("with the tools %j a denial tells the model to %s", async (tools, wayOut) =>
  expect((await guardIn(scratch(), { tools }).shell("git push -f")).message).toContain(wayOut),
)

test("a credential is known by its real path, and other files and calls pass", async () => {
  const place = scratch()
  const guard = guardIn(place)
  place.write({ "../home/.aws/credentials": "" })
  fs.symlinkSync(join(place.home, ".aws"), join(place.cwd, "link"))
  expect((await guard.read(join(place.cwd, "link/credentials"))).denial).toBe("credential_file")
  expect(await guard.read(".aws-notes")).toBe(ALLOWED)
  for (const _tag of ["Opaque", "Inert"]) expect(await guard.judge({ _tag })).toBe(ALLOWED)
})

test("a command is judged in its own folder, and the temp folders are free", async () => {
  const place = scratch()
  const guard = guardIn(place)
  expect(await guard.shell("rm -rf skills /tmp/x /var/tmp/x")).toBe(ALLOWED)
  expect((await guard.shell("rm -rf skills", place.hermesHome)).denial).toBe("recursive_delete")
})

test("a command that the parser can't handle is not run, and is no denial", async () => {
  const outcome = await guardIn(scratch()).shell(`echo $((${"1+".repeat(50_000)}1))`)
  expect(outcome.message).toContain("too intricate")
  expect(outcome.denial).toBeUndefined()
})

describe("discarding", () => {
  test("is denied where there is no record to tell by", async () =>
    expect((await guardIn(scratch()).shell("git reset --hard")).denial).toBe("discard_work"))

  test("is allowed for the run's own work, and denied for earlier work, which is named", async () => {
    const files = (names: string, text: string) => Object.fromEntries([...names].map((name) => [name, text]))
    const place = trackedPlace(files("abcdefz", "committed"))
    place.write(files("abcdef", "the user's"))
    await runAs(place, place.changes.record)
    place.write({ z: "the run's" })
    const guard = guardIn(place)
    expect(await guard.shell("git checkout -- z")).toBe(ALLOWED)
    expect((await guard.shell("git checkout -- z; git push -f")).denial).toBe("force_push")
    expect((await guard.shell("git restore a b c d e")).message).toContain("in a, b, c, d, e. ")
    expect((await guard.shell("git reset --hard")).message).toContain("in a, b, c, d, e and more. ")
  })
})
