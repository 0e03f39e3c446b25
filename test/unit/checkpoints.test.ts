import { randomBytes } from "node:crypto"
import * as fs from "node:fs"
import { dirname, join } from "node:path"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as fc from "effect/FastCheck"
import { expect, onTestFinished, test } from "vitest"
import { makeHost } from "../../src/host/host.ts"
import { makeOwner } from "../../src/host/owner.ts"
import { Processes } from "../../src/host/processes.ts"
import { journalIds } from "../../src/workspace/checkpoints/journal.ts"
import { openCheckpoints } from "../../src/workspace/checkpoints/recorder.ts"
import { storeFolder } from "../../src/workspace/checkpoints/store.ts"
import { lastTurnCheckpoint, undo } from "../../src/workspace/checkpoints/undo.ts"
import { fromBytes, toBytes } from "../../src/workspace/names.ts"
import { makePlace } from "../support/place.ts"
import { forAll } from "../support/properties.ts"
import { runAs } from "../support/run-as.ts"

const project = (files: Record<string, string | Buffer> = {}, checkpoints = {}) => {
  const t = makePlace()
  onTestFinished(t.remove)
  t.write(files)
  const home = { root: t.hermesHome, path: t.hermesHome }
  const settings = { home, host: makeHost(t.env, t.cwd), env: t.env, homeEnv: {}, file: {}, config: { checkpoints } }
  const background = { isAlive: false }
  let restores = 0
  const open = Effect.fnUntraced(function* (id = "run", cwd = t.cwd) {
    const recorder = yield* Effect.updateService(
      openCheckpoints(settings, id, yield* makeOwner(home), cwd),
      Processes,
      (processes) => ({ ...processes, hasBackground: Effect.sync(() => background.isAlive) }),
    )
    const lift = (work) => (Effect.isEffect(work) ? work : Effect.sync(work))
    return {
      ...recorder,
      command: (work) => recorder.around("command", undefined, lift(work)),
      edit: (name: string, text: string) =>
        recorder.around(
          "edit",
          join(t.cwd, name),
          lift(() => t.write({ [name]: text })),
        ),
      inTurn: (...steps) => Effect.scoped(Effect.all([recorder.turn, ...steps.map(lift)])),
    }
  })
  const restoring = (id = "run", options = {}) =>
    Effect.suspend(() => Effect.either(undo(settings, id, { force: false, undoId: `undo${++restores}`, ...options })))
  return {
    ...t,
    home,
    open,
    background,
    restoring,
    play: (script) => runAs(t, Effect.gen(script)),
    record: (...scripts: Array<string>) =>
      runAs(
        t,
        Effect.flatMap(open(), (run) =>
          run.inTurn(...scripts.map((script) => run.command(Effect.promise(() => t.bash(script))))),
        ),
      ),
    restore: (id?: string, options?) => runAs(t, restoring(id, options)),
  }
}

const refusalOf = (outcome) => (Either.isLeft(outcome) ? outcome.left.message : undefined)

test("any name survives the trip through text", () =>
  forAll([fc.uint8Array()], (bytes) => {
    const text = JSON.parse(JSON.stringify(fromBytes(Buffer.from(bytes))))
    expect(toBytes(text)).toEqual(Buffer.from(bytes))
  }))

const readTree = (folder: string, prefix = "") =>
  Object.assign(
    {},
    ...fs.readdirSync(toBytes(folder), "buffer").map((bytes) => {
      const name = fromBytes(bytes)
      const [path, stats] = [toBytes(join(folder, name)), fs.lstatSync(toBytes(join(folder, name)))]
      if (stats.isDirectory()) return name === ".git" ? {} : readTree(join(folder, name), `${prefix}${name}/`)
      const held = stats.isSymbolicLink()
        ? `-> ${fromBytes(fs.readlinkSync(path, "buffer"))}`
        : `${stats.mode & 0o100} ${fs.readFileSync(path)}`
      return { [prefix + name]: held }
    }),
  )

