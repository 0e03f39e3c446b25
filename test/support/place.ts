import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join, resolve } from "node:path"
import { stringify } from "yaml"

export const HERMES = resolve(import.meta.dirname, "../../dist/hermes.cjs")
export const KEY = "pk-7c1e59d0b3a84f62"

export const writeFiles = (folder: string, files: Record<string, string | Buffer>) => {
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, name)), { recursive: true })
    fs.writeFileSync(join(folder, name), content, { mode: String(content).startsWith("#!") ? 0o755 : 0o644 })
  }
}

export interface Launch {
  env?: Record<string, string | undefined>
  cwd?: string
  input?: string
}

/** A throwaway user: a home, a Hermes home and a working folder. */
export const makePlace = () => {
  const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "hermes-test-")))
  const [home, cwd] = [join(root, "home"), join(root, "work")]
  const hermesHome = join(home, ".hermes")
  for (const folder of [hermesHome, cwd]) fs.mkdirSync(folder, { recursive: true })
  writeFiles(home, {
    ".gitconfig": "[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n",
  })
  const env = { PATH: process.env.PATH, HOME: home, LANG: "C.UTF-8", TEST_KEY: KEY, HERMES }
  const children = []

  const launch = (command: string, args: Array<string>, options: Launch = {}) => {
    const child = spawn(command, args, { cwd: options.cwd ?? cwd, env: { ...env, ...options.env }, detached: true })
    children.push(child)
    const output = { stdout: "", stderr: "" }
    for (const name of ["stdout", "stderr"])
      child[name].setEncoding("utf8").on("data", (text) => {
        output[name] += text
      })
    // Left open unless there is input, as many CI systems leave it.
    if (options.input !== undefined) child.stdin.on("error", () => {}).end(options.input)
    return { child, output, done: once(child, "close").then(([code, signal]) => ({ code, signal, ...output })) }
  }

  const git = (...args: Array<string>) =>
    execFileSync("git", args, { cwd, env, encoding: "utf8", stdio: "pipe", maxBuffer: Infinity }).trimEnd()

  return {
    root,
    home,
    hermesHome,
    cwd,
    env,
    launch,
    git,
    start: (args: Array<string>, options?: Launch) => launch(HERMES, args, options),
    hermes: (args: Array<string>, options?: Launch) => launch(HERMES, args, options).done,
    bash: (script: string, options?: Launch) => launch("bash", ["-o", "pipefail", "-c", script], options).done,
    write: (files: Record<string, string | Buffer>) => writeFiles(cwd, files),
    read: (name: string) => fs.readFileSync(resolve(cwd, name), "utf8"),
    has: (name: string) => fs.existsSync(resolve(cwd, name)),
    configure: (url: string, config: Record<string, object | boolean> = {}, folder = hermesHome) => {
      const model = {
        provider: "custom",
        default: "scripted",
        base_url: url,
        key_env: "TEST_KEY",
        ...(config.model as object),
      }
      writeFiles(folder, {
        "config.yaml": stringify({ ...config, model, agent: { api_max_retries: 0, ...(config.agent as object) } }),
      })
    },
    commitAll: () => {
      for (const args of [
        ["init", "-q"],
        ["add", "-A"],
        ["commit", "-qm", "first", "--allow-empty"],
      ])
        git(...args)
    },
    remove: () => {
      for (const child of children) child.kill("SIGKILL")
      fs.rmSync(root, { recursive: true, force: true, maxRetries: 5 })
    },
  }
}
