import { join } from "node:path"
import { expect, test } from "vitest"
import { call, DONE, setUp, shell } from "../support/harness.ts"

const pyproject = (backend: string, requires: string, more = "") =>
  `[build-system]\nrequires = ["${requires}"]\nbuild-backend = "${backend}"\n[project]\nname = "pkg"\nversion = "1"\n${more}`
const SETUPTOOLS = pyproject("setuptools.build_meta", "setuptools")
const HATCH_EXACT = pyproject("hatchling.build", "hatchling", "[tool.hatch.build]\ndev-mode-exact = true\n")

const MESON = {
  "pyproject.toml": pyproject("mesonpy", "meson-python"),
  "meson.build": `project('pkg')\npy = import('python').find_installation()
py.install_sources('src/pkg/__init__.py', subdir: 'pkg')
configure_file(input: 'built.in', output: 'built.py', copy: true, install: true, install_dir: py.get_install_dir() / 'pkg')`,
  "built.in": "place = 'checkout'\n",
}
const scikitBuild = (settings = "") => ({
  "pyproject.toml": pyproject("scikit_build_core.build", "scikit-build-core", `[tool.scikit-build]\n${settings}`),
  "CMakeLists.txt": `cmake_minimum_required(VERSION 3.15)\nproject(pkg NONE)\ninstall(FILES built.in DESTINATION pkg RENAME built.py)`,
  "built.in": "place = 'checkout'\n",
})

const show = (module = "pkg") => `-c 'import ${module}; print(${module}.place)'`
const edit = (path: string) => call("write_file", { path, content: "place = 'tree'\n" })

const installed = async (steps, files: Record<string, string>, venv = "../venv", install = "pip install -q -e .") => {
  const ignored = { ".gitignore": ".venv\n*.egg-info\nbuild\n__pycache__\n" }
  const t = await setUp([...steps, DONE], { git: true, files: { ...ignored, ...files } })
  const { code, stderr } = await t.bash(`python3 -m venv ${venv} && . ${venv}/bin/activate && ${install}`, {
    env: process.env,
  })
  expect(code, stderr).toBe(0)
  // By another name than the one that its scripts were written with.
  await t.bash(`ln -s ${join(t.cwd, venv)} ../alias`)
  const env = { PATH: `${join(t.root, "alias/bin")}:${t.env.PATH}`, VIRTUAL_ENV: join(t.cwd, venv) }
  return { ...t, active: { env } }
}
const withTools = (tools: string) => `pip install -q ${tools} && pip install -q --no-build-isolation -e .`
const SOURCE = { "src/pkg/__init__.py": "place = 'checkout'\n" }

test.each([
  ["a path file", "src/pkg", SETUPTOOLS, "../venv"],
  ["setuptools' import hook", "pkg", SETUPTOOLS, "../venv"],
  ["hatchling's import hook", "src/pkg", HATCH_EXACT, "../venv"],
  ["an import hook, from the checkout's own environment", "pkg", SETUPTOOLS, ".venv"],
])(
  "an editable install by %s resolves to the worktree, however Python is started",
  async (_, folder, project, venv) => {
    const module = `${folder}/__init__.py`
    const ways = [
      `python ${show()}`,
      `python -I ${show()}`,
      `PYTHONPATH=tests python3 ${show()}`,
      "PYTHONPATH=tests where",
      `. "$VIRTUAL_ENV/bin/activate"; python -E ${show()}`,
      ...(venv === ".venv" ? [] : [`"$OUTSIDE/bin/python" ${show()}`]),
    ]
    const t = await installed(
      [
        call("write_file", { path: module, content: "place = 'tree'\ndef main(): print(place)\n" }),
        ...ways.map((way) => shell(`cd /; ${way}`)),
      ],
      {
        "pyproject.toml": `${project}[project.scripts]\nwhere = "pkg:main"\n`,
        [module]: "place = 'checkout'\ndef main(): print(place)\n",
      },
      venv,
    )
    const run = await t.chat(["--worktree"], { env: { ...t.active.env, OUTSIDE: join(t.cwd, venv) } })
    expect(run.tools.slice(1).map(({ output }) => output.trim())).toEqual(ways.map(() => "tree"))
  },
)

test.each([
  ["../venv", "python -I", []],
  ["../venv", "python -I", ["--sandbox", "workspace-write", "--add-dir", "../venv"]],
  [".venv", "python", []],
])("meson-python in %s builds the worktree for `%s` %j", async (venv, python, flags) => {
  const t = await installed(
    [edit("src/pkg/__init__.py"), edit("built.in"), shell(`${python} ${show()}; ${python} ${show("pkg.built")}`)],
    { ...MESON, ...SOURCE },
    venv,
    withTools("meson-python ninja"),
  )
  const run = await t.chat(["--worktree", ...flags], t.active)
  expect(run.tools[2].output).toBe("tree\ntree\n")
  expect((await t.bash(`python ${show("pkg.built")}`, t.active)).stdout).toBe("checkout\n")
})

test.each([
  ["", "pkg", /^tree\n$/],
  ['editable.rebuild = true\nbuild-dir = "build"\n', "pkg.built", /RuntimeError: This editable install builds/],
])("scikit-build-core with %j never gives the checkout's %s", async (settings, module, expected) => {
  const t = await installed(
    [edit("src/pkg/__init__.py"), edit("built.in"), shell(`python -I ${show(module)}`)],
    { ...scikitBuild(settings), ...SOURCE },
    "../venv",
    withTools("scikit-build-core cmake ninja"),
  )
  expect((await t.chat(["--worktree"], t.active)).tools[2].output).toMatch(expected)
})
