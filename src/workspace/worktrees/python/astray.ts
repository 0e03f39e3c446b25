import * as fs from "node:fs"
import { dirname, isAbsolute, join, resolve } from "node:path"
import { attempt } from "../../../host/attempt.ts"
import { isWithin, listFolder, realPath } from "../../../host/files.ts"
import type { Env } from "../../../host/host.ts"
import { makeHost, resolvePath } from "../../../host/host.ts"
import { findEditables, textIn } from "./editable.ts"
import { folderOnPath } from "./stand-in.ts"

// An environment that a check finds by itself, not first on the PATH, is reached only through `PYTHONPATH`. If the
// check drops that too, nothing can lead it to the tree.

const SETS_PATH = /\bPYTHONPATH\s*:?=\s*([^\s;&|]*)/g
const IGNORES_PATH = /\b(python[\d.]*|PYTHON\w*|PY)["')}]*( +-[XW] *\S+| +-[a-zA-Z]+)*? +-[a-zA-Z]*[IE]/
const UNSETS_PATH = /\benv +-i\b|(\bunset|-u) +PYTHONPATH\b/
/** The files in which these programs find what to run. */
const RECIPES = new Map(
  Object.entries({
    make: "Makefile",
    just: "justfile",
    npm: "package.json",
    task: "Taskfile.yml",
  }),
)
/** Where these programs keep environments, in the user's home. */
const MANAGED = new Map(
  Object.entries({
    poetry: [".cache/pypoetry/virtualenvs", "Library/Caches/pypoetry/virtualenvs"],
    pipenv: [".local/share/virtualenvs"],
    pdm: [".local/share/pdm/venvs"],
    workon: [".virtualenvs"],
    conda: [".conda/envs", "miniconda3/envs", "anaconda3/envs", "miniforge3/envs"],
  }),
)

const SCRIPT_NAME = /\.(sh|bash|mk)$|\/[^./]+$/
const MAX_SCRIPT_BYTES = 64 * 1024

/** What is in quotes may be one path or a command, so it is taken both ways. */
const wordsOf = (text: string): Array<string> => {
  const quoted = Array.from(text.matchAll(/(["'])(.+?)\1/g), ([, , inner = ""]) => inner)
  return [...new Set([...text.split(/[\s;&|()<>'"=:]+/), ...quoted])].filter(Boolean)
}

const expanded = (text: string, env: Env): string =>
  text.replace(/\$[({]?(\w+)[)}]?/g, (whole, name: string) => (name === "PYTHONPATH" ? whole : (env[name] ?? whole)))

/** The check and the scripts that it names, and that those name, less their comments. */
const scriptOf = (check: string, folder: string): string => {
  const texts = new Map([["", check]])
  for (const text of texts.values())
    for (const word of wordsOf(text)) {
      const path = resolve(folder, RECIPES.get(word) ?? word)
      const isScript = RECIPES.has(word) || SCRIPT_NAME.test(word)
      if (isScript && !texts.has(path) && attempt(() => fs.statSync(path).size <= MAX_SCRIPT_BYTES))
        texts.set(path, textIn(path).replace(/^\s*#.*/gm, ""))
    }
  return [...texts.values()].join("\n")
}

const environmentsIn = (script: string, folder: string, env: Env): Array<string> => {
  const host = makeHost(env, folder)
  return wordsOf(script).flatMap((word) => {
    const stores = (MANAGED.get(word) ?? []).map((store) => join(host.userHome, store))
    const named = word.includes("/")
      ? [resolvePath(host, folder, word).replace(/\/bin(\/[^/]+)?$/, "")]
      : [dirname(folderOnPath(word, env) ?? "/")]
    return [...named, ...stores.flatMap((store) => listFolder(store).map((name) => join(store, name)))]
  })
}

const sitesOf = (prefix: string): Array<string> =>
  (attempt(() => listFolder(join(prefix, "lib"))) ?? []).flatMap((name) =>
    /^(python|pypy)\d/.test(name) ? join(prefix, "lib", name, "site-packages") : [],
  )

/** Throws if `check`, which is run in the counterpart of `folder`, shows that it would import the checkout. */
export const refuseIfAstray = (check: string, checkout: string, folder: string, env: Env): void => {
  const script = expanded(scriptOf(check, folder), env)
  const replacements = Array.from(script.matchAll(SETS_PATH), ([, value = ""]) => value)
    .filter((value) => !value.includes("PYTHONPATH"))
    .map((value) => value.replace(/["']/g, "").replace(/\$[({]?(PWD|pwd|CURDIR)[)}]?/g, "."))
  const paths = [
    ...replacements.map((value) => value.split(":").filter(Boolean)),
    ...(IGNORES_PATH.test(script) || UNSETS_PATH.test(script) ? [[]] : []),
  ]
  for (const prefix of new Set(paths.length > 0 ? environmentsIn(script, folder, env) : [])) {
    const found = isWithin(checkout, realPath(prefix)) ? undefined : findEditables(sitesOf(prefix), checkout)
    // `PYTHONPATH=src` finds the tree's own sources before the install's.
    const isShadowed = (path: ReadonlyArray<string>): boolean =>
      (found?.folders.length ? found.folders : (found?.projects ?? [])).every((name) =>
        path.some((entry) => !isAbsolute(entry) && resolve(folder, entry) === join(checkout, name)),
      )
    if (!paths.every(isShadowed))
      throw new Error(
        `a check would test ${checkout} and not the worktree. It replaces or ignores PYTHONPATH, and uses ${prefix}, ` +
          `where the checkout is installed as editable. Put ${prefix}/bin first on the PATH and call its programs by name, ` +
          "or extend the variable: PYTHONPATH=tests:$PYTHONPATH",
      )
  }
}
