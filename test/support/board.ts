import * as fs from "node:fs"
import { join, resolve } from "node:path"
import { expect } from "vitest"
import { DONE, setUp, shell } from "./harness.ts"

export const queryOf = (request): string => request.body.messages[1].content

/** A model that runs the first line of its task as a command. */
export const obey = (request) => (request.results.length ? DONE : shell(queryOf(request).split("\n")[0]))

/** Each reply of the scripted provider, at 25 tokens, costs 25 cents. */
export const PRICED = { model: { pricing: { input: 10_000, output: 10_000 } } }

export const setUpBoard = async (script, options?) => {
  const t = await setUp(script, options)
  const kanban = (...args: Array<string>) => t.hermes(["kanban", ...args])
  const show = (id: string) => t.json(["kanban", "show", id])
  return {
    ...t,
    kanban,
    show,
    card: async (id: string) => (await show(id)).task,
    add: async (title: string, ...args: Array<string>) => (await t.json(["kanban", "create", title, ...args])).id,
    addAll: async (cards: Array<object>, ...args: Array<string>) => {
      const input = cards.map((card) => JSON.stringify(card)).join("\n")
      const { stdout, stderr } = await t.hermes(["kanban", "create", "--from", "-", ...args], { input })
      expect(stderr).toBe("")
      return stdout.trim().split("\n")
    },
    drain: async (...args: Array<string>) => (await kanban("dispatch", "--until-idle", ...args)).code,
  }
}

/** A board whose cards work on the user's repository: in worktrees of it, or in clones of a remote. */
export const setUpRepository = async (kind: string, script = obey, options = {}) => {
  const t = await setUpBoard(script, { git: true, files: { base: "base\n" }, ...options })
  const folder = kind === "git" ? join(t.root, "remote.git") : join(t.cwd, ".git")
  if (kind === "git") t.git("clone", "-q", "--bare", ".", folder)
  const origin = (...args: Array<string>) => t.git("--git-dir", folder, ...args)
  return {
    ...t,
    origin,
    where: ["--workspace", kind === "git" ? `git:${folder}` : "worktree"],
    filesOn: (ref: string) => origin("ls-tree", "-r", "--name-only", ref).split("\n"),
  }
}

const LANDING = Array.from({ length: 20 }, (_, at) => `service-${at}`)
const PLANTED = ["gives-up", "stays-red", "missing"]

const renamer = ({ results }) => {
  if (results.length === 0) return shell("cat NAME")
  if (results[0].includes("gives-up"))
    return { calls: [{ name: "give_up", args: { reason: "It is generated code." } }] }
  const files = results[0].includes("stays-red") ? "users.sh" : "users.sh test/users.test.sh"
  return results.length === 1 ? shell(`sed -i s/get_user/fetch_user/ ${files}`) : DONE
}

/** The repositories for the recipe in docs/kanban.md, three of which can't be done, and a way to run it as printed. */
export const setUpFleet = async () => {
  const files = {
    "users.sh": "get_user() { echo Ada; }\n",
    "test/users.test.sh": '. ./users.sh\ntest "$(get_user)" = Ada\n',
    Makefile: "test:\n\tsh test/users.test.sh\n.PHONY: test\n",
    "../bin/hermes": '#!/bin/sh\nexec "$HERMES" "$@"',
  }
  const t = await setUpBoard(renamer, {
    git: true,
    files,
    config: { model: { pricing: { input: 1000, output: 1000 } } },
  })
  const remoteOf = (name: string) => join(t.root, "remotes", `${name}.git`)
  const names = [...LANDING.slice(0, 10), ...PLANTED, ...LANDING.slice(10)]
  for (const name of names.filter((each) => each !== "missing")) {
    t.write({ NAME: name })
    t.commitAll()
    t.git("clone", "-q", "--bare", ".", remoteOf(name))
  }
  t.write({ "../fleet/repos.txt": `${names.map(remoteOf).join("\r\n")}\r\n\r\n` })
  const page = fs.readFileSync(resolve(import.meta.dirname, "../../docs/kanban.md"), "utf8")
  const recipe = page.split("\n## One change across many repositories")[1].match(/```sh\n(.*?)```/s)[1]
  const cards = () => t.json(["kanban", "list", "--board", "rename"])
  return {
    ...t,
    recipe,
    cards,
    runRecipe: (env = {}) =>
      t.bash(recipe, { cwd: join(t.root, "fleet"), env: { PATH: `${t.root}/bin:${process.env.PATH}`, ...env } }),
    expectAllLanded: async () => {
      const isRenamed = (name) => t.git("--git-dir", remoteOf(name), "show", "main:users.sh").includes("fetch_user")
      const all = await cards()
      expect(names.filter((name) => name !== "missing" && isRenamed(name))).toEqual(LANDING)
      expect(all.filter(({ landed }) => landed)).toHaveLength(20)
      expect(all.filter(({ status }) => status === "blocked").map(({ reason }) => reason)).toEqual([
        expect.stringContaining("It is generated code."),
        expect.stringMatching(/The check .* failed/),
        expect.stringMatching(/The workspace failed.*missing\.git/),
      ])
    },
  }
}
