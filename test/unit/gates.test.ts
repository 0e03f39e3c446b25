import * as fs from "node:fs"
import { join } from "node:path"
import { describe, expect, it, onTestFinished, test } from "@effect/vitest"
import { Clock, Effect, Either } from "effect"
import { Capture } from "../../src/backend/capture.ts"
import { makeMasker } from "../../src/config/mask.ts"
import { SystemError } from "../../src/domain/errors.ts"
import { Events } from "../../src/domain/events.ts"
import { makeToolbox, Toolbox } from "../../src/tools/toolbox.ts"
import { makeCheck, scriptOf } from "../../src/turn/gates/check.ts"
import { denialGate, makeGatekeeper } from "../../src/turn/gates/gate.ts"
import { requireChangeGate } from "../../src/turn/gates/require-change.ts"
import { schemaGate } from "../../src/turn/gates/schema.ts"
import { untouchedTests } from "../../src/turn/gates/untouched-tests.ts"
import { makeVerifier } from "../../src/turn/gates/verify.ts"
import { fakeEvents } from "../support/fakes.ts"
import { makePlace } from "../support/place.ts"

const ANSWER = { text: "Done." }
const PASSED = Either.right(ANSWER)
const BROKEN = new SystemError({ message: "disk full" })

const run = (work, events = fakeEvents()) => Effect.runSync(Effect.provideService(work, Events, events))
const objectionOf = (gate, answer = ANSWER, events?) => run(gate.check(answer), events).left

test("each reason has its own two second chances", () => {
  const refusing = (reason) => ({
    reason,
    check: (answer) =>
      Effect.succeed(answer.text === reason ? Either.left({ error: "No.", feedback: reason }) : Either.right(answer)),
  })
  const judge = makeGatekeeper([refusing("verify"), refusing("judge")])
  for (const text of ["verify", "judge", "verify", "judge"]) expect(run(judge({ text }))).toEqual(Either.left(text))
  expect(run(Effect.flip(judge({ text: "judge" })))).toMatchObject({ reason: "judge", message: "No." })
})

describe("--fail-on-denial", () => {
  test("passes a run with no denial", () => expect(run(denialGate([]).check(ANSWER))).toEqual(PASSED))

  test("names each rule once, from before a requeue too, and gives no second chance", () => {
    const events = fakeEvents()
    events.tally.denials.push({ rule: "force_push" }, { rule: "force_push" })
    expect(run(Effect.flip(makeGatekeeper([denialGate(["disk_write"])])(ANSWER)), events)).toMatchObject({
      reason: "denied",
      message: expect.stringContaining("(disk_write, force_push)"),
    })
  })
})

describe("--require-change", () => {
  const gate = (work) => requireChangeGate({ work }, () => "turn")

  test("passes on a change in the span that it is asked about", () =>
    expect(run(gate((since) => Effect.succeed(since === "turn" ? [{}] : [])).check(ANSWER))).toEqual(PASSED))

  test("sends back a run with none", () => {
    const idle = gate(() => Effect.succeed([]))
    expect(idle.reason).toBe("unchanged")
    expect(objectionOf(idle).feedback).toContain("changed no file")
  })

  test("ends a run whose changes can't be told", () =>
    expect(objectionOf(gate(() => BROKEN))).toEqual({ error: expect.stringContaining("disk full") }))
})

describe("--output-schema", () => {
  const gate = schemaGate('{"required": ["n"]}', "s.json")
  const JSON_TEXT = '{"n": 1}'

  test.each([
    ` ${JSON_TEXT}\n`,
    `Here:\n\`\`\`json\n${JSON_TEXT}\n\`\`\`\nThat is all.`,
    `Here:\r\n  \`\`\` \r\n${JSON_TEXT}\r\n  \`\`\`\r\n`,
    ` \`\`\`JSON ${JSON_TEXT}\`\`\`\n`,
    `\`\`\`${JSON_TEXT}\`\`\``,
  ])("takes the JSON in %j", (text) =>
    expect(run(gate.check({ text }))).toEqual(Either.right({ text: JSON_TEXT, structured: { n: 1 } })),
  )

  test.each([
    "Sorry.",
    `I think ${JSON_TEXT}`,
    `Either\n\`\`\`\n${JSON_TEXT}\n\`\`\`\nor\n\`\`\`\n{"n": 2}\n\`\`\``,
    `Cut:\n\`\`\`\n${JSON_TEXT}`,
    `Not \`\`\`${JSON_TEXT}\`\`\``,
    `\`\`\`${JSON_TEXT}\`\`\` is wrong`,
  ])("takes none in %j, even under a schema that allows anything", (text) =>
    expect(objectionOf(schemaGate("{}", "s.json"), { text }).error).toContain("not JSON"),
  )

  test("tells the model the schema, and what is missing", () => {
    expect(gate.notice).toContain('{"required":["n"]}')
    expect(objectionOf(gate, { text: "{}" }).feedback).toMatch(/required.*'n'/)
  })

  test("names a file that is no schema", () => expect(() => schemaGate("{", "s.json")).toThrow("s.json is not"))
})

