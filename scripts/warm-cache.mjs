// A CI job starts with an empty home, so dist/ carries a code cache too, taken from typical runs of this Node.
import { execFile } from "node:child_process"
import { once } from "node:events"
import fs from "node:fs"
import { createServer } from "node:http"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"
import { promisify } from "node:util"

const call = { index: 0, id: "1", function: { name: "terminal", arguments: '{"command":"echo done | tee -a file"}' } }
const replies = [
  { delta: { tool_calls: [call] }, finish_reason: "tool_calls" },
  { delta: { content: "Done." }, finish_reason: "stop" },
]

const usage = { prompt_tokens: 1, completion_tokens: 1 }

const NEW_REPOSITORY =
  "git init -q && touch file && git add file && git -c user.name=a -c user.email=a@b commit -qm first"

/** Refuses two dialects, so that the run loads all three on its way down the fallbacks. */
const provide = (request, response) => {
  request.resume()
  if (!request.url.endsWith("/chat/completions")) return response.writeHead(401).end()
  return response.end(`data: ${JSON.stringify({ choices: [replies.shift()], usage })}\n\ndata: [DONE]\n\n`)
}

/** The launcher stores no cache after a run that fails, so this one's status is hidden from it. */
const interruptedRun = async (args, options, server) => {
  const alwaysSucceed = join(options.env.HOME, "always-succeed.cjs")
  fs.writeFileSync(alwaysSucceed, "process.exit = process.exit.bind(process, 0)")
  const run = promisify(execFile)(process.execPath, ["--require", alwaysSucceed, ...args], options)
  server.once("request", () => run.child.kill("SIGINT"))
  await run
}

export const warmCache = async (executable, folder) => {
  const home = fs.mkdtempSync(join(tmpdir(), "hermes-build-"))
  const folderOfRun = fs.mkdtempSync(join(home, "work-"))
  const env = { PATH: process.env.PATH, HOME: home, HERMES_HOME: home, KEY: "made-up-0123456789" }
  const server = createServer()
  try {
    await once(server.listen(0, "127.0.0.1"), "listening")
    const at = `provider: custom, base_url: "http://127.0.0.1:${server.address().port}"`
    const config = [
      `model: { ${at}, default: a, api_mode: anthropic_messages, key_env: KEY, context_length: 200000 }`,
      "fallback_providers:",
      `  - { ${at}, model: b, api_mode: codex_responses }`,
      `  - { ${at}, model: c }`,
    ]
    fs.writeFileSync(join(home, "config.yaml"), config.join("\n"))
    fs.writeFileSync(join(home, ".env"), "")
    // Most runs are in a repository. Without git, the cache just lacks that part.
    await promisify(execFile)("sh", ["-c", NEW_REPOSITORY], { cwd: folderOfRun, env }).catch(() => {})
    const args = [resolve(executable), "chat", "-q", "Go.", "--format", "stream-json", "--max-turns", "9"]
    await interruptedRun(args, { cwd: folderOfRun, env }, server)
    // This run loads further chunks, so it stores the cache again, with what both have used.
    server.on("request", provide)
    await promisify(execFile)(process.execPath, args, { cwd: folderOfRun, env })
    const made = join(home, "headless", "cache")
    fs.mkdirSync(folder)
    // Not a copy, which would keep the files private to whoever built them.
    for (const name of fs.readdirSync(made)) fs.writeFileSync(join(folder, name), fs.readFileSync(join(made, name)))
  } finally {
    server.close()
    fs.rmSync(home, { recursive: true, force: true })
  }
}
