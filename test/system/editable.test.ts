import { join } from "node:path"
import { expect, test } from "vitest"
import { call, DONE, setUp, shell } from "../support/harness.ts"

const pyproject = (backend: string, requires: string, more = "") =>
  `[build-system]\nrequires = ["${requires}"]\nbuild-backend = "${backend}"\n[project]\nname = "pkg"\nversion = "1"\n${more}`
const SETUPTOOLS = pyproject("setuptools.build_meta", "setuptools")
const HATCH_EXACT = pyproject("hatchling.build", "hatchling", "[tool.hatch.build]\ndev-mode-exact = true\n")

test.each([
  ["a path file", "src/pkg", SETUPTOOLS, "../venv"],
  ["setuptools' import hook", "pkg", SETUPTOOLS, "../venv"],
  ["hatchling's import hook", "src/pkg", HATCH_EXACT, "../venv"],
  ["an import hook, from the checkout's own environment", "pkg", SETUPTOOLS, ".venv"],
])("an editable install by %s resolves to the worktree", async (_, folder, project, venv) => {
  const module = `${folder}/__init__.py`
  const python = venv === ".venv" ? "python -I" : "python"
  const t = await setUp(
    [
      call("write_file", { path: module, content: "place = 'tree'\n" }),
      shell(`cd /; ${python} -c 'import pkg; print(pkg.place)'`),
      DONE,
    ],
    {
      git: true,
      files: { ".gitignore": ".venv\n*.egg-info\n", "pyproject.toml": project, [module]: "place = 'checkout'\n" },
    },
  )
  const install = await t.bash(`python3 -m venv ${venv} && ${venv}/bin/pip install -q -e .`, { env: process.env })
  expect(install.code, install.stderr).toBe(0)
  const run = await t.chat(["--worktree"], { env: { PATH: `${join(t.cwd, venv, "bin")}:${t.env.PATH}` } })
  expect(run.tools[1].output.trim()).toBe("tree")
})
