import { userInfo } from "node:os"
import { resolve } from "node:path"
import * as Context from "effect/Context"
import { attempt } from "./attempt.ts"

export type Env = Readonly<Record<string, string | undefined>>

/** What a front end hands in. Nothing below the front ends reads these from the process. */
export class Host extends Context.Tag("Host")<Host, HostService>() {}

export interface HostService {
  readonly env: Env
  readonly cwd: string
  /** `/` for a user who has none, as container runtimes have it. */
  readonly userHome: string
  readonly tempFolder: string
}

export const homeInPasswd = (): string | undefined => attempt(() => userInfo().homedir)

export const makeHost = (env: Env, cwd: string): HostService => ({
  env: { ...env },
  cwd,
  userHome: env.HOME || homeInPasswd() || "/",
  tempFolder: resolve(cwd, env.TMPDIR || env.TMP || env.TEMP || "/tmp"),
})

/** A path as a person writes it, which may begin with `~`. */
export const resolvePath = (host: HostService, base: string, path: string): string =>
  resolve(base, path === "~" || path.startsWith("~/") ? host.userHome + path.slice(1) : path)
