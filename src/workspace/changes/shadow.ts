import * as fs from "node:fs"
import { dirname, join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import { systemError, trying } from "../../domain/errors.ts"
import { listFolder, makePrivateFolder } from "../../host/files.ts"
import type { Env } from "../../host/host.ts"
import { isFile } from "../../host/stats.ts"
import { type Git, type GitEffect, gitIn, splitNul } from "../git.ts"
import { signatureAt } from "./signature.ts"

// A shadow is a git folder of our own for the user's working tree: a copy of their index, their objects on loan, and
// only those settings that say what a file's content is. So git never writes to their .git, and obeys no hook, filter
// or monitor that a command planted there. Nor can a commit, a stash or `assume-unchanged` hide a change from it.

export interface Stash {
  readonly commit: string
  readonly branch: string | undefined
}

/** What the user's own git folder says. */
export interface Origin {
  readonly index: string
  readonly objects: string
  readonly info: string
  readonly stashLog: string
  readonly stashes: ReadonlyArray<Stash>
  readonly hasRevision: (name: string) => GitEffect<boolean>
  /** `undefined` before the first commit. */
  readonly head: string | undefined
  /** `undefined` if HEAD is detached. */
  readonly branch: string | undefined
  readonly config: ReadonlyArray<string>
}

export interface Shadow {
  readonly root: string
  readonly folder: string
  /** `undefined` for a folder that is no repository. */
  readonly origin: Origin | undefined
  /** Whether the user's index is still the one that was copied. */
  readonly isLevel: () => boolean
  readonly git: Git
  /** Git with another index or working tree. */
  readonly gitWith: (env: Env) => Git
}

/** A line of `git status`. */
export interface StatusLine {
  readonly name: string
  /** How the index differs from HEAD, then the file from the index: `.` for not at all, `??` if untracked. */
  readonly code: string
  /** The blob in the index. */
  readonly staged: string | undefined
}

const HARMLESS =
  /^(core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|excludesfile|attributesfile)|extensions\.objectformat)(\n|$)/

/** What a .gitignore would leave out, for a folder that has no use for one. */
const USUALLY_IGNORED = "node_modules/\n.venv/\nvenv/\n.tox/\n__pycache__/\n.*_cache/\n/target/\n"

