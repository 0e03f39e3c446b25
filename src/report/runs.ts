import { stripVTControlCharacters } from "node:util"
import { EXIT } from "../domain/failure.ts"
import { parseObject } from "../domain/json.ts"
import { LIMITS } from "../domain/limits.ts"
import { splitLines } from "../host/lines.ts"
import { Digest } from "./digest.ts"
import type { Finding } from "./findings.ts"

const TYPES: ReadonlyArray<unknown> = ["system", "text", "tool_use", "tool_result", "result"]
const RUNS_SHOWN = 10

/** The runs of one file, in bounded memory. */
export class Runs {
  /** Failed runs come first, so that no limit leaves one out in favour of a good one. */
  readonly shown: Array<Digest> = []
  readonly findings: Array<Finding> = []
  count = 0
  failed = 0
  /** Whether every run was a review that reached its verdict. */
  isReviewed = true
  skippedLines = 0
  exitCode: number = EXIT.done

  add(run: Digest): void {
    const isFailed = run.exitCode !== EXIT.done
    this.shown.splice(isFailed ? this.failed : this.shown.length, 0, run)
    this.shown.splice(RUNS_SHOWN)
    this.count++
    this.failed += Number(isFailed)
    // 75 asks for a retry, which is right only if no run has failed for good.
    if (isFailed && (this.exitCode === EXIT.done || this.exitCode === EXIT.requeue)) this.exitCode = run.exitCode
    this.isReviewed &&= run.review !== undefined
    for (const finding of run.review?.findings ?? []) this.findings.push(finding)
  }
}

/** A CI log puts a timestamp, a job's name or colours around each line. */
const eventIn = (line: string): Record<string, unknown> | undefined => {
  const plain = line.includes("\x1b") ? stripVTControlCharacters(line) : line
  const event = parseObject(plain.slice(Math.max(0, plain.indexOf("{"))))
  return event && TYPES.includes(event.type) ? event : undefined
}

/** There is always a run: a stream with no event is one that was killed. Lines such as stderr's are counted. */
export const readRuns = async (input: AsyncIterable<Buffer>): Promise<Runs> => {
  const runs = new Runs()
  let run = new Digest()
  const lines = splitLines(LIMITS.fileBytes, (line) => {
    if (line?.trim() === "") return
    if (run.start === undefined && line?.includes("\0")) throw new Error("it is not UTF-8 text; save it as UTF-8")
    const event = eventIn(line ?? "")
    if (!event) return void runs.skippedLines++
    if (run.result || (event.subtype === "init" && run.start !== undefined)) {
      runs.add(run)
      run = new Digest()
    }
    run.add(event)
  })
  for await (const chunk of input) lines.write(chunk)
  lines.flush()
  runs.add(run)
  return runs
}
