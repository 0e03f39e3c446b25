import * as Args from "@effect/cli/Args"
import * as Options from "@effect/cli/Options"
import * as Effect from "effect/Effect"
import { withGrace } from "../../../domain/cancellation.ts"
import { UsageError } from "../../../domain/errors.ts"
import { EXIT } from "../../../domain/failure.ts"
import { oneLine } from "../../../domain/text.ts"
import { findHome } from "../../../host/home.ts"
import { makeOwner } from "../../../host/owner.ts"
import type { Card } from "../../../kanban/card.ts"
import { onBoard } from "../../../kanban/database.ts"
import { dispatch } from "../../../kanban/dispatcher.ts"
import { localExecutor } from "../../../kanban/local.ts"
import { diagnose } from "../../../sinks/stdio.ts"
import { formatTime } from "../../../sinks/style.ts"
import { type Command, defineService } from "../../command.ts"
import { duration, parsed, profile, toggle, wholeNumber } from "../../flags.ts"
import { settingsOf } from "../../support.ts"
import { openBoard } from "./open-board.ts"

const JOBS = { local: 2, redis: 32 }
const LOCK_SECONDS = 30

const redis = parsed(
  "--redis URL",
  "The Redis or Valkey that the hosts share",
  "a redis:// or rediss:// address",
  (url) => (/^rediss?:\/\//.test(url) && URL.canParse(url) ? url : undefined),
)

const connectTo = Effect.fnUntraced(function* (url: string) {
  const { connect } = yield* Effect.promise(() => import("../../../kanban/redis/connection.ts"))
  return yield* withGrace(connect(url), 0)
})

const log = (card: string, what: string): void => diagnose(`${formatTime(Date.now())} ${card} ${oneLine(what, 200)}`)

const logChange = ({ id, status, title, reason }: Card): void =>
  log(id, `${status}: ${status === "running" || status === "done" ? title : reason}`)

export const dispatchCommand: Command = defineService({
  summary: "Run the cards that are ready, here or on the hosts of a Redis",
  notes: "With --until-idle: 0 if every card is done, 75 if a provider stayed unavailable, else 1.",
  flags: Options.all({
    profile,
    redis,
    jobs: wholeNumber("--jobs N", `Attempts at once (default ${JOBS.local}; with --redis, ${JOBS.redis})`),
    untilIdle: toggle("--until-idle", "Return when no card is left to run"),
  }),
  args: Args.none,
  run: Effect.fnUntraced(function* (flags) {
    const { failure_limit = 2, patience_seconds = 3600 } = (yield* settingsOf(flags.profile)).config.kanban ?? {}
    const { board, home } = yield* openBoard(flags.profile)
    const connection = flags.redis && (yield* connectTo(flags.redis))
    const executor = connection
      ? (yield* Effect.promise(() => import("../../../kanban/redis/executor.ts"))).redisExecutor(
          connection,
          yield* onBoard(() => board.id()),
        )
      : yield* localExecutor(home)
    const jobs = flags.jobs ?? JOBS[connection ? "redis" : "local"]
    return yield* dispatch(board, executor, {
      home,
      owner: yield* makeOwner(home),
      jobs,
      untilIdle: flags.untilIdle,
      failureLimit: failure_limit,
      patienceMs: patience_seconds * 1000,
      onChange: logChange,
    })
  }),
})

export const work: Command = defineService({
  summary: "Run a dispatcher's attempts on this host, with this host's keys",
  notes: "Whoever can write to that Redis can run commands on this host.",
  flags: Options.all({
    profile,
    redis,
    jobs: wholeNumber("--jobs N", `Attempts at once (default ${JOBS.local})`),
    lock: duration(
      "--lock TIME",
      `How long this host may be silent before its attempts go to another (default ${LOCK_SECONDS}s)`,
      "s",
    ),
  }),
  args: Args.none,
  run: Effect.fnUntraced(function* ({ profile, redis, jobs = JOBS.local, lock }) {
    if (redis === undefined) return yield* new UsageError({ message: "Give the dispatcher's Redis with --redis URL." })
    const local = yield* localExecutor(yield* findHome(profile))
    const { serve } = yield* Effect.promise(() => import("../../../kanban/redis/host.ts"))
    const connection = yield* connectTo(redis)
    if (connection)
      yield* serve(connection, local, {
        jobs,
        lockMs: Math.ceil((lock || LOCK_SECONDS) * 1000),
        onChange: ({ id }, what) => log(id, what),
      })
    return EXIT.interrupted
  }),
})