const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`

const configText = (config: ReadonlyArray<string>, folder: string): string => {
  const settings = [
    "core.repositoryformatversion\n1",
    "core.quotepath\nfalse",
    "core.safecrlf\nfalse",
    `core.hooksPath\n${join(folder, "hooks")}`,
    ...config.filter((setting) => HARMLESS.test(setting)),
  ].map((setting) =>
    setting.replace(/^(\w+)\.(\w+)(?:\n(.*))?$/s, (_, section, key, value = "true") => {
      return `[${section}]\n${key} = ${quoted(value)}\n`
    }),
  )
  const usesLfs = config.some((setting) => setting.startsWith("filter.lfs."))
  return settings.join("") + (usesLfs ? '[filter "lfs"]\nprocess = git-lfs filter-process\n' : "")
}

/** The newest first. */
export const stashesIn = (log: string): Array<Stash> =>
  Array.from(
    (isFile(log) ? fs.readFileSync(log, "utf8") : "").matchAll(/^\w+ (\w+) [^\t\n]*(?:\t(?:WIP on|On) ([^:( ]+):)?/gm),
    ([, commit = "", branch]) => ({ commit, branch }),
  ).reverse()

/** None of these commands starts another program, whatever the config says, once a partial clone can't fetch. */
export const readOrigin = Effect.fnUntraced(function* (root: string, env: Env) {
  const git = gitIn(root, { ...env, GIT_DIR: join(root, ".git"), GIT_ALLOW_PROTOCOL: "none" })
  const paths = ["index", "objects", "info", "logs/refs/stash"].flatMap((name) => ["--git-path", name])
  const [parsed, config] = yield* Effect.all(
    [git(["rev-parse", ...paths, "--revs-only", "HEAD", "--symbolic-full-name", "HEAD"]), git(["config", "-lz"])],
    { concurrency: 2 },
  )
  const [index = "", objects = "", info = "", stashLog = "", head, name] = parsed.split("\n")
  const ref = head ? name : yield* git(["symbolic-ref", "HEAD"])
  return {
    index: resolve(root, index),
    objects: resolve(root, objects),
    info: resolve(root, info),
    stashLog: resolve(root, stashLog),
    stashes: yield* trying(systemError, () => stashesIn(resolve(root, stashLog))),
    hasRevision: (revision) => Effect.map(git(["rev-parse", "--symbolic-full-name", "--revs-only", revision]), Boolean),
    head,
    branch: ref?.match(/^refs\/heads\/(.*)/)?.[1],
    config: splitNul(config),
  } satisfies Origin
})

/** Git trusts an entry only if it is older than the index, so the copy must be no younger. */
export const copyIndex = (index: string, folder: string): void => {
  if (!isFile(index)) return
  const { mtime } = fs.statSync(index)
  const shared = listFolder(dirname(index)).filter((name) => name.startsWith("sharedindex."))
  for (const name of ["index", ...shared]) fs.copyFileSync(join(dirname(index), name), join(folder, name))
  fs.utimesSync(join(folder, "index"), mtime, mtime)
}

const lay = (folder: string, origin: Origin | undefined): void => {
  for (const name of ["refs", "info", "objects/info"]) makePrivateFolder(join(folder, name))
  for (const name of listFolder(folder).filter((each) => each.includes("index"))) fs.rmSync(join(folder, name))
  fs.writeFileSync(join(folder, "HEAD"), `${origin?.head ?? "ref: refs/heads/unborn"}\n`)
  fs.writeFileSync(join(folder, "config"), configText(origin?.config ?? [], folder))
  fs.writeFileSync(join(folder, "info/exclude"), origin ? "" : USUALLY_IGNORED)
  if (!origin) return
  fs.writeFileSync(join(folder, "objects/info/alternates"), `${origin.objects}\n`)
  for (const name of ["exclude", "attributes"].filter((each) => isFile(join(origin.info, each))))
    fs.writeFileSync(join(folder, "info", name), fs.readFileSync(join(origin.info, name)))
  copyIndex(origin.index, folder)
}

/** Brings the shadow in `folder` level with the repository at `root`. Objects from an earlier opening stay. */
export const openShadow = (root: string, folder: string, env: Env, isRepository: boolean): GitEffect<Shadow> =>
  Effect.gen(function* () {
    const origin = isRepository ? yield* readOrigin(root, env) : undefined
    const indexSignature = (): string | undefined => origin && signatureAt(origin.index)
    const copied = indexSignature()
    yield* trying(systemError, () => lay(folder, origin))
    const isolated = {
      PATH: env.PATH,
      HOME: env.HOME,
      XDG_CONFIG_HOME: env.XDG_CONFIG_HOME,
      GIT_CONFIG_GLOBAL: "/dev/null",
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_LITERAL_PATHSPECS: "1",
      GIT_DIR: folder,
      GIT_WORK_TREE: root,
    }
    const gitWith = (more: Env): Git => gitIn(more.GIT_WORK_TREE ?? root, { ...isolated, ...more })
    return { root, folder, origin, isLevel: () => indexSignature() === copied, git: gitWith({}), gitWith }
  })

const STATUS_LINE = /^(?:1 (..) (?:\S+ ){5}(\S+)|u (..)(?: \S+){8}|\?) (.*)$/s

/** Submodules are left out: git would look into them under their own config. Each gets a shadow instead. */
export const statusOf = ({ git }: Shadow): GitEffect<Array<StatusLine>> =>
  Effect.map(
    git(["status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all"]),
    (output) =>
      splitNul(output).map((line) => {
        const [, code, staged, conflict, name = ""] = line.match(STATUS_LINE) ?? []
        return { name, code: code ?? (conflict ? "UU" : "??"), staged }
      }),
  )

export const updateIndex = (
  git: Git,
  flags: ReadonlyArray<string>,
  names: ReadonlyArray<string>,
): GitEffect<unknown> =>
  names.length === 0 ? Effect.void : git(["update-index", ...flags, "-z", "--stdin"], `${names.join("\0")}\0`)
