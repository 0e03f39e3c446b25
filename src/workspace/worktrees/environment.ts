import * as fs from "node:fs"
import { delimiter, isAbsolute, join } from "node:path"
import * as Effect from "effect/Effect"
import { systemError, trying } from "../../domain/errors.ts"
import { isWithin, realPath } from "../../host/files.ts"
import type { Env } from "../../host/host.ts"
import type { GitEffect } from "../git.ts"
import { withoutGitLocation } from "../git.ts"
import type { Move } from "./copy.ts"
import { moved } from "./copy.ts"
import type { Worktree } from "./record.ts"
import { ownGitFolder } from "./record.ts"

/** Variables that tell a toolchain where the project, or a part of it, is. */
const PLACE_VARIABLE =
  /^(PATH|VIRTUAL_ENV|UV_PROJECT_ENVIRONMENT|(PYTHON|MYPY|NODE_|CLASS|LD_LIBRARY_)PATH|BUNDLE_(GEMFILE|PATH)|RUBYLIB|PERL5LIB|GOWORK|GITHUB_WORKSPACE|CI_PROJECT_DIR)$/

/**
 * An editable install names the checkout, in an environment that may be anywhere and isn't ours to change. Python
 * imports `sitecustomize` once it has read those names, so that is where they are led to the tree.
 */
const siteCustomize = ({ from, to }: Move): string => `def _use_worktree(checkout, tree):
    import os, sys

    python = os.path.realpath(sys.base_prefix)

    def within(folder, path):
        return (path + os.sep).startswith(folder + os.sep)

    def moved(path):
        real = os.path.realpath(path)
        if within(tree, real) or not within(checkout, real):
            return path
        rest = real[len(checkout):]
        is_standard = within(checkout, python) and within(python, real)
        is_installed = {"site-packages", "dist-packages"} & set(rest.split(os.sep))
        return path if is_standard or is_installed else tree + rest

    class Redirect:
        """Around an import hook that maps names to files, as hatchling and PDM install them."""

        def __init__(self, finder):
            self.finder = finder

        def __getattr__(self, name):
            return getattr(self.finder, name)

        def find_spec(self, name, path=None, target=None):
            spec = self.finder.find_spec(name, path, target)
            if not spec or not spec.has_location or moved(spec.origin) == spec.origin:
                return spec
            from importlib.util import spec_from_file_location
            return spec_from_file_location(name, moved(spec.origin)) if os.path.exists(moved(spec.origin)) else None

    here = os.path.dirname(__file__)
    sys.path[:] = [moved(path) for path in sys.path if path != here]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__") and hasattr(module, "MAPPING"):
            module.MAPPING.update({package: moved(path) for package, path in module.MAPPING.items()})
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = map(moved, paths)
    sys.meta_path[:] = [Redirect(each) if each.__module__.startswith("editables") else each for each in sys.meta_path]

    # This file stands in front of the installation's own.
    ours = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize
    except ImportError:
        sys.modules["sitecustomize"] = ours


import sys
if sys.version_info[0] >= 3:
    _use_worktree(${JSON.stringify(from)}, ${JSON.stringify(to)})
`

/** `env` for commands in the tree: what it says of the checkout, it says of the tree instead. */
export const worktreeEnvironment = (tree: Worktree, env: Env): GitEffect<Env> =>
  Effect.flatMap(ownGitFolder(tree, withoutGitLocation(env)), (own) =>
    trying(systemError, () => {
      const move = { from: tree.repository, to: tree.path }
      const inTree = (path: string): string => {
        const counterpart = isAbsolute(path) ? moved(realPath(path), move) : ""
        return isWithin(tree.path, counterpart) && fs.existsSync(counterpart) ? counterpart : path
      }
      const places = Object.entries(env).flatMap(([name, value]) =>
        value && PLACE_VARIABLE.test(name) ? [[name, value.split(delimiter).map(inTree).join(delimiter)] as const] : [],
      )
      const redirected = { ...env, ...Object.fromEntries(places) }
      const python = join(own, "python")
      fs.rmSync(python, { recursive: true, force: true })
      fs.mkdirSync(python)
      fs.writeFileSync(join(python, "sitecustomize.py"), siteCustomize(move))
      return { ...redirected, PYTHONPATH: [python, redirected.PYTHONPATH].filter(Boolean).join(delimiter) }
    }),
  )
