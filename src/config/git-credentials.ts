import { dirname, join, resolve } from "node:path"
import { attempt } from "../host/attempt.ts"
import { findGitRoot, readTextFile } from "../host/files.ts"
import type { HostService } from "../host/host.ts"
import { resolvePath } from "../host/host.ts"
import type { Secret } from "./mask.ts"
import { secretsIn } from "./secret-rule.ts"

// Read as text, since asking git would cost every run a process.

const INCLUDE_DEPTH = 3

const read = (path: string): string => attempt(() => readTextFile(path)) ?? ""

const configOf = (root: string): string => {
  const linked = read(join(root, ".git")).match(/^gitdir: (.+)$/m)?.[1]
  if (linked === undefined) return join(root, ".git", "config")
  const own = resolve(root, linked)
  return resolve(own, read(join(own, "commondir")).trim(), "config")
}

const SETTING = /^\s*(?:\[[^\]]*\]\s*)?([\w-]+)\s*=((?:"[^"]*"|[^"#;])*)/

const xdgFile = ({ env, userHome }: HostService, name: string): string =>
  join(env.XDG_CONFIG_HOME || join(userHome, ".config"), "git", name)

/** Newer versions of actions/checkout keep the token in a file that the config includes. */
const filesNamedBy = (host: HostService, name: string, value: string): Array<string> => {
  if (/^path$/i.test(name)) return [value]
  if (!/^helper$/i.test(name) || !/^store\b/.test(value)) return []
  const file = value.match(/--file[= ]+'?([^']+)/)?.[1]
  return file ? [file] : ["~/.git-credentials", xdgFile(host, "credentials")]
}

const secretsOfFile = (host: HostService, path: string, depth: number): Array<string> =>
  read(path)
    .split("\n")
    .flatMap((line) => {
      const [, name = "", written = line] = line.match(SETTING) ?? []
      const value = written.trim().replaceAll('"', "")
      const files = depth > 0 ? filesNamedBy(host, name, value) : []
      if (files.length === 0) return secretsIn(/^signingkey$/i.test(name) ? "" : name, value)
      return files.flatMap((file) => secretsOfFile(host, resolvePath(host, dirname(path), file), depth - 1))
    })

/** The tokens and passwords that git would show in the checkouts at `folders`, as in `git remote -v`. */
export const gitCredentials = (host: HostService, folders: ReadonlyArray<string>): Array<Secret> => {
  const roots = folders.flatMap((folder) => findGitRoot(folder) ?? [])
  const { GIT_CONFIG_GLOBAL: named } = host.env
  const users = named ? [named] : [join(host.userHome, ".gitconfig"), xdgFile(host, "config")]
  return [...roots.map(configOf), ...users]
    .flatMap((path) => secretsOfFile(host, path, INCLUDE_DEPTH))
    .map((value) => ({ name: "git", value }))
}
