// Turns a run's stream into the step's outputs, the job summary and a review's annotations.
import { spawnSync } from "node:child_process"
import { randomUUID } from "node:crypto"
import { appendFileSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"

const { STREAM, HERMES_FOLDER, INPUT_COMMAND, GITHUB_ACTION_PATH, GITHUB_OUTPUT, GITHUB_STEP_SUMMARY } = process.env
const USAGE = 2
/** Linux starts no program that has an environment variable of 128 KiB, or one with a NUL in it. */
const OUTPUT_BYTES = 120 * 1024

const hermes = join(HERMES_FOLDER || GITHUB_ACTION_PATH, "dist/hermes.cjs")
const report = (format, stdio) => spawnSync(process.execPath, [hermes, "report", STREAM, "--format", format], { stdio })

const fitted = (given) => {
  const text = given.replaceAll("\0", "")
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(OUTPUT_BYTES))
  return read === text.length ? text : `${text.slice(0, read)}\n[… cut …]`
}

const stream = readFileSync(STREAM)
const lastLine = stream.toString("utf8", stream.lastIndexOf("\n", -2) + 1)
const result = lastLine.startsWith('{"type":"result"') && lastLine.endsWith("\n") ? JSON.parse(lastLine) : undefined

if (stream.length > 0) appendFileSync(GITHUB_STEP_SUMMARY, report("markdown", "pipe").stdout)
if (stream.length > 0 && INPUT_COMMAND === "review") report("github", "inherit")

writeFileSync(`${STREAM}.answer`, result?.text ?? "", { mode: 0o600 })
const outputs = {
  "exit-code": stream.length === 0 ? USAGE : (result?.exit_code ?? 1),
  answer: fitted(result?.text ?? ""),
  "answer-file": `${STREAM}.answer`,
  tokens: result?.tokens.total ?? 0,
  cost: result?.cost_usd?.toFixed(6) ?? "",
  "changed-files": fitted(result?.changed_files?.join("\n") ?? ""),
  "session-id": result?.session_id ?? "",
  stream: STREAM,
}

// No text of the model's can guess this, so none can end its value early.
const fence = randomUUID()
for (const [name, value] of Object.entries(outputs))
  appendFileSync(GITHUB_OUTPUT, `${name}<<${fence}\n${value}\n${fence}\n`)