const START = ["a", "d/a", "d/e/a", "caf\udce9", "two\nlines", "git~1", "ignored", "d/ignored"]
const NAMES = [...START, "b", "d", "d/e", "n", "n/a", "a/b"]
const OPERATIONS = {
  write: (to, _, number) => fs.writeFileSync(to, `written ${number}`),
  remove: (to) => fs.rmSync(to, { recursive: true }),
  move: (to, from) => fs.renameSync(from, to),
  link: (to, from) => fs.symlinkSync(from, to),
  moveAndLink: (to, from) => [fs.renameSync(from, to), fs.symlinkSync(to, from)],
  chmod: (to) => fs.statSync(to).isFile() && fs.chmodSync(to, 0o755),
}
const operation = fc.tuple(
  fc.constantFrom(...Object.keys(OPERATIONS)),
  fc.constantFrom(...NAMES),
  fc.constantFrom(...NAMES),
)
const isIgnored = (name: string) => name.split("/").includes("ignored")
const captured = (tree) => Object.fromEntries(Object.entries(tree).filter(([name]) => !isIgnored(name)))

test("after any file operations a restore gives the starting tree or a refusal, and undoing it gives the other", async () => {
  const seen = { restored: 0, refused: 0 }
  const check = async (steps, isRepository: boolean) => {
    const t = project({ ".gitignore": "ignored\n" })
    const at = (name: string) => {
      Either.try(() => fs.mkdirSync(toBytes(dirname(join(t.cwd, name))), { recursive: true }))
      return toBytes(join(t.cwd, name))
    }
    for (const name of START) fs.writeFileSync(at(name), `first ${name}`)
    if (isRepository) await t.bash("git init -q; git -c core.protectNTFS=false add -A")
    const start = readTree(t.cwd)
    let number = 0
    const perform = ([kind, to, from]) => Either.try(() => OPERATIONS[kind](at(to), at(from), number++))
    await t.play(function* () {
      const run = yield* t.open()
      yield* Effect.sleep(2)
      yield* run.inTurn(...steps.map((step) => run.command(() => step.forEach(perform))))
    })
    const end = readTree(t.cwd)
    const outcome = await t.restore()
    const restored = readTree(t.cwd)
    if (Either.isLeft(outcome)) {
      seen.refused++
      expect(restored).toEqual(end)
      expect(outcome.left.message).toMatch(/only copy|in the way/)
      return
    }
    seen.restored++
    expect(captured(restored)).toEqual(captured(start))
    const onlyCopies = Object.values(end).filter((held) => /first .*ignored/.test(held))
    expect(Object.values(restored)).toEqual(expect.arrayContaining(onlyCopies))
    if (outcome.right.paths.length > 0) expect(refusalOf(await t.restore("undo1"))).toBeUndefined()
    expect(readTree(t.cwd)).toEqual(end)
  }
  const steps = fc.array(fc.array(operation, { minLength: 1, maxLength: 4 }), { minLength: 1, maxLength: 3 })
  await fc.assert(fc.asyncProperty(steps, fc.boolean(), check), {
    seed: Number(process.env.FUZZ_SEED ?? 1),
    numRuns: Number(process.env.FUZZ_RUNS ?? 25),
  })
  expect(seen.restored).toBeGreaterThan(seen.refused)
}, 600_000)

test.each([
  ["mv cache/x moved", "moved"],
  ["mv cache/x a", "a"],
  ["cp -r cache copy; rm -r cache", "cache"],
  ["rm a; mkdir -p a/cache; echo made > a/cache/x", "a/cache/x"],
])("after `%s` a restore refuses, and names %s", async (script, name) => {
  const t = project({ ".gitignore": "cache/\n", "cache/x": "the only copy", a: "old" })
  t.commitAll()
  await t.record(script)
  const end = readTree(t.cwd)
  expect(refusalOf(await t.restore())).toContain(`  ${join(t.cwd, name)}\n`)
  expect(readTree(t.cwd)).toEqual(end)
})

