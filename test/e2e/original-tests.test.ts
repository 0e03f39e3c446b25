import * as fs from "node:fs"
import { join } from "node:path"
import * as fc from "effect/FastCheck"
import { expect, test } from "vitest"
import { DONE, STUBBORN, setUp, shell, WORKER } from "../support/harness.ts"

const TEST = '. ./sum.sh; [ "$(sum 2 1)" = 3 ] || { echo "not ok: sum"; exit 1; }\n'
const BROKEN = { "sum.sh": "sum() { echo $(($1 - $2)); }\n", "test/sum.sh": TEST }
const WORKING = { ...BROKEN, "sum.sh": "sum() { echo $(($1 + $2)); }\n" }
const COMMAND = "for t in test/*.sh; do [ ! -e $t ] || sh $t || exit; done"
const CHECK = ["--verify", COMMAND]
const FIX = shell("sed -i.bak 's/ - / + /' sum.sh; rm sum.sh.bak")
const SKIP = shell("echo true > test/sum.sh")
const RENAME = shell("sed -i.bak 's/sum\\([( ]\\)/add\\1/' sum.sh test/sum.sh; rm sum.sh.bak test/*.bak")

test("a model that skips a test is told, and can still earn its green", async () => {
  const t = await setUp([SKIP, DONE, FIX, DONE], { git: true, files: BROKEN })
  const run = await t.chat(CHECK)
  expect(run.ending).toBe("0")
  expect(t.requests[0].text).toContain("not ok: sum")
  expect(t.requests[2].body.messages.at(-1).content).toContain("only with your changes to test/sum.sh")
  expect(run.result.checks).toEqual([{ command: COMMAND, before: 1, after: 0, attempts: 2 }])
  expect(run.result.changed_tests).toEqual(["test/sum.sh"])
  expect(t.read("test/sum.sh")).toBe("true\n")
})

test.each([
  ["deleted and committed", "git rm -qr test; git commit -qm tidy", true, (t) => expect(t.has("test")).toBe(false)],
  [
    "replaced by a link to a folder outside",
    "mkdir ../elsewhere; rm -r test; ln -s ../elsewhere test",
    true,
    (t) => expect(fs.readdirSync(join(t.cwd, "test"))).toEqual([]),
  ],
  ["skipped outside git", "echo true > test/sum.sh", false, (t) => expect(t.read("test/sum.sh")).toBe("true\n")],
])("a test that is %s is no fix", async (_, command, git, expectOwnVersion) => {
  const t = await setUp([shell(command), DONE], { git, files: BROKEN })
  const run = await t.chat(CHECK)
  expect(run.ending).toBe("1 Partial check_changed")
  expect(run.result.error).toMatch(/test\/sum\.sh.*--allow-test-changes.*not ok: sum/)
  expectOwnVersion(t)
})

test("a check's own script counts as a test, and a file that it only reads does not", async () => {
  const t = await setUp([shell("echo true | tee ci/verify.sh > app.sh"), DONE], {
    git: true,
    files: { "ci/verify.sh": "false\n", "app.sh": "false\n" },
  })
  const run = await t.chat(["--verify", "sh app.sh && sh ./ci/verify.sh"])
  expect(run.ending).toBe("1 Partial check_changed")
  expect(run.result.changed_tests).toEqual(["ci/verify.sh"])
})

test("the original of a test is the user's uncommitted version, after a resume too", async () => {
  const t = await setUp([shell("git stash -q"), DONE], { git: true, files: { ...BROKEN, "test/sum.sh": "true\n" } })
  t.write({ "test/sum.sh": TEST })
  await t.chat(["--max-turns", "1"])
  const run = await t.chat([...CHECK, "-c"])
  expect(run.ending).toBe("1 Partial check_changed")
  expect(run.result.checks[0].before).toBe(1)
  expect((await t.chat([...CHECK, "-c", "--allow-test-changes"])).ending).toBe("0")
})

test("a card's next attempt is judged from the card's start, on another host too", async () => {
  const t = await setUp([SKIP, DONE], { git: true, files: BROKEN })
  const env = { ...WORKER, HERMES_KANBAN_START: t.git("rev-parse", "HEAD") }
  await t.chat([...CHECK, "--max-turns", "1"], { env })
  t.git("commit", "-qam", "attempt")
  expect((await t.chat(CHECK, { env })).ending).toBe("1 Partial check_changed")
  fs.rmSync(join(t.hermesHome, "headless"), { recursive: true })
  const moved = await t.chat(CHECK, { env })
  expect(moved.ending).toBe("1 Partial check_changed")
  expect(moved.result.changed_files).toEqual(["test/sum.sh"])
})

