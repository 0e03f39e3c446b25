import * as Args from "@effect/cli/Args"
import * as Effect from "effect/Effect"
import { Cancellation } from "../../../domain/cancellation.ts"
import { usageError } from "../../../domain/errors.ts"
import { EXIT } from "../../../domain/failure.ts"
import { makeOwner } from "../../../host/owner.ts"
import { localExecutor } from "../../../kanban/local.ts"
import { kanbanPath, rootOf } from "../../../kanban/paths.ts"
import { type Command, defineService } from "../../command.ts"
import { duration, wholeNumber } from "../../flags.ts"
import { settingsOf } from "../../support.ts"
import { boardFlags } from "./board-flags.ts"
import { connectTo, LOCAL_JOBS, log, problemLog, redis } from "./serving.ts"

const LOCK_SECONDS = 30

export const work: Command = defineService({
  summary: "Run a dispatcher's attempts on this host, with this host's keys",
  notes: "Whoever can write to that Redis can run commands on this host. Without --board, it serves every board.",
  flags: {
    ...boardFlags,
    redis,
    jobs: wholeNumber("--jobs N", `Attempts at once (default ${LOCAL_JOBS})`),
    lock: duration(
      "--lock TIME",
      `How long this host may be silent before its attempts go to another (default ${LOCK_SECONDS}s)`,
      "s",
    ),
  },
  args: Args.none,
  run: Effect.fnUntraced(function* ({ profile, board, redis, jobs = LOCAL_JOBS, lock }) {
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
