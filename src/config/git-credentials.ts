import { dirname, join, resolve } from "node:path"
import * as Either from "effect/Either"
import { findGitRoot, readTextFile } from "../host/files.ts"
import type { HostService } from "../host/host.ts"
import { resolvePath } from "../host/host.ts"
import type { Secret } from "./mask.ts"
import { secretsIn } from "./secret-rule.ts"

// Read as text, since asking git would cost every run a process.

const INCLUDE_DEPTH = 3

const read = (path: string): string => Either.getOrUndefined(Either.try(() => readTextFile(path))) ?? ""

const configOf = (root: string): string => {
  const linked = read(join(root, ".git")).match(/^gitdir: (.+)$/m)?.[1]
  if (linked === undefined) return join(root, ".git", "config")
  const own = resolve(root, linked)
  return resolve(own, read(join(own, "commondir")).trim(), "config")
}

const secretsOfFile = (host: HostService, path: string, depth: number): Array<string> =>
  read(path)
    .split("\n")
    .flatMap((line) => {
      const [, name = "", value = line] = line.match(/^\s*([\w-]+)\s*=\s*"?(.*?)"?\s*$/) ?? []
      // Newer versions of actions/checkout keep the token in a file that the config includes.
      const included = name === "path" ? value : name === "helper" && value === "store" && "~/.git-credentials"
      if (included) return depth > 0 ? secretsOfFile(host, resolvePath(host, dirname(path), included), depth - 1) : []
      return secretsIn(/^signingkey$/i.test(name) ? "" : name, value)
    })

/** The tokens and passwords that git would show in the checkouts at `folders`, as in `git remote -v`. */
export const gitCredentials = (host: HostService, folders: ReadonlyArray<string>): Array<Secret> => {
  const roots = folders.flatMap((folder) => findGitRoot(folder) ?? [])
  const files = [...roots.map(configOf), host.env.GIT_CONFIG_GLOBAL || join(host.userHome, ".gitconfig")]
  return files.flatMap((path) => secretsOfFile(host, path, INCLUDE_DEPTH)).map((value) => ({ name: "git", value }))
}