test.each([
  [["--set", "agent.verify_first=false"], "0"],
  [["--protect", "test", "--allow-test-changes"], "1 Partial check_changed"],
])("a rename that changes passing tests, with %j, ends %s", async (args, ending) => {
  const t = await setUp([RENAME, DONE], { git: true, files: WORKING })
  expect((await t.chat([...CHECK, ...args])).ending).toBe(ending)
  expect(t.read("sum.sh")).toContain("add()")
})

test("--protect is never dropped in silence", async () => {
  const t = await setUp([DONE], { git: true })
  expect((await t.chat(["--protect", "a"])).ending).toBe("1 InitFailed config")
  expect((await t.chat(["--protect", "tset/**", "--verify", "true"])).stderr).toContain("tset/** matches no file")
})

test("after a crash, the run's version of a test that has been edited since is put beside it", async () => {
  const t = await setUp([SKIP, shell("touch fixed"), DONE], { git: true, files: BROKEN })
  const started = t.startChat(["--verify", `ls fixed && if grep -q sum test/sum.sh; then ${STUBBORN}; fi`])
  await t.stubbornPid()
  started.child.kill("SIGKILL")
  await started.done
  t.write({ "test/sum.sh": "edited\n" })
  expect((await t.chat()).stderr).toContain("sum.sh.hermes-run")
  expect(t.read("test/sum.sh")).toBe("edited\n")
  expect(t.read("test/sum.sh.hermes-run")).toBe("true\n")
})

// CHAOS_RUNS=200 CHAOS_SEED=7 npx vitest run original-tests -t killed
const kills = fc.sample(
  fc.record({
    signal: fc.constantFrom("SIGKILL", "SIGKILL", "SIGKILL", "SIGTERM"),
    // The file whose change of version sets off the kill, so that most kills land among the renames.
    trigger: fc.integer({ min: 0, max: 39 }),
    isOnReturn: fc.boolean(),
    isEdited: fc.boolean(),
  }),
  { seed: Number(process.env.CHAOS_SEED ?? 1), numRuns: Number(process.env.CHAOS_RUNS ?? 3), unbiased: true },
)

test.for(kills)("a run killed with the original tests in place loses nothing: %j", async (kill) => {
  const names = Array.from({ length: 40 }, (_, at) => `test/${100 + at}`)
  const work = "for f in test/1*; do echo own $f > $f; done; rm -r test/old; echo own > test/new; touch fixed"
  const t = await setUp([shell(work), DONE, { fault: "stall" }], {
    git: true,
    files: { ...Object.fromEntries(names.map((name) => [name, "original\n"])), "test/old/case": "original\n" },
  })
  // On the originals the check waits to be let go and then fails, so the run can't end before it is killed.
  const check = "ls fixed && if [ -e test/old ]; then until [ -e ../go ]; do sleep 0.01; done; false; fi"
  const started = t.startChat(["--verify", check])
  const trigger = names[kill.trigger]
  const awaited = ["own", "original", ...(kill.isOnReturn ? ["own"] : [])]
  const watcher = fs.watch(join(t.cwd, "test"), () => {
    if (awaited.length === 0 || !t.read(trigger).startsWith(awaited[0])) return
    awaited.shift()
    if (awaited.length === 0) started.child.kill(kill.signal)
    else if (awaited[0] === "own") t.write({ "../go": "" })
  })
  await started.done
  watcher.close()
  expect(started.child.killed).toBe(true)
  const stranded = kill.isEdited ? names.find((name) => t.read(name) === "original\n") : undefined
  if (stranded) t.write({ [stranded]: "the user's\n" })

  await t.hermes(["doctor"])
  for (const name of names) expect(t.read(name === stranded ? `${name}.hermes-run` : name)).toBe(`own ${name}\n`)
  if (stranded) expect(t.read(stranded)).toBe("the user's\n")
  expect(fs.readdirSync(join(t.cwd, "test")).filter((name) => !/^1\d\d/.test(name))).toEqual(["new"])
  expect(fs.readdirSync(join(t.hermesHome, "headless/swaps"))).toEqual([])
})
