import * as fs from "node:fs"
import { basename, dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import { trying } from "../domain/errors.ts"
import type { InitFailed } from "../domain/failure.ts"
import { badConfig } from "../domain/failure.ts"
import { readTextFile } from "./files.ts"
import { Host, resolvePath } from "./host.ts"

export interface Home {
  /** The folder that holds `profiles/`. */
  readonly root: string
  /** The profile in use: the root itself, or a folder under `profiles/`. */
  readonly path: string
}

export const PROFILE_NAME = /^[a-z0-9][a-z0-9_-]{0,63}$/

/** Upstream's order: `-p`, a `HERMES_HOME` that is a profile, the `active_profile` file, the root. */
export const findHome = (profile: string | undefined): Effect.Effect<Home, InitFailed, Host> =>
  Effect.flatMap(Host, (host) =>
    trying(badConfig, () => {
      const given = resolvePath(host, host.cwd, host.env.HERMES_HOME || "~/.hermes")
      const isProfile = basename(dirname(given)) === "profiles"
      const root = isProfile ? dirname(dirname(given)) : given
      if (isProfile && profile === undefined) return { root, path: given }
      const name = (profile ?? readTextFile(join(root, "active_profile")) ?? "").trim().toLowerCase()
      if (name === "" || name === "default") return { root, path: root }
      const path = join(root, "profiles", name)
      if (PROFILE_NAME.test(name) && fs.existsSync(path)) return { root, path }
      throw new Error(`There is no profile "${name}" in ${join(root, "profiles")}.`)
    }),
  )

/** A path in the one folder that we write to. */
export const storePath = (home: Home, ...parts: ReadonlyArray<string>): string => join(home.path, "headless", ...parts)
