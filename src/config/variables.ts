import { mapStrings } from "../domain/json.ts"
import type { Env } from "../host/host.ts"

export const VARIABLE = /\$\{(?:env:)?(\w+)\}/g

/** A variable that is not set stays as written, as upstream. */
export const expandVariables = <A>(value: A, env: Env): A =>
  mapStrings(value, (text) => text.replace(VARIABLE, (whole, name: string) => env[name] ?? whole))

/** With `${NAME:-default}`, as `.env` and `.mcp.json` have it. What `valueFor` leaves open stays as written. */
export const expandWithDefaults = (
  text: string,
  valueFor: (name: string, fallback: string | undefined) => string | undefined,
): string =>
  text.replace(
    /\$\{([^}:]*)(?::-([^}]*))?\}/g,
    (whole, name: string, fallback?: string) => valueFor(name, fallback) ?? whole,
  )
