import * as Effect from "effect/Effect"
import type { Settings } from "../../../config/settings.ts"
import { withGrace } from "../../../domain/cancellation.ts"
import { usageError } from "../../../domain/errors.ts"
import { oneLine } from "../../../domain/text.ts"
import { diagnose } from "../../../sinks/stdio.ts"
import { formatTime } from "../../../sinks/style.ts"
import { text } from "../../flags.ts"

// What `dispatch` and `work` share.

export const LOCAL_JOBS = 2
const REPEAT_MS = 60_000

export const redis = text("--redis URL", "The Redis or Valkey that the hosts share (default $HERMES_KANBAN_REDIS)")

export const log = (line: string): void => diagnose(`${formatTime(Date.now())} ${oneLine(line, 500)}`)

/** Logs a problem that lasts once a minute, however often it is met. */
export const problemLog = (): ((message: string) => void) => {
  const shownAt = new Map<string, number>()
  return (message) => {
    if (Date.now() - (shownAt.get(message) ?? 0) < REPEAT_MS) return
    shownAt.set(message, Date.now())
    log(message)
  }
}

/** Gives `undefined` if no Redis is named, or a signal comes first. */
export const connectTo = Effect.fnUntraced(function* (flag: string | undefined, { env }: Settings) {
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
