import * as Args from "@effect/cli/Args"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Settings } from "../../../config/settings.ts"
import { Cancellation, withGrace } from "../../../domain/cancellation.ts"
import { usageError } from "../../../domain/errors.ts"
import { EXIT } from "../../../domain/failure.ts"
import { oneLine } from "../../../domain/text.ts"
import { makeOwner } from "../../../host/owner.ts"
import type { Processes } from "../../../host/processes.ts"
import type { Card } from "../../../kanban/card.ts"
import { onBoard } from "../../../kanban/database.ts"
import { dispatch } from "../../../kanban/dispatcher.ts"
import { localExecutor } from "../../../kanban/local.ts"
import { runOnDone } from "../../../kanban/on-done.ts"
import { kanbanPath, rootOf } from "../../../kanban/paths.ts"
import { headlineOf, summaryOf } from "../../../kanban/view.ts"
import { diagnose } from "../../../sinks/stdio.ts"
import { formatTime } from "../../../sinks/style.ts"
import { type Command, defineService } from "../../command.ts"
import { duration, parsed, text, toggle, wholeNumber } from "../../flags.ts"
import { settingsOf } from "../../support.ts"
import { boardFlags, boardOf, usedBoardOf } from "./board-flags.ts"

const JOBS = { local: 2, redis: 32 }
const LOCK_SECONDS = 30
const REPEAT_MS = 60_000
const ON_DONE_GRACE_MS = 5000

const redis = text("--redis URL", "The Redis or Valkey that the hosts share (default $HERMES_KANBAN_REDIS)")

const log = (line: string): void => diagnose(`${formatTime(Date.now())} ${oneLine(line, 500)}`)

/** Logs a problem that lasts once a minute, however often it is met. */
const problemLog = (): ((message: string) => void) => {
  const shownAt = new Map<string, number>()
  return (message) => {
    if (Date.now() - (shownAt.get(message) ?? 0) < REPEAT_MS) return
    shownAt.set(message, Date.now())
    log(message)
  }
}