describe("--verify", () => {
  /** Each check ends with its statuses in turn. */
  const verifying = (
    statuses,
    { runsFirst = true, work = Effect.succeed([]), known = {}, saving = Effect.void } = {},
  ) => {
    const [ran, events, before] = [[], fakeEvents(), new Map(Object.entries(known))]
    const checks = Object.entries(statuses).map(([command, left]) => ({
      command,
      run: (occasion) =>
        Effect.sync(() => {
          ran.push(`${command} ${occasion}`)
          return { status: left.shift(), excerpt: `output of ${command}`, summary: `summary of ${command}` }
        }),
    }))
    const changes = {
      work: (since) => (since === "start" ? work : Effect.succeed([])),
      checking: (check) => check,
      checkBefore: (command) => before.get(command),
      noteCheckBefore: (check) => Effect.map(saving, () => before.set(check.command, check)),
    }
    const verifier = makeVerifier(checks, changes, runsFirst)
    return {
      ran,
      verifier,
      brief: (isFirst = true) => run(verifier.brief(isFirst), events),
      judge: () => run(makeGatekeeper(verifier.gates)(ANSWER), events),
      reported: () => events.of("Learned").at(-1).facts.checks,
    }
  }

  test("tells the model of each check, and of those that failed before the work", () => {
    const t = verifying({ lint: [0], unit: [1], types: [2] })
    expect(t.verifier.gates[0].notice).toContain("lint")
    expect(t.brief()).toMatch(/^[^\n]*: unit\noutput of unit\n\n[^\n]*: types\noutput of types$/)
    expect(verifying({ lint: [0] }).brief()).toBeUndefined()
  })

  test("passes an answer only when every check does, and counts the attempts", () => {
    const t = verifying({ lint: [0, 0, 0], unit: [1, 2, 0] })
    t.brief()
    expect(t.judge().left).toContain("unit\noutput of unit")
    expect(t.reported()[1]).toEqual({ command: "unit", before: 1, after: 2, attempts: 1 })
    expect(t.judge()).toEqual(PASSED)
    expect(t.reported()).toEqual([
      { command: "lint", before: 0, after: 0, attempts: 2 },
      { command: "unit", before: 1, after: 0, attempts: 2 },
    ])
  })

  test("quotes the failure to the caller", () => {
    const [gate] = verifying({ unit: [1] }).verifier.gates
    expect(gate.reason).toBe("verify")
    expect(objectionOf(gate).error).toBe('The check "unit" failed: summary of unit')
  })

  test("in a later turn keeps the first status, and neither repeats it nor keeps the verdict", () => {
    const t = verifying({ unit: [1, 0] })
    t.brief()
    t.judge()
    expect(t.brief(false)).toBeUndefined()
    expect(t.ran).toEqual(["unit before", "unit after"])
    expect(t.reported()).toEqual([{ command: "unit", before: 1, after: null, attempts: 0 }])
  })

  test("tells a card's next attempt how the check went before the first", () => {
    const t = verifying({ unit: [] }, { known: { unit: { status: 1, excerpt: "stored" } } })
    expect(t.brief()).toContain("stored")
    expect(t.ran).toEqual([])
  })

  test.each([
    ["verify_first is off", { runsFirst: false }, true, null],
    ["the work has begun", { work: Effect.succeed([{}]) }, true, null],
    ["a later turn can't tell whether it has", { work: BROKEN }, false, null],
    ["the first turn can't", { work: BROKEN }, true, 1],
    ["a later turn finds nothing changed", {}, false, 1],
  ])("when %s", (_, options, isFirst, before) => {
    const t = verifying({ unit: [1] }, options)
    expect(t.brief(isFirst) !== undefined).toBe(before !== null)
    expect(t.reported()[0].before).toBe(before)
  })

  test("ends the run if the first status can't be kept", () =>
    expect(run(Effect.flip(verifying({ unit: [1] }, { saving: BROKEN }).verifier.brief(true)))).toMatchObject({
      reason: "storage",
      message: expect.stringContaining("disk full"),
    }))
})

describe("where there is no git", () => {
  /** `statuses` are those of the checks before the work, which write `test/log`. */
  const guarding = (statuses) => {
    const t = makePlace()
    onTestFinished(t.remove)
    t.write({ code: "", "test/a": "", "test/b": "", "test/log": "" })
    const scene = { root: t.cwd, nameOf: (path) => path, isTest: (path) => path.startsWith("test/") }
    const { gate, noting } = untouchedTests({ checks: statuses, before: (status) => status }, scene)
    const beginTurn = () => run(noting(Effect.sync(() => t.write({ "test/log": "checked" }))))
    beginTurn()
    return { ...t, gate, beginTurn }
  }

  test("a fix passes, with new tests and whatever the checks wrote", () => {
    const t = guarding([1])
    t.write({ code: "fixed", "test/new": "new" })
    expect(run(t.gate.check(ANSWER))).toEqual(PASSED)
  })

  test("a test may change if every check passed before", () => {
    const t = guarding([0, 0])
    t.write({ "test/a": "changed" })
    expect(run(t.gate.check(ANSWER))).toEqual(PASSED)
  })

  test.each([1, undefined])("but not if one's status was %s, even in a later turn", (status) => {
    const t = guarding([0, status])
    t.write({ "test/a": "changed", "test/b": "changed" })
    t.beginTurn()
    expect(t.gate.reason).toBe("check_changed")
    const naming = expect.stringMatching(/changed test\/[ab], test\/[ab][,.]/)
    expect(objectionOf(t.gate)).toEqual({ error: naming, feedback: naming })
  })
})

