import { createHash } from "node:crypto"
import * as fs from "node:fs"
import { homedir } from "node:os"
import { basename, dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import { badConfig, type InitFailed, messageOf } from "../domain/failure.ts"
import { readTextFile, resolvePath } from "./files.ts"

export interface Home {
  /** The folder that holds `profiles/`. */
  readonly root: string
  /** The profile in use: the root itself, or a folder under `profiles/`. */
  readonly path: string
}

export const PROFILE_NAME = /^[a-z0-9][a-z0-9_-]{0,63}$/

/** Turns what a file operation throws into a configuration failure. */
export const tryConfig = <A>(operation: () => A): Effect.Effect<A, InitFailed> =>
  Effect.try({ try: operation, catch: (error) => badConfig(messageOf(error)) })

/** Upstream's order: `-p`, a `HERMES_HOME` that is a profile, the `active_profile` file, the root. */
export const findHome = (profile: string | undefined): Effect.Effect<Home, InitFailed> =>
  tryConfig(() => {
    const given = resolvePath(".", process.env.HERMES_HOME || join(homedir(), ".hermes"))
    const isProfile = basename(dirname(given)) === "profiles"
    const root = isProfile ? dirname(dirname(given)) : given
    if (isProfile && profile === undefined) return { root, path: given }
    const name = (profile ?? readTextFile(join(root, "active_profile")) ?? "").trim().toLowerCase()
    if (name === "" || name === "default") return { root, path: root }
    const path = join(root, "profiles", name)
    if (PROFILE_NAME.test(name) && fs.existsSync(path)) return { root, path }
    throw new Error(`There is no profile "${name}" in ${join(root, "profiles")}.`)
  })

/** A path in the one folder that we write to. */
export const storePath = (home: Home, ...parts: ReadonlyArray<string>): string => join(home.path, "headless", ...parts)

export const makePrivateFolder = (path: string): string => {
  fs.mkdirSync(path, { recursive: true, mode: 0o700 })
  return path
}

/** A short file name that stands for any text. */
export const digestOf = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 24)
