import { join } from "node:path"
import * as Effect from "effect/Effect"
import type { Settings } from "../../config/settings.ts"
import type { SystemError } from "../../domain/errors.ts"
import { systemError, trying } from "../../domain/errors.ts"
import { makePrivateFolder, realPath } from "../../host/files.ts"
import { storePath } from "../../host/home.ts"
import { resolvePath } from "../../host/host.ts"

/**
 * The folder that trees are made in. It is not in the Hermes home, because servers, test runners and globs treat all
 * that lies under a dot-folder as hidden. The home serves only where the user has no folder of their own to write to.
 */
export const makeWorktreeRoot = ({
  config,
  home,
  host,
}: Pick<Settings, "config" | "home" | "host">): Effect.Effect<string, SystemError> => {
  const make = (path: string): Effect.Effect<string, SystemError> =>
    trying(systemError, () => realPath(makePrivateFolder(path)))
  if (config.worktree_root)
    return Effect.mapError(make(resolvePath(host, home.path, config.worktree_root)), ({ message }) =>
      systemError(`worktree_root can't be used (${message})`),
    )
  return Effect.orElse(make(join(host.userHome, "hermes-worktrees")), () => make(storePath(home, "worktrees")))
}
