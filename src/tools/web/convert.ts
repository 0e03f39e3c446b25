import { Worker } from "node:worker_threads"
import * as Effect from "effect/Effect"
import { trying } from "../../domain/errors.ts"
import { messageOf } from "../../domain/failure.ts"
import { ToolError } from "../tool.ts"

const SECONDS = 30
const HEAP_MB = 512

const unreadable = (why: string): ToolError => new ToolError({ message: `Its HTML can't be read (${why}).` })

/** The chunks of the command and of the library are all one folder below the worker's file. */
const startWorker = (html: string, base: URL): Worker =>
  new Worker(new URL("../markdown-worker.cjs", import.meta.url), {
    workerData: { html, base: base.href },
    resourceLimits: { maxOldGenerationSizeMb: HEAP_MB },
    // It takes nothing from the program that embeds us: no flags, no preloads, no stdout.
    ...{ execArgv: [], env: {}, stdout: true, stderr: true },
  })

/**
 * A page as Markdown. Hostile HTML can take any amount of time and memory, so it gets a thread of its own, which holds up
 * neither a signal nor another session and can be ended at any moment.
 */
export const convertHtml = (html: string, base: URL): Effect.Effect<string, ToolError> =>
  Effect.acquireUseRelease(
    trying(unreadable, () => startWorker(html, base)),
    (worker) =>
      Effect.async<string, ToolError>((resume) => {
        worker.once("message", (markdown: string) => resume(Effect.succeed(markdown)))
        worker.on("error", (error) => resume(unreadable(messageOf(error))))
      }),
    (worker) => Effect.promise(() => worker.terminate()),
  ).pipe(Effect.timeoutFail({ duration: SECONDS * 1000, onTimeout: () => unreadable(`it took over ${SECONDS} s`) }))
