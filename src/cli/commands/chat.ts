import { isatty } from "node:tty"
import * as Args from "@effect/cli/Args"
import * as Effect from "effect/Effect"
import { UsageError } from "../../domain/command-error.ts"
import { type Interrupts, withGrace } from "../../domain/interrupts.ts"
import type { RunOptions, RunRequest, Task } from "../../run/request.ts"
import type { Result } from "../../run/result.ts"
import { run } from "../../run/run.ts"
import { jsonlSink } from "../../sinks/jsonl.ts"
import { quietSink } from "../../sinks/quiet.ts"
import type { EventSink } from "../../sinks/sink.ts"
import { diagnose } from "../../sinks/stdio.ts"
import { CHAT_NOTES, type ChatFlags, chatFlags } from "../chat-flags.ts"
import { type Command, defineCommand, type Outcome } from "../command.ts"
import { readAttachments, readText } from "../input.ts"
import { runOptionsOf } from "../run-options.ts"

type Mode = "stream-json" | "quiet" | "pretty" | "interactive"

const refuse = (message: string): Effect.Effect<never, UsageError> => new UsageError({ message })

const modeOf = (flags: ChatFlags): Effect.Effect<Mode, UsageError> => {
  const queries = [flags.query, flags.queryFile, flags.prompt].filter((each) => each !== undefined)
  const fromStdin = [flags.queryFile, flags.replay, flags.outputSchema, ...flags.attach, ...flags.image].filter(
    (path) => path === "-",
  )
  const asked =
    flags.format === "stream-json"
      ? "stream-json"
      : flags.quiet || flags.prompt !== undefined
        ? "quiet"
        : flags.oneshot
          ? "pretty"
          : undefined
  if (queries.length > 1) return refuse("Give the query once: with -q, with --query-file or with -z.")
  if (fromStdin.length > 1) return refuse("Only one input can come from stdin.")
  if (flags.tui && asked === "stream-json") return refuse("--format stream-json can't be used with --tui.")
  if (asked === undefined && fromStdin.length === 0 && isatty(0) && isatty(1)) return Effect.succeed("interactive")
  return queries.length === 0
    ? refuse("There is no query. Give one with -q TEXT or --query-file FILE.")
    : Effect.succeed(asked ?? "pretty")
}

const readTask = Effect.fnUntraced(function* (flags: ChatFlags): Effect.fn.Return<Task, UsageError> {
  const query = flags.queryFile === undefined ? (flags.query ?? flags.prompt) : yield* readText(flags.queryFile)
  if (query?.trim() === "") return yield* refuse("The query is blank.")
  return { query: query ?? "", ...(yield* readAttachments([...flags.attach, ...flags.image])) }
})

const sinkFor = async (mode: Mode): Promise<EventSink> =>
  mode === "stream-json"
    ? jsonlSink()
    : mode === "quiet"
      ? quietSink()
      : (await import("../../sinks/pretty.ts")).prettySink()

/** Under upstream's dispatcher, a run gets the tools that report to its board. */
const asWorker = async (options: RunOptions): Promise<RunOptions> =>
  options.card && process.env.HERMES_KANBAN_DB
    ? { ...options, extension: (await import("../../kanban/upstream/worker.ts")).upstreamWorker }
    : options

const runTraced = (request: RunRequest, sink: EventSink): Effect.Effect<Result, never, Interrupts> => {
  const {
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: exact,
    OTEL_EXPORTER_OTLP_ENDPOINT: base,
    OTEL_SDK_DISABLED: disabled,
  } = process.env
  const url = exact || (base && `${base.replace(/\/+$/, "")}/v1/traces`)
  if (!url || disabled?.toLowerCase() === "true") return run(request, sink)
  return Effect.flatMap(
    Effect.promise(() => import("../../run/tracing.ts")),
    ({ withTracing }) => withTracing(run(request, sink), url, process.env),
  )
}

const NO_TASK: Task = { query: "", attached: "", images: [] }

const handle = Effect.fnUntraced(function* (flags: ChatFlags): Effect.fn.Return<Outcome, UsageError, Interrupts> {
  const mode = yield* modeOf(flags)
  const options = yield* runOptionsOf(flags)
  // A signal while we wait for input still gets its `result`: the run begins, and ends at once.
  const task = (yield* withGrace(readTask(flags), 0)) ?? NO_TASK
  if (mode === "interactive") {
    const { converse } = yield* Effect.promise(() => import("../interactive.ts"))
    return yield* converse(options, task, runTraced)
  }
  const request = { ...(yield* Effect.promise(() => asWorker(options))), task }
  const result = yield* runTraced(request, yield* Effect.promise(() => sinkFor(mode)))
  if (result.error) diagnose(`hermes: ${result.error}`)
  if (result.worktree && mode === "quiet") diagnose(`worktree: ${result.worktree.path} (${result.worktree.branch})`)
  diagnose(`session_id: ${result.session_id}`)
  if (options.card && mode !== "stream-json") diagnose(`\n[kanban-worker-exit] rc=${result.exit_code}`)
  return { code: result.exit_code, isForPrograms: mode === "stream-json" }
})

export const chat: Command = defineCommand({
  summary: "Run one turn of the agent or, on a terminal, talk with it",
  notes: CHAT_NOTES,
  flags: chatFlags,
  args: Args.none,
  run: handle,
})
