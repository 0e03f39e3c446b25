import { delimiter, resolve } from "node:path"
import type { Env } from "../host/host.ts"
import { isVisibleFile } from "../host/stats.ts"
import type { Hook } from "./hooks.ts"

// Hooks run outside the sandbox, so what they name must not be the sandbox's to change.

const LIKE_A_SCRIPT = /^[\w@+./-]+\.(sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php|lua)$/

export interface Pinned {
  readonly hook: Hook
  readonly scripts: ReadonlyArray<string>
}

/**
 * Fixes which files a hook means, so that no folder on the PATH can later make it mean others. Throws a
 * sentence if one is missing, as it could then be planted.
 */
export const pinScripts = (hook: Hook, cwd: string, env: Env): Pinned => {
  const [name = "", ...args] = hook.words
  const places = name.includes("/") ? [cwd] : (env.PATH ?? "").split(delimiter).map((folder) => resolve(cwd, folder))
  const program = places.map((folder) => resolve(folder, name)).find(isVisibleFile)
  // The words of `sh -c "…"` count too.
  const inner = args.flatMap((arg) =>
    /\s/.test(arg) && !isVisibleFile(resolve(cwd, arg)) ? arg.split(/[\s;&|<>()'"]+/) : [],
  )
  const named = [...args, ...inner].filter(Boolean)
  const missing =
    program === undefined ? name : named.find((word) => LIKE_A_SCRIPT.test(word) && !isVisibleFile(resolve(cwd, word)))
  if (program === undefined || missing !== undefined)
    throw new Error(
      `The ${hook.event} hook names ${missing}, which is not there. In a sandbox, a hook's scripts must exist from the start.`,
    )
  const scripts = [program, ...named.map((word) => resolve(cwd, word))].filter(isVisibleFile)
  return { hook: { ...hook, words: [program, ...args] }, scripts }
}
