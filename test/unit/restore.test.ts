import * as fs from "node:fs"
import { join, relative } from "node:path"
import * as Effect from "effect/Effect"
import { describe, expect, onTestFinished, test } from "vitest"
import { makeHost } from "../../src/host/host.ts"
import { makeOwner } from "../../src/host/owner.ts"
import { appendToJournal, journalPath } from "../../src/workspace/checkpoints/journal.ts"
import { planUndo } from "../../src/workspace/checkpoints/plan.ts"
import { openCheckpoints } from "../../src/workspace/checkpoints/recorder.ts"
import { applyChanges, findObstacles } from "../../src/workspace/checkpoints/restore.ts"
import { contentsFolder, EXECUTABLE, SYMLINK, saveFile, storeFolder } from "../../src/workspace/checkpoints/store.ts"
import { makePlace } from "../support/place.ts"
import { runAs } from "../support/run-as.ts"

/** A state whose hash is its content. */
const file = (hash: string, mode = "100644") => ({ mode, hash })

const project = (files = {}) => {
  const t = makePlace()
  onTestFinished(t.remove)
  t.write(files)
  const at = (name: string) => join(t.cwd, name)
  const nameOf = (path: string) => relative(t.cwd, path)
  const transitions = (changes) =>
    Object.entries(changes).map(([name, [before, after]]) => ({ path: at(name), before, after }))
  const home = { root: t.hermesHome, path: t.hermesHome }
  const store = storeFolder(home)
  const settings = { home, host: makeHost(t.env, t.cwd), env: t.env, homeEnv: {}, file: {}, config: {} }
  const begin = (id: string, more = {}) =>
    appendToJournal(store, id, { type: "begin", version: 2, at: 100, owner: "", root: t.cwd, label: "", ...more })
  return {
    ...t,
    at,
    store,
    settings,
    begin,
    apply: (changes, cwd = t.root) => applyChanges(transitions(changes), ({ hash }) => Buffer.from(hash), t.cwd, cwd),
    obstacles: (changes) => findObstacles(transitions(changes)).map(nameOf),
    /** Journals a whole step: a command, unless `isEdit`. */
    step: (changes, { id = "run", from = 100, until = 200, isEdit = false, uncaptured = [], ...paths } = {}) => {
      begin(id, { at: from, ...(isEdit ? {} : { snapshot: { tree: "", uncaptured: uncaptured.map(at) } }) })
      const listed = Object.fromEntries(Object.entries(paths).map(([key, names]) => [key, names.map(at)]))
      appendToJournal(store, id, { type: "end", until, changes: transitions(changes), ...listed })
    },
    plan: async (id = "run") => {
      const { changes, lost } = await runAs(t, planUndo(settings, id))
      const where = (flag: string) => changes.filter((change) => change[flag]).map(({ path }) => nameOf(path))
      return { all: where("path"), shared: where("isShared"), movedIn: where("isMovedIn"), lost: lost.map(nameOf) }
    },
    refusal: (id: string) => runAs(t, Effect.flip(planUndo(settings, id))),
  }
}

const [OLD, NEW] = [file("old"), file("new")]
const [EDITED, MADE] = [
  [OLD, NEW],
  [null, NEW],
]

describe("putting files back", () => {
  const modeOf = (path: string) => fs.statSync(path).mode & 0o777

  test.each([
    ["640", "100644", "640"],
    ["640", EXECUTABLE, "750"],
    ["744", EXECUTABLE, "744"],
    ["755", "100644", "644"],
    ["654", "100644", "654"],
  ])("a file with the mode %s that was stored as %s gets %s", (present, stored, expected) => {
    const t = project({ a: "new" })
    fs.chmodSync(t.at("a"), present)
    t.apply({ a: [NEW, file("old", stored)] })
    expect(t.read("a")).toBe("old")
    expect(modeOf(t.at("a")).toString(8)).toBe(expected)
  })

  test("a deleted file comes back with its folders, and the usual mode", () => {
    const t = project()
    fs.writeFileSync(t.at("fresh"), "")
    t.apply({ "d/e/a": [null, OLD] })
    expect(modeOf(t.at("d/e/a"))).toBe(modeOf(t.at("fresh")))
    expect(fs.readdirSync(t.at("d/e"))).toEqual(["a"])
  })

  test("a link is replaced, and not written through", () => {
    const t = project({ "../outside": "theirs" })
    fs.symlinkSync("../outside", t.at("a"))
    t.apply({ a: [file("../outside", SYMLINK), OLD], b: [null, file("a", SYMLINK)] })
    expect(t.read("../outside")).toBe("theirs")
    expect(t.read("a")).toBe("old")
    expect(modeOf(t.at("a")) & 0o111).toBe(0)
    expect(fs.readlinkSync(t.at("b"))).toBe("a")
  })

  test("a file takes the place of empty folders", () => {
    const t = project()
    fs.mkdirSync(t.at("a/b"), { recursive: true })
    t.apply({ a: [null, OLD] })
    expect(t.read("a")).toBe("old")
  })

  test("emptied folders go, but for the root, the working folder and those outside the root", () => {
    const t = project({ "d/e/a": "", "full/a": "", "full/b": "", "here/a": "", "../outside/a": "" })
    const gone = [NEW, null]
    t.apply({ "d/e/a": gone, "full/a": gone, "here/a": gone, "../outside/a": gone }, t.at("here"))
    expect(fs.readdirSync(t.cwd)).toEqual(["full", "here"])
    expect(t.has("../outside")).toBe(true)
    fs.rmdirSync(t.at("here"))
    t.apply({ "full/b": gone })
    expect(fs.readdirSync(t.cwd)).toEqual([])
  })

  test("what is in the way is named, unless the restore itself removes it", () => {
    const t = project({ file: "", "folder/deep/x": "", edited: "" })
    const wanted = { "file/a": [null, OLD], "file/b/c": [null, OLD], folder: [null, OLD], edited: [NEW, OLD] }
    expect(t.obstacles(wanted)).toEqual(["file", "folder/deep/x"])
    expect(t.obstacles({ ...wanted, file: [NEW, null], "folder/deep/x": [NEW, null] })).toEqual([])
  })
})

