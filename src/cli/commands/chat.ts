import { isatty } from "node:tty"
import * as Args from "@effect/cli/Args"
import * as Effect from "effect/Effect"
import { type Cancellation, withGrace } from "../../domain/cancellation.ts"
import { UsageError } from "../../domain/errors.ts"
import type { Failure } from "../../domain/failure.ts"
import type { Host } from "../../host/host.ts"
import type { Task } from "../../session/options.ts"
import { CHAT_NOTES, type ChatFlags, chatFlags } from "../chat-flags.ts"
import { type Command, defineCommand, type Outcome } from "../command.ts"
import { readAttachments, readText } from "../input.ts"
import { maybeTraced, oneShot } from "../one-shot.ts"
import { sessionOptionsOf } from "../session-options.ts"

type Mode = "stream-json" | "quiet" | "pretty" | "interactive"

const refuse = (message: string): Effect.Effect<never, UsageError> => new UsageError({ message })

export const modeOf = (flags: ChatFlags): Effect.Effect<Mode, UsageError> => {
  const queries = [flags.query, flags.queryFile, flags.prompt].filter((each) => each !== undefined)
  const fromStdin = [
    flags.queryFile,
    flags.replay,
    flags.outputSchema,
    ...flags.attach,
    ...flags.image,
    ...flags.config,
    ...flags.mcpConfig,
  ].filter((path) => path === "-")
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

export const readTask = Effect.fnUntraced(function* (flags: ChatFlags): Effect.fn.Return<Task, UsageError> {
  const query = flags.queryFile === undefined ? (flags.query ?? flags.prompt) : yield* readText(flags.queryFile)
  if (query?.trim() === "") return yield* refuse("The query is blank.")
  return { query: query ?? "", ...(yield* readAttachments([...flags.attach, ...flags.image])) }
})

const handle = Effect.fnUntraced(function* (
  flags: ChatFlags,
): Effect.fn.Return<Outcome, UsageError | Failure, Cancellation | Host> {
  const mode = yield* modeOf(flags)
  const options = yield* sessionOptionsOf(flags)
  // A signal while we wait for input still gets its `result`: the run begins, and ends at once.
  const task = (yield* withGrace(readTask(flags), 0)) ?? { query: "" }
  if (mode !== "interactive") return yield* oneShot(options, task, { ...flags, format: mode })
  const { converse } = yield* Effect.promise(() => import("../terminal/converse.ts"))
  return yield* maybeTraced(converse(options, task, flags.verbose))
})

export const chat: Command = defineCommand({
  summary: "Run one turn of the agent or, on a terminal, talk with it",
  notes: CHAT_NOTES,
  flags: chatFlags,
  args: Args.none,
  run: handle,
})
