import { holdsSecret } from "../../config/secrets.ts"
import type { Env } from "../../host/host.ts"

/** These lead to daemons, and to folders that the sandbox hides. */
const UNREACHABLE = /^(SSH_AUTH_SOCK|DBUS_SESSION_BUS_ADDRESS|XDG_RUNTIME_DIR|TMP|TEMP)$/
const GIT_SETTING = /^GIT_CONFIG_(COUNT|(KEY|VALUE)_\d+)$/

/** Git refuses to run if one of the numbered settings is missing, so those that stay are numbered anew. */
const gitSettings = (env: Env): Env => {
  const kept = Object.keys(env)
    .flatMap((name) => name.match(/^GIT_CONFIG_KEY_(\d+)$/)?.[1] ?? [])
    .map(Number)
    .filter((index) => index < Number(env.GIT_CONFIG_COUNT))
    .sort((a, b) => a - b)
    .map((index) => ({ index, key: env[`GIT_CONFIG_KEY_${index}`] ?? "", value: env[`GIT_CONFIG_VALUE_${index}`] }))
    .filter(
      ({ index, key, value }) =>
        !holdsSecret(`GIT_CONFIG_KEY_${index}`, key) &&
        !holdsSecret(`GIT_CONFIG_VALUE_${index}`, value) &&
        !/\.extraheader$/i.test(key),
    )
  if (kept.length === 0) return {}
  const numbered = kept.flatMap(({ key, value }, index) => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ])
  return { GIT_CONFIG_COUNT: String(kept.length), ...Object.fromEntries(numbered) }
}

/** What sandboxed commands get of `env`. */
export const confinedEnvironment = (env: Env): Env => ({
  ...Object.fromEntries(
    Object.entries(env).filter(
      ([name, value]) => !GIT_SETTING.test(name) && !UNREACHABLE.test(name) && !holdsSecret(name, value),
    ),
  ),
  ...gitSettings(env),
  TMPDIR: "/tmp",
})

/** A user's `.npmrc` less its logins, so that npm still knows its registry. */
export const npmrcWithoutLogins = (text: string): string =>
  text
    .split(/\r?\n/)
    .filter((line) => {
      const [, name, value] = line.match(/^\s*([a-z@][\w@:.[\]-]*)\s*=\s*(.*)$/i) ?? []
      return name !== undefined && !/_auth|^(key|otp)$/i.test(name) && !holdsSecret(name, value)
    })
    .join("\n")
