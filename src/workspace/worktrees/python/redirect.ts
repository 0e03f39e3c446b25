import type { Move } from "../copy.ts"

// An editable install names the checkout, in an environment that may be anywhere and isn't ours to change. This code
// runs in Python once it has read those names, and leads them to the tree.

const redirect = ({ from, to }: Move): string => `
def _use_worktree(checkout, tree):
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

    def move_all(table):
        """Moves the paths in a dict or a list, at any depth. Tells whether there were any."""
        found = False
        for key, value in list(table.items() if isinstance(table, dict) else enumerate(table)):
            if isinstance(value, (dict, list)):
                found |= move_all(value)
            elif isinstance(value, str) and os.path.isabs(value) and moved(value) != value:
                table[key], found = moved(value), True
        return found

    def move_tables(holder):
        tables = [value for name, value in vars(holder).items() if isinstance(value, (dict, list)) and name[:2] != "__"]
        return move_all(tables)

    def refuse(why):
        # Not an ImportError, which tests take for a reason to skip.
        raise RuntimeError("This editable install builds %s, not the worktree %s: %s. Install the worktree into a "
                           "virtualenv of its own, or run without a worktree." % (checkout, tree, why))

    def build_tree_with_meson(finder):
        """meson-python builds on import. The tree gets a build folder with the options of the checkout's."""
        given, rebuild = finder._build_path, finder._rebuild
        theirs = checkout + given[len(tree):] if within(tree, given) else given

        def source_of(build):
            import json
            info = os.path.join(build, "meson-info", "meson-info.json")
            if os.path.exists(info):
                with open(info, encoding="utf-8") as file:
                    return json.load(file)["directories"]["source"]

        def set_up():
            import shutil, subprocess
            source = source_of(given) or source_of(theirs)
            if not source or moved(source) == source:
                return
            ours = moved(theirs) if moved(theirs) != theirs else os.path.join(tree, "build", os.path.basename(theirs))
            if not source_of(ours):
                try:
                    os.makedirs(os.path.join(ours, "meson-private"), exist_ok=True)
                    shutil.copy(os.path.join(theirs, "meson-private", "cmd_line.txt"), os.path.join(ours, "meson-private"))
                    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", "")])
                    subprocess.check_output(["meson", "setup", ours, moved(source)], stderr=subprocess.STDOUT,
                                            env=dict(os.environ, PATH=path, MESONPY_EDITABLE_SKIP=given))
                except (OSError, subprocess.CalledProcessError) as error:
                    shutil.rmtree(os.path.join(ours, "meson-info"), ignore_errors=True)
                    refuse("meson setup failed there (%s)" % (getattr(error, "output", b"").decode()[-600:] or error))
            if moved(source_of(ours)) != source_of(ours):
                refuse("%s is set up for the checkout" % ours)
            finder._build_path = ours

        def rebuild_tree():
            set_up()
            finder._rebuild = rebuild
            return rebuild()

        finder._rebuild = rebuild_tree

    sys.path[:] = map(moved, sys.path)
    # Setuptools keeps its paths in a module, hatchling and PDM in a class, and scikit-build-core in an instance.
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            move_tables(module)
    for finder in sys.meta_path:
        if "editable" not in getattr(finder, "__module__", ""):
            continue
        if hasattr(finder, "_build_path"):
            if "_rebuild" not in vars(finder):
                build_tree_with_meson(finder)
        elif any([move_tables(finder), move_tables(type(finder))]) and hasattr(finder, "rebuild"):
            finder.rebuild = lambda: refuse("scikit-build-core can't rebuild it from another folder")


import sys
if sys.version_info[0] >= 3:
    _use_worktree(${JSON.stringify(from)}, ${JSON.stringify(to)})
`

/** For a folder on `PYTHONPATH`, through which it reaches every interpreter that heeds the variable. */
export const siteCustomize = (move: Move): string => `import os, sys
sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]
${redirect(move)}
    # This file stands in front of the installation's own.
    _ours = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize
    except ImportError:
        sys.modules["sitecustomize"] = _ours
`

/** For an empty virtualenv, which it gives all that is installed in `sites`. */
export const borrowedSites = (move: Move, sites: ReadonlyArray<string>): string => `import os, site, sys
for _folder in ${JSON.stringify(sites)}:
    if not (sys.flags.no_user_site and _folder == os.path.realpath(site.getusersitepackages())):
        site.addsitedir(_folder)
${redirect(move)}`