/** Gives `undefined` if no Redis is named, or a signal comes first. */
const connectTo = Effect.fnUntraced(function* (flag: string | undefined, { env }: Settings) {
  const url = flag ?? (env.HERMES_KANBAN_REDIS || undefined)
  if (url === undefined) return undefined
  if (!/^rediss?:\/\//.test(url) || !URL.canParse(url))
    return yield* usageError(
      `${flag === undefined ? "HERMES_KANBAN_REDIS" : "--redis"} must be a redis:// or rediss:// address.`,
    )
  // This overwrites the command line, which a worker's model could read with `ps`.
  if (flag !== undefined && /[@?]/.test(url)) process.title = "hermes kanban"
  const { connect } = yield* Effect.promise(() => import("../../../kanban/redis/connection.ts"))
  return yield* withGrace(connect(url, problemLog()), 0)
})

const changeOf = (card: Card): string => {
  const why = card.status === "running" || card.status === "done" ? "" : `: ${card.reason}`
  return `${card.id} ${card.status}: ${oneLine(headlineOf(card), 200)}${why}`
}

export const dispatchCommand: Command = defineService({
  summary: "Run the cards that are ready, here or on the hosts of a Redis",
  notes: "With --until-idle: 0 if every card is done, 75 if a provider stayed unavailable, else 1.",
  flags: {
    ...boardFlags,
    redis,
    jobs: wholeNumber("--jobs N", `Attempts at once (default ${JOBS.local}; with --redis, ${JOBS.redis})`),
    untilIdle: toggle("--until-idle", "Return when no card is left to run"),
    tokens: wholeNumber("--token-budget N", "Start no attempt once the board has spent N tokens"),
    usd: parsed(
      "--cost-budget USD",
      "Start no attempt once the board has spent this much",
      "a number above 0",
      (value) => (Number.isFinite(Number(value)) && Number(value) > 0 ? Number(value) : undefined),
    ),
    onDone: text("--on-done COMMAND", "Run this for each card that is done, with the card as JSON on stdin"),
  },
  args: Args.none,
  run: Effect.fnUntraced(function* (flags) {
    const settings = yield* settingsOf(flags.profile)
    const { failure_limit = 2, patience_seconds = 3600 } = settings.config.kanban ?? {}
    const connection = yield* connectTo(flags.redis, settings)
    const open = yield* flags.untilIdle ? usedBoardOf(flags) : boardOf(flags)
    const owner = yield* makeOwner(rootOf(settings.home))
    const executor = connection
      ? (yield* Effect.promise(() => import("../../../kanban/redis/executor.ts"))).redisExecutor(
          connection,
          yield* onBoard(() => open.board.id()),
        )
      : yield* localExecutor({ settings, owner, hasPeers: false })

    const services = yield* Effect.context<Processes | Cancellation>()
    const untold: Array<string> = []
    const onChange = Effect.fnUntraced(function* (card: Card) {
      log(changeOf(card))
      if (card.status !== "done" || !flags.onDone) return
      const told = Effect.either(runOnDone(settings, flags.onDone, { ...card, next_try_at: null }))
      const outcome = (yield* withGrace(told, ON_DONE_GRACE_MS)) ?? Either.left("it was stopped.")
      if (Either.isLeft(outcome)) untold.push(card.id)
      const said = Either.getOrElse(outcome, (why) => `failed: ${why}`)
      if (said.trim()) log(`${card.id} --on-done: ${said}`)
    }, Effect.provide(services))

    const { code, reason } = yield* dispatch(open, executor, {
      owner,
      jobs: flags.jobs ?? JOBS[connection ? "redis" : "local"],
      untilIdle: flags.untilIdle,
      failureLimit: failure_limit,
      patienceMs: patience_seconds * 1000,
      budget: { tokens: flags.tokens, usd: flags.usd },
      onChange,
      onDeclined: problemLog(),
    })
    if (reason) diagnose(`hermes: ${reason}`)
    if (untold.length > 0) diagnose(`hermes: --on-done failed for ${untold.join(", ")}.`)
    diagnose(yield* onBoard(() => summaryOf(open.board)))
    return code === EXIT.done && untold.length > 0 ? EXIT.failed : code
  }),
})

export const work: Command = defineService({
  summary: "Run a dispatcher's attempts on this host, with this host's keys",
  notes: "Whoever can write to that Redis can run commands on this host. Without --board, it serves every board.",
  flags: {
    ...boardFlags,
    redis,
    jobs: wholeNumber("--jobs N", `Attempts at once (default ${JOBS.local})`),
    lock: duration(
      "--lock TIME",
      `How long this host may be silent before its attempts go to another (default ${LOCK_SECONDS}s)`,
      "s",
    ),
  },
  args: Args.none,
  run: Effect.fnUntraced(function* ({ profile, board, redis, jobs = JOBS.local, lock }) {
    const settings = yield* settingsOf(profile)
    const connection = yield* connectTo(redis, settings)
    if ((yield* Cancellation).reason()) return EXIT.interrupted
    if (!connection) return yield* usageError("Give the dispatcher's Redis, with HERMES_KANBAN_REDIS or --redis URL.")
    const local = yield* localExecutor({ settings, owner: yield* makeOwner(rootOf(settings.home)), hasPeers: true })
    const { serve } = yield* Effect.promise(() => import("../../../kanban/redis/host.ts"))
    yield* serve(connection, local, {
      jobs,
      board,
      lockMs: Math.ceil((lock || LOCK_SECONDS) * 1000),
      folder: kanbanPath(settings.home, "relayed"),
      onChange: ({ id }, what) => log(`${id} ${what}`),
      onDeclined: problemLog(),
    })
    return EXIT.interrupted
  }),
})
