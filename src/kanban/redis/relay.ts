import * as fs from "node:fs"
import type { Job } from "bullmq"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Connection } from "./connection.ts"

const INTERVAL_MS = 500
const LAST_SEND_MS = 5000

/** Sends a worker's stream to the dispatcher as it grows, so that the board has it even if this host dies. */
export const relayLog = (
  { ask }: Connection,
  job: Job<unknown>,
  log: string,
): Effect.Effect<void, never, Scope.Scope> => {
  let sentBytes = 0
  let sending: Promise<unknown> = Promise.resolve()
  const sendRest = async (): Promise<void> => {
    if (!fs.existsSync(log)) return
    for await (const piece of fs.createReadStream(log, { start: sentBytes })) {
      await job.log(piece.toString("base64"))
      sentBytes += piece.length
    }
  }
  // A promise can't be interrupted, so each send waits for the one before.
  const send = ask(() => {
    sending = sending.then(sendRest, sendRest)
    return sending
  })
  const lastSend = Effect.ignore(Effect.timeout(Effect.interruptible(send), LAST_SEND_MS))
  return Effect.asVoid(
    Effect.zipRight(
      Effect.addFinalizer(() => lastSend),
      Effect.forkScoped(Effect.forever(Effect.delay(send, INTERVAL_MS))),
    ),
  )
}