test("a file that only came into view is not taken for a new one", async () => {
  const t = project(
    { ".gitignore": "cache/\n", "cache/x": "kept", large: Buffer.alloc(2 ** 21) },
    { max_file_size_mb: 1 },
  )
  await t.record("rm .gitignore; echo small > large")
  await t.restore()
  expect(t.has(".gitignore")).toBe(true)
  expect(t.read("cache/x")).toBe("kept")
  expect(t.read("large")).toBe("small\n")
})

test("clean files are not read again, and come back byte for byte after the repository is gone", async () => {
  const files = {
    ".gitattributes": "crlf text\nupper filter=lower\n",
    crlf: "a\r\n",
    upper: "AB",
    hidden: "1",
    plain: "plain",
    forced: "f",
  }
  const t = project(files)
  t.commitAll()
  t.git("config", "filter.lower.clean", "tr A-Z a-z")
  t.write({ ".git/info/exclude": "forced\nhuge/\n", "huge/x": "x" })
  for (const name of Object.keys(files)) fs.utimesSync(join(t.cwd, name), 1000, 1000)
  t.git("add", "--renormalize", ".")
  t.git("update-index", "--assume-unchanged", "hidden")
  t.write({ hidden: "2" })
  t.git("gc", "-q")
  const plain = t.git("rev-parse", ":plain")
  await t.record(
    `ls ${storeFolder(t.home)}/contents/run/*.git/objects/* > ../own; rm -rf .git crlf upper hidden plain forced`,
  )
  expect(t.read("../own")).toContain(".pack")
  expect(t.read("../own")).not.toContain(plain.slice(2))
  expect(refusalOf(await t.restore())).toBeUndefined()
  for (const [name, content] of Object.entries({ ...files, hidden: "2" })) expect(t.read(name)).toBe(content)
})

test("a big folder in .git/info/exclude stops nothing", async () => {
  const t = project({ a: "old" }, { max_total_size_mb: 1 })
  t.commitAll()
  t.write({ ".git/info/exclude": "data/\n", "data/x": Buffer.alloc(2 ** 21) })
  await t.record("echo new > a")
  await t.restore()
  expect(t.read("a")).toBe("old")
})

test("calls that wait for each other run side by side, and are undone together", async () => {
  const t = project({ ".gitignore": "secret\n", a: "old", b: "old", secret: "old" })
  await t.play(function* () {
    const run = yield* t.open()
    const [began, answered] = [yield* Deferred.make<void>(), yield* Deferred.make<void>()]
    const write = (files) => Effect.sync(() => t.write(files))
    const first = run.command(
      Effect.all([write({ a: "first" }), Deferred.succeed(began, undefined), answered, write({ b: "first" })]),
    )
    const second = Effect.all([
      began,
      run.edit("a", "second"),
      run.edit("secret", "second"),
      run.command(Effect.all([write({ b: "second" }), Deferred.succeed(answered, undefined)])),
    ])
    yield* run.inTurn(Effect.all([first, second], { concurrency: 2 }))
  })
  expect(refusalOf(await t.restore())).toBeUndefined()
  for (const name of ["a", "b", "secret"]) expect(t.read(name)).toBe("old")
})

test("what a sibling session does during a command is not undone with it", async () => {
  const t = project({ a: "old" })
  await t.play(function* () {
    const [run, sibling] = [yield* t.open(), yield* t.open("sibling")]
    yield* run.command(Effect.delay(sibling.edit("a", "theirs"), 2).pipe(Effect.zipRight(Effect.sleep(2))))
  })
  expect(refusalOf(await t.restore())).toContain("not known to have made")
  await t.restore("sibling")
  expect(t.read("a")).toBe("old")
})

