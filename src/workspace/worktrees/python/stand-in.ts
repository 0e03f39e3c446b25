import * as fs from "node:fs"
import { basename, delimiter, dirname, isAbsolute, join } from "node:path"
import * as Effect from "effect/Effect"
import * as RegExps from "effect/RegExp"
import * as Schema from "effect/Schema"
import { digestOf } from "../../../domain/digest.ts"
import { systemError, trying } from "../../../domain/errors.ts"
import { parseJson } from "../../../domain/json.ts"
import { attempt } from "../../../host/attempt.ts"
import { execOk } from "../../../host/exec.ts"
import { isWithin, listFolder, makePrivateFolder, realPath, writeAtomically } from "../../../host/files.ts"
import type { Env } from "../../../host/host.ts"
import { isFile, isVisibleFile, statsAt } from "../../../host/stats.ts"
import type { GitEffect } from "../../git.ts"
import type { Move } from "../copy.ts"
import { findEditables, textIn } from "./editable.ts"
import { borrowedSites } from "./redirect.ts"

// A command can drop `PYTHONPATH`, by setting it or with `python -I`, but not what is installed in its environment. So
// the Python on the PATH gets a stand-in: a virtualenv of the tree's own, which borrows all its packages.

const Python = Schema.Struct({
  executable: Schema.String,
  prefix: Schema.String,
  sites: Schema.Array(Schema.String),
  scripts: Schema.Array(Schema.String),
  /** Where a virtualenv of this Python has its packages, from its top. */
  packages: Schema.String,
})
type Python = typeof Python.Type

const DESCRIBE_YOURSELF = `import sys
sys.path[:] = filter(None, sys.path)
import json, os, site, sysconfig
sites = site.getsitepackages() + [site.getusersitepackages()]
user = [os.path.join(site.getuserbase(), "bin")] if site.ENABLE_USER_SITE else []
print("\\n" + json.dumps({
    "executable": sys.executable,
    "prefix": sys.prefix,
    "sites": [os.path.realpath(path) for path in sys.path if path in sites],
    "scripts": user + [sysconfig.get_path("scripts"), os.path.dirname(sys.executable)],
    "packages": os.path.relpath(sysconfig.get_path("purelib", "posix_prefix", {"base": "/"}), "/"),
}))`

const INTERPRETER = /^(python|pypy)[\d.]*t?$/
/** As installers begin a script: with the interpreter's path, or a line of shell if that is long or has a space. */
const LAUNCHER = /^#!(?:\/bin\/sh\n'''exec' ["']?(.+?)["']? "\$0"|\s*(\S+))/
const THROUGH_STAND_IN = `#!/bin/sh\nexec "\${0%/*}/python3" "\${0%/*}/../launchers/\${0##*/}" "$@"\n`

export const folderOnPath = (name: string, { PATH = "" }: Env): string | undefined =>
  PATH.split(delimiter).find((folder) => isAbsolute(folder) && isVisibleFile(join(folder, name)))

const firstBytes = (path: string): string => {
  const [fd, bytes] = [fs.openSync(path, "r"), Buffer.alloc(1024)]
  try {
    return bytes.toString("utf8", 0, fs.readSync(fd, bytes))
  } finally {
    fs.closeSync(fd)
  }
}

