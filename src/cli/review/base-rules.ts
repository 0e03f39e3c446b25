import * as fs from "node:fs"
import { join, posix } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { SystemError } from "../../domain/errors.ts"
import { systemError, trying } from "../../domain/errors.ts"
import { makePrivateFolder } from "../../host/files.ts"
import type { Env } from "../../host/host.ts"
import { Host } from "../../host/host.ts"
import type { Processes } from "../../host/processes.ts"
import { removeTree } from "../../host/remove-tree.ts"
import type { Git } from "../../workspace/git.ts"
import { gitIn, splitNul } from "../../workspace/git.ts"

const RULES_OR_SKILLS =
  /(^|\/)((\.?hermes|agents|claude)(\.\w+)?\.md$|\.cursorrules$|\.(agents|claude|cursor|hermes)(\/|$))/i

/** The paths that a rule file may import, or that a link leads to. A wrong guess only copies a file too many. */
const referencesOf = (folder: string, path: string): Array<string> => {
  const copy = join(folder, path)
  const stats = fs.lstatSync(copy)
  const text = stats.isFile() ? fs.readFileSync(copy, "utf8") : ""
  const imports = Array.from(text.matchAll(/@((?:\\ |\S)+)/g), ([, name = ""]) => name.replaceAll("\\ ", " "))
  const names = stats.isSymbolicLink()
    ? [fs.readlinkSync(copy)]
    : imports.flatMap((name) => [name, name.replace(/#.*|[^\p{L}\p{N}]{1,9}$/u, "")])
  return names.flatMap((name) => [posix.join(posix.dirname(path), name), posix.normalize(name)])
}

/** A folder with a commit's rules, skills and all that they refer to, each at its own path. It goes with the scope. */
export const checkOutRules = Effect.fnUntraced(function* (
  root: string,
  env: Env,
  commit: string,
): Effect.fn.Return<string, SystemError, Host | Processes | Scope.Scope> {
  const { tempFolder } = yield* Host
  const scratch = yield* Effect.acquireRelease(
    trying(systemError, () => fs.realpathSync(fs.mkdtempSync(join(tempFolder, "hermes-review-")))),
    (path) => Effect.ignore(removeTree(path)),
  )
  const folder = yield* trying(systemError, () => makePrivateFolder(join(scratch, "base")))
  const inOwnIndex = gitIn(root, { ...env, GIT_INDEX_FILE: join(scratch, "index") })
  const git: Git = (args, input) =>
    inOwnIndex(
      [`--work-tree=${folder}`, "-c", "core.splitIndex=false", "-c", "core.hooksPath=/dev/null", ...args],
      input,
    )

  yield* git(["read-tree", commit])
  const left = new Set(splitNul(yield* git(["ls-files", "-z"])))
  let wanted = [...left].filter((path) => RULES_OR_SKILLS.test(path))
  while (wanted.length > 0) {
    const copied = wanted
    yield* git(["checkout-index", "-z", "--stdin"], copied.join("\0"))
    for (const path of copied) left.delete(path)
    const references = new Set(yield* trying(systemError, () => copied.flatMap((path) => referencesOf(folder, path))))
    const isReferred = (path: string): boolean =>
      path !== "." && (references.has(path) || references.has(`${path}/`) || isReferred(posix.dirname(path)))
    wanted = [...left].filter(isReferred)
  }
  return folder
})