describe("a check's command", () => {
  /** Runs a check on a shell that prints `output` and then ends as `exited` does. */
  const checking = (output: string, exited, fileName = "whole") => {
    const place = makePlace()
    onTestFinished(place.remove)
    const masker = makeMasker([{ name: "S", value: "hunter2" }])
    const [started, actions, events] = [[], [], fakeEvents()]
    const startCommand = ({ args }, onOutput) =>
      Effect.sync(() => {
        started.push(args.at(-1))
        onOutput(Buffer.from(output))
        return { exited, terminate: () => Effect.void, drain: () => {} }
      })
    const recorder = ({ action }, next) => actions.push(action) && next
    const tooling = { tools: [], guards: [() => Effect.die("guarded")], recorders: [recorder] }
    const toolbox = makeToolbox(tooling, () => new Capture(masker, () => join(place.cwd, "captured")))
    const check = makeCheck("login hunter2", { masker, startCommand, cwd: place.cwd }, () => join(place.cwd, fileName))
    return check.run("after").pipe(
      Effect.provideService(Toolbox, toolbox),
      Effect.provideService(Events, events),
      Effect.map((outcome) => ({ ...outcome, check, started, actions, events, place })),
    )
  }
  const exit = (code) => Effect.succeed({ code })

  it.effect("runs as it is, past the guards but not the recorders, and is shown masked", () =>
    Effect.map(checking("FAIL in a test's name\n", exit(0)), ({ status, excerpt, check, started, actions, events }) => {
      expect(status).toBe(0)
      expect(excerpt).toBe("")
      expect(started).toEqual(["login hunter2"])
      expect(check.command).toBe("login [masked:S]")
      expect(actions).toMatchObject([{ _tag: "Command" }])
      expect(events.of("ToolFinished")[0].call).toMatchObject({
        id: expect.stringMatching(/^verify_after_/),
        name: "terminal",
        arguments: expect.stringContaining("login"),
      })
    }),
  )

  it.effect("fails with its own status, and is summed up by the lines that say why", () =>
    Effect.map(checking("ok 1\nnot ok 2 hunter2\nnot ok 3\n", exit(3)), ({ status, summary, place }) => {
      expect(status).toBe(3)
      expect(summary).toBe("not ok 2 [masked:S] | not ok 3 [exit 3]")
      expect(place.has("whole")).toBe(false)
    }),
  )

  test("stops at a failure if it has several lines", () => {
    expect(scriptOf("lint\nunit")).toBe("set -e; lint\nunit")
    expect(scriptOf("lint; unit\n")).toBe("lint; unit\n")
  })

  it.effect("fails when its shell is killed", () =>
    Effect.map(checking("", exit(null)), ({ status, summary }) => {
      expect(status).toBe(124)
      expect(summary).toMatch(/^\[exit unknown/)
    }),
  )

  it.effect("fails after half an hour", () =>
    checking("", Effect.never).pipe(
      // The wait comes in 1,800 slices, and TestClock pauses for each.
      Effect.withClock(Object.assign(Clock.make(), { sleep: () => Effect.void })),
      Effect.map((outcome) =>
        expect(outcome).toMatchObject({ status: 124, summary: expect.stringContaining("1800 s") }),
      ),
    ),
  )

  it.effect.each([
    ["whole", 1000],
    ["captured", 10_000],
  ])("leaves a long output in the private file %s, and finds the failure in its middle", ([name, lines]) => {
    const padding = "ok fine\n".repeat(lines)
    return Effect.map(checking(`${padding}not ok middle\n${padding}`, exit(1)), ({ excerpt, summary, place }) => {
      expect(summary).toBe("not ok middle [exit 1]")
      expect(excerpt).toContain(join(place.cwd, name))
      expect(place.read(name)).toContain("not ok middle")
      expect(fs.statSync(join(place.cwd, name)).mode & 0o077).toBe(0)
    })
  })

  it.effect("still fails if that file can't be written", () =>
    Effect.map(checking(`not ok\n${"ok fine\n".repeat(2000)}`, exit(1), "missing/whole"), ({ status, excerpt }) => {
      expect(status).toBe(1)
      expect(excerpt).toMatch(/^not ok\n\[… cut …\]/)
    }),
  )
})
