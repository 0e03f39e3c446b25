import { findGitRoot, realPath } from "../host/files.ts"
import type { HostService } from "../host/host.ts"
import { resolvePath } from "../host/host.ts"
import { isFolder } from "../host/stats.ts"

/** What a card's `workspace` names. */
export type Place =
  | { readonly kind: "scratch" }
  | { readonly kind: "dir"; readonly path: string }
  | { readonly kind: "worktree"; readonly path: string }
  | { readonly kind: "git"; readonly url: string; readonly ref: string | undefined }

export const placeOf = (workspace: string): Place => {
  const [, kind, rest = ""] = workspace.match(/^([a-z]*):?(.*)$/s) ?? []
  if (kind === "dir" || kind === "worktree") return { kind, path: rest }
  const [, url = "", ref] = rest.match(/^([^#]*)#?(.+)?$/s) ?? []
  return kind === "git" ? { kind, url, ref } : { kind: "scratch" }
}

/** As git has it: with no colon before the first slash. */
const isLocalPath = (url: string): boolean => !/^[^/]*:/.test(url)

/** The stored form of `--workspace`, with its path made absolute. Throws if it names nothing. */
export const parseWorkspace = (given: string, host: HostService): string => {
  if (!/^(scratch|dir:.+|worktree(:.*)?|git:[^-#].*)$/s.test(given))
    throw new Error("--workspace must be scratch, dir:PATH, worktree or git:URL.")
  const place = placeOf(given)
  if (place.kind === "scratch") return given
  if (place.kind === "git") {
    const url = isLocalPath(place.url) ? resolvePath(host, host.cwd, place.url) : place.url
    return `git:${url}${place.ref === undefined ? "" : `#${place.ref}`}`
  }
  const path = realPath(resolvePath(host, host.cwd, place.path))
  if (!isFolder(path)) throw new Error(`--workspace: there is no folder ${path}.`)
  if (place.kind === "worktree" && !findGitRoot(path))
    throw new Error(`--workspace: ${path} is not in a git repository.`)
  return `${place.kind}:${path}`
}

export const withoutCredentials = (text: string): string => text.replace(/\/\/[^/\s]*@/g, "//")

/** The same for all the cards of one repository, however its address is spelled; `undefined` for a card with none. */
export const repositoryOf = (workspace: string): string | undefined => {
  const place = placeOf(workspace)
  if (place.kind === "worktree") return findGitRoot(place.path) ?? place.path
  if (place.kind !== "git") return undefined
  return withoutCredentials(place.url).replace(/^file:\/\/|\/*(\.git)?\/*$/g, "")
}