describe("a plan", () => {
  test("undoes a session, or a step and those after it", async () => {
    const t = project()
    for (let number = 1; number <= 11; number++) t.step({ [`f${number}`]: MADE })
    expect((await t.plan()).all).toHaveLength(11)
    expect((await t.plan("run.10")).all).toEqual(["f10", "f11"])
  })

  test.each(["run.2", "run.0", "run.1x", "other", "../journals/run"])("is refused for %s", async (id) => {
    const t = project()
    t.step({ a: MADE })
    expect((await t.refusal(id)).message).toContain(`no checkpoint "${id}"`)
  })

  test("doubts a file that changed between two steps, or that a step doubted", async () => {
    const t = project()
    t.step({ a: EDITED, b: EDITED, c: EDITED }, { doubtful: ["b"] })
    t.step({ a: [file("saved"), NEW] })
    expect((await t.plan()).shared).toEqual(["a", "b"])
  })

  test.each([
    [150, 160, ["a"]],
    [50, 250, ["a"]],
    [50, 100, []],
    [200, 250, []],
  ])("of a command from 100 to 200, with another run's step from %d to %d, doubts %j", async (from, until, shared) => {
    const t = project()
    t.step({ a: EDITED, b: EDITED })
    t.step({ a: EDITED }, { id: "other", from, until })
    expect((await t.plan()).shared).toEqual(shared)
  })

  test("doubts it though the file system rounds the other journal's time down", async () => {
    const t = project()
    t.step({ a: EDITED }, { from: 5500, until: 5900 })
    t.step({ a: EDITED }, { id: "other", from: 5600, until: 5700 })
    fs.utimesSync(journalPath(t.store, "other"), 5, 5)
    expect((await t.plan()).shared).toEqual(["a"])
  })

  test("doesn't doubt a file tool's own edit", async () => {
    const t = project()
    t.step({}, { from: 1, until: 2 })
    t.step({ a: EDITED }, { isEdit: true })
    t.step({ a: EDITED }, { id: "other" })
    expect((await t.plan()).shared).toEqual([])
  })

  test("takes what differs since a killed step for its work, and doubts it", async () => {
    const t = project({ a: "old" })
    t.begin("run", { file: { path: t.at("a"), before: saveFile(t.store, "run", t.at("a")) } })
    t.write({ a: "new" })
    expect(await t.plan()).toMatchObject({ all: ["a"], shared: ["a"] })
  })

  test("compares the whole folder for a command that never ended, and leaves no archive of its own", async () => {
    const t = project({ edited: "old", deleted: "old", kept: "old" })
    t.step({})
    const archives = () => fs.readdirSync(contentsFolder(t.store, "run")).filter((name) => name.endsWith(".git"))
    const command = Effect.gen(function* () {
      t.write({ edited: "newer", made: "new" })
      fs.rmSync(t.at("deleted"))
      const plan = yield* planUndo(t.settings, "run")
      expect(archives()).toHaveLength(1)
      return plan
    })
    const recorder = Effect.flatMap(makeOwner(t.settings.home), (owner) =>
      openCheckpoints(t.settings, "run", owner, t.cwd),
    )
    const { changes, isRunning } = await runAs(
      t,
      Effect.flatMap(recorder, ({ around }) => around("command", undefined, command)),
    )
    expect(changes).toMatchObject(["deleted", "edited", "made"].map((name) => ({ path: t.at(name), isShared: true })))
    expect(isRunning).toBe(true)
  })

  test("follows a file that was moved in, when it is moved on or edited", async () => {
    const t = project()
    const [first, second] = [file("first"), file("second")]
    t.step({ a: [null, first], c: [null, second], e: [OLD, first], made: MADE }, { movedIn: ["a", "c", "e"] })
    t.step({ a: [first, null], b: [null, first], c: [second, file("edited")], e: [first, null] })
    expect((await t.plan()).movedIn).toEqual(["b", "c"])
  })

  test("calls lost only what was there at the start, is still gone, and is in no checkpoint", async () => {
    const t = project({ back: "" })
    t.step({ held: [OLD, null] }, { isEdit: true })
    t.step({}, { uncaptured: ["gone", "back", "held"], lost: ["gone", "back", "held"] })
    t.step({}, { uncaptured: ["later"], lost: ["later"] })
    expect((await t.plan()).lost).toEqual(["gone"])
  })
})
