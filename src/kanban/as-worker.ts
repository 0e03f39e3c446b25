import * as fs from "node:fs"
import { basename, dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import { digestOf } from "../domain/digest.ts"
import { systemError, trying } from "../domain/errors.ts"
import type { Result } from "../domain/wire.ts"
import { makePrivateFolder, readTextFile } from "../host/files.ts"
import { findHome, storePath } from "../host/home.ts"
import { Host } from "../host/host.ts"
import type { SessionOptions } from "../session/options.ts"

export interface Worker {
  readonly options: SessionOptions
  /** Notes a rate-limited run, so that the card's next one goes on with its session. */
  readonly remember: (result: Result) => Effect.Effect<void>
}

/** What a run for `card` does differently. Under upstream's dispatcher it also gets the tools that report to its board. */
export const asWorker = Effect.fnUntraced(function* (
  options: SessionOptions,
  card: string,
): Effect.fn.Return<Worker, never, Host> {
  const extension = (yield* Host).env.HERMES_KANBAN_DB
    ? (yield* Effect.promise(() => import("./upstream/worker.ts"))).upstreamWorker
    : options.extension
  // What is wrong with the home is for the run itself to report.
  const notePath = Effect.map(yield* Effect.either(findHome(options.settings?.profile)), (home) =>
    storePath(home, "requeued", digestOf(card)),
  )
  const requeued = yield* Effect.flatMap(notePath, (path) =>
    trying(systemError, () => readTextFile(path)?.trim()),
  ).pipe(Effect.orElseSucceed(() => undefined))
  const note = (path: string, { failure, session_id }: Result): void => {
    if (failure?.type !== "RateLimited") fs.rmSync(path, { force: true })
    else fs.writeFileSync(join(makePrivateFolder(dirname(path)), basename(path)), `${session_id}\n`)
  }
  return {
    options: { ...options, extension, requeued },
    remember: (result) =>
      Effect.ignore(Effect.flatMap(notePath, (path) => trying(systemError, () => note(path, result)))),
  }
})
