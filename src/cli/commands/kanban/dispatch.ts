import * as Args from "@effect/cli/Args"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { type Cancellation, withGrace } from "../../../domain/cancellation.ts"
import { EXIT } from "../../../domain/failure.ts"
import { oneLine } from "../../../domain/text.ts"
import { makeOwner } from "../../../host/owner.ts"
import type { Processes } from "../../../host/processes.ts"
import type { Card } from "../../../kanban/card.ts"
import { onBoard } from "../../../kanban/database.ts"
import { dispatch } from "../../../kanban/dispatcher.ts"
import { localExecutor } from "../../../kanban/local.ts"
import { runOnDone } from "../../../kanban/on-done.ts"
import type { OpenBoard } from "../../../kanban/open-board.ts"
import { rootOf } from "../../../kanban/paths.ts"
import type { Connection } from "../../../kanban/redis/connection.ts"
import { headlineOf, shownCard, summaryOf } from "../../../kanban/view.ts"
import { diagnose } from "../../../sinks/stdio.ts"
import { type Command, defineService } from "../../command.ts"
import { parsed, text, toggle, wholeNumber } from "../../flags.ts"
import { settingsOf } from "../../support.ts"
import { boardFlags, boardOf, usedBoardOf } from "./board-flags.ts"
import { connectTo, LOCAL_JOBS, log, problemLog, redis } from "./serving.ts"

const REMOTE_JOBS = 32
const ON_DONE_GRACE_MS = 5000

const changeOf = (card: Card): string => {
  const why = card.status === "running" || card.status === "done" ? "" : `: ${card.reason}`
  return `${card.id} ${card.status}: ${oneLine(headlineOf(card), 200)}${why}`
}

const onHosts = Effect.fnUntraced(function* (connection: Connection, { board }: OpenBoard) {
  const { redisExecutor } = yield* Effect.promise(() => import("../../../kanban/redis/executor.ts"))
  return redisExecutor(connection, yield* onBoard(() => board.id()))
})

export const dispatchCommand: Command = defineService({
  summary: "Run the cards that are ready, here or on the hosts of a Redis",
  notes: "With --until-idle: 0 if every card is done, 75 if a provider stayed unavailable, else 1.",
  flags: {
    ...boardFlags,
    redis,
    jobs: wholeNumber("--jobs N", `Attempts at once (default ${LOCAL_JOBS}; with --redis, ${REMOTE_JOBS})`),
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
      ? yield* onHosts(connection, open)
      : yield* localExecutor({ settings, owner, hasPeers: false })

    const services = yield* Effect.context<Processes | Cancellation>()
    const untold: Array<string> = []
    const onChange = Effect.fnUntraced(function* (card: Card) {
      log(changeOf(card))
      if (card.status !== "done" || !flags.onDone) return
      const told = Effect.either(runOnDone(settings, flags.onDone, shownCard(card, [], Date.now())))
      const outcome = (yield* withGrace(told, ON_DONE_GRACE_MS)) ?? Either.left("it was stopped.")
      if (Either.isLeft(outcome)) untold.push(card.id)
      const said = Either.getOrElse(outcome, (why) => `failed: ${why}`)
      if (said.trim()) log(`${card.id} --on-done: ${said}`)
    }, Effect.provide(services))

    const { code, reason } = yield* dispatch(open, executor, {
      owner,
      jobs: flags.jobs ?? (connection ? REMOTE_JOBS : LOCAL_JOBS),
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
