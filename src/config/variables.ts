import { mapStrings } from "../domain/json.ts"
import type { Env } from "../host/host.ts"

export const VARIABLE = /\$\{(?:env:)?(\w+)\}/g

/** A variable that is not set stays as written, as upstream. */
export const expandVariables = <A>(value: A, env: Env): A =>
  mapStrings(value, (text) => text.replace(VARIABLE, (whole, name: string) => env[name] ?? whole))

/** With `${NAME:-default}`, as `.env` and `.mcp.json` have it. `unset` gives what stands for a missing variable. */
export const expandWithDefaults = (text: string, env: Env, unset: (written: string) => string): string =>
  text.replace(
    /\$\{([^}:]*)(?::-([^}]*))?\}/g,
    (whole, name: string, fallback: string | undefined) =>
      (Object.hasOwn(env, name) ? env[name] : undefined) ?? fallback ?? unset(whole),
  )