const layScripts = ({ executable, scripts }: Python, folder: string, isFound: (path: string) => boolean): void => {
  const isBeside = (path: string): boolean => realPath(dirname(path)) === realPath(dirname(executable))
  const isInterpreter = (path = ""): boolean =>
    INTERPRETER.test(basename(path)) && isBeside(path) && realPath(path) === realPath(executable)
  const [bin, launchers] = [makePrivateFolder(join(folder, "bin")), makePrivateFolder(join(folder, "launchers"))]
  const all = scripts.flatMap((each) => listFolder(each).map((name) => join(each, name)))
  for (const name of new Set(["python3", ...all.filter(isInterpreter).map((path) => basename(path))]))
    if (!statsAt(join(bin, name))) fs.symlinkSync(realPath(executable), join(bin, name))
  for (const path of all) {
    const name = basename(path)
    const head = attempt(() => (isFile(path) ? firstBytes(path) : "")) ?? ""
    const [, long, short] = head.match(LAUNCHER) ?? []
    // One that can be moved works out its interpreter's path, beside its own, as it runs.
    const isOurs = long?.includes("$(") ? isBeside(path) : isInterpreter(long ?? short)
    if (!isOurs || statsAt(join(bin, name)) || !isFound(path)) continue
    if (!statsAt(join(launchers, name))) fs.symlinkSync(realPath(path), join(launchers, name))
    fs.writeFileSync(join(bin, name), THROUGH_STAND_IN, { mode: 0o755 })
  }
}

/** So that what is looked for under `sys.prefix` or `$VIRTUAL_ENV` is still found. */
const layTheRest = ({ prefix }: Python, folder: string, isVirtual: boolean): void => {
  const mentions = new RegExp([prefix, realPath(prefix)].sort().reverse().map(RegExps.escape).join("|"), "g")
  const programs = isVirtual ? listFolder(join(prefix, "bin")).map((name) => join("bin", name)) : []
  for (const name of ["share", "etc", "include", ...programs]) {
    const [from, to] = [join(prefix, name), join(folder, name)]
    if (statsAt(to) || !fs.existsSync(from)) continue
    if (name === "bin/activate")
      fs.writeFileSync(
        to,
        textIn(from).replace(mentions, () => folder),
      )
    else fs.symlinkSync(realPath(from), to)
  }
}

/** Adds to one that is there, which keeps what an earlier run installed in it. */
const lay = (python: Python, folder: string, move: Move, isFound: (path: string) => boolean): void => {
  const packages = makePrivateFolder(join(folder, python.packages))
  writeAtomically(join(packages, "_hermes_worktree.py"), borrowedSites(move, python.sites))
  // Last in order, so that the run's own installs come first.
  writeAtomically(join(packages, "~hermes.pth"), "import _hermes_worktree\n")
  const home = textIn(join(python.prefix, "pyvenv.cfg")).match(/^home\s*=\s*(.+)/m)?.[1]
  layScripts(python, folder, isFound)
  layTheRest(python, folder, home !== undefined)
  const config = `home = ${home ?? dirname(realPath(python.executable))}\ninclude-system-site-packages = false\n`
  fs.writeFileSync(join(folder, "pyvenv.cfg"), config)
}

export interface StandIn {
  readonly folder: string
  /** The environment that it stands in for. */
  readonly prefix: string
}

/** Makes one under `parent`, if the Python on the PATH lies outside the checkout and has it installed. */
export const makeStandIn = (parent: string, move: Move, env: Env): GitEffect<StandIn | undefined> =>
  Effect.gen(function* () {
    const name = folderOnPath("python3", env) ? "python3" : "python"
    const onPath = folderOnPath(name, env)
    if (!onPath) return undefined
    // Asked in the checkout, where a version manager chooses the interpreter.
    const launch = {
      command: join(onPath, name),
      args: ["-c", DESCRIBE_YOURSELF],
      cwd: move.from,
      env: { ...env, PYTHONPATH: undefined },
    }
    const answer = yield* Effect.orElseSucceed(execOk(launch), () => "")
    const python = parseJson(answer.toString().trim().split("\n").at(-1) ?? "")
    if (!Schema.is(Python)(python) || isWithin(move.from, realPath(python.prefix))) return undefined
    const isFound = (path: string): boolean =>
      [undefined, onPath, dirname(path)].includes(folderOnPath(basename(path), env))
    return yield* trying(systemError, () => {
      if (!findEditables(python.sites, move.from)) return undefined
      const folder = join(parent, digestOf(JSON.stringify([python, realPath(python.executable)])))
      lay(python, folder, move, isFound)
      return { folder, prefix: realPath(python.prefix) }
    })
  })
