// Turns a run's stream into the step's outputs and the job summary.
import { spawnSync } from "node:child_process"
import { randomUUID } from "node:crypto"
import { appendFileSync, existsSync, readFileSync } from "node:fs"
import { join } from "node:path"

const { STREAM, GITHUB_OUTPUT, GITHUB_STEP_SUMMARY } = process.env
const USAGE = 2

const report = spawnSync(join(import.meta.dirname, "../dist/hermes.cjs"), ["report", STREAM], { encoding: "utf8" })
appendFileSync(GITHUB_STEP_SUMMARY, report.stdout)

const stream = readFileSync(STREAM)
const lastLine = stream.toString("utf8", stream.lastIndexOf("\n", -2) + 1)
const result = lastLine.startsWith('{"type":"result"') && lastLine.endsWith("\n") ? JSON.parse(lastLine) : undefined
const outputs = {
  "exit-code": stream.length === 0 ? USAGE : report.status,
  answer: result?.text ?? "",
  tokens: result?.tokens.total ?? 0,
  "session-id": result?.session_id ?? "",
  stream: STREAM,
}

// No text of the model's can guess this, so none can end its value early or issue a workflow command.
const fence = randomUUID()
for (const [name, value] of Object.entries(outputs))
  appendFileSync(GITHUB_OUTPUT, `${name}<<${fence}\n${value}\n${fence}\n`)
if (existsSync(`${STREAM}.err`))
  console.log(`::stop-commands::${fence}\n${readFileSync(`${STREAM}.err`, "utf8")}\n::${fence}::`)