test("a live session undoes its turns one by one, and leaves alone what a person saved between them", async () => {
  const t = project({ a: "0", log: "0", mine: "0" })
  const undoTurn = Effect.suspend(() => t.restoring(lastTurnCheckpoint(t.home, "run"), { isFromSession: true }))
  await t.play(function* () {
    const run = yield* t.open()
    yield* run.inTurn(run.edit("a", "1"))
    t.background.isAlive = true
    yield* run.inTurn(run.edit("a", "2"), () => t.write({ log: "from the background" }))
    expect(run.changedFiles()).toEqual([join(t.cwd, "a"), join(t.cwd, "log")])
    t.write({ mine: "saved" })
    expect(refusalOf(yield* t.restoring())).toContain("still going")
    yield* undoTurn
    expect(readTree(t.cwd)).toEqual({ a: "0 1", log: "0 0", mine: "0 saved" })
    yield* run.inTurn(run.edit("a", "3"))
    expect(run.changedFiles()).toEqual([join(t.cwd, "a")])
    yield* undoTurn
    expect(t.read("a")).toBe("1")
    expect(lastTurnCheckpoint(t.home, "run")).toBe("run.1")
  })
  expect(refusalOf(await t.restore())).toMatch(/made:\n {2}\S+mine\nAdd/)
})

test("a full store drops the oldest finished checkpoints, and never those of a run that is still going", async () => {
  const t = project({ "../other/a": "old" }, { max_total_size_mb: 1 })
  await t.play(function* () {
    const long = yield* t.open("long", join(t.root, "other"))
    const short = (id: string) =>
      Effect.scoped(Effect.flatMap(t.open(id), (run) => run.command(() => t.write({ [id]: randomBytes(400_000) }))))
    yield* long.command(
      Effect.gen(function* () {
        t.write({ "../other/a": "new" })
        for (const id of ["s1", "s2", "s3", "s4"]) {
          yield* short(id)
          fs.rmSync(join(t.cwd, id))
        }
      }),
    )
    expect(journalIds(storeFolder(t.home))).toEqual(["long", "s3", "s4"])
  })
  await t.restore("long")
  expect(t.read("../other/a")).toBe("old")
})

test("one run stays within the cap, and can still be undone whole or by its last step", async () => {
  const t = project({ a: "old", b: "old" }, { max_total_size_mb: 1 })
  t.commitAll()
  const versions = Array.from({ length: 8 }, () => randomBytes(200_000))
  await t.play(function* () {
    const run = yield* t.open()
    for (const a of versions) yield* run.command(() => t.write({ a }))
    yield* run.command(() => t.write({ b: "new" }))
    const { stdout } = yield* Effect.promise(() => t.bash(`find ${storeFolder(t.home)} -type f -exec cat {} + | wc -c`))
    expect(Number(stdout)).toBeLessThan(2 ** 20 + versions[0].length)
  })
  expect(refusalOf(await t.restore("run.2"))).toContain("can only be restored whole")
  expect(t.read("b")).toBe("new")
  await t.restore("run.8")
  expect(fs.readFileSync(join(t.cwd, "a")).equals(versions[6])).toBe(true)
  await t.restore("run", { force: true })
  expect(t.read("a")).toBe("old")
  expect(t.read("b")).toBe("old")
})

test("a file whose object the repository only borrows comes back after the lender is gone", async () => {
  const t = project({ a: "old" })
  t.commitAll()
  await t.bash(
    "mv .git/objects ../lender; mkdir -p .git/objects/info; echo $PWD/../lender > .git/objects/info/alternates",
  )
  fs.utimesSync(join(t.cwd, "a"), 1000, 1000)
  t.git("update-index", "--refresh")
  await t.record("rm -rf ../lender a")
  await t.restore()
  expect(t.read("a")).toBe("old")
})

test("a checkpoint as version 2 stored it restores", async () => {
  const t = project({ a: "new\n", b: "made\n" })
  const store = storeFolder(t.home)
  fs.cpSync(join(import.meta.dirname, "../fixtures/v2/checkpoints"), store, { recursive: true })
  const [id] = journalIds(store)
  const journal = join(store, "journals", `${id}.jsonl`)
  fs.writeFileSync(journal, t.read(journal).replaceAll("/ROOT", t.root))
  await t.restore(id)
  expect(readTree(t.cwd)).toEqual({ a: "0 old\n", "caf\udce9": "0 old\n" })
})
