import * as Effect from "effect/Effect"
import type { SystemError } from "../../domain/errors.ts"
import { systemError } from "../../domain/errors.ts"
import type { ExecOptions, Finished } from "../../host/exec.ts"
import { STDERR_CHARS } from "../../host/exec.ts"
import type { Launch } from "../../host/processes.ts"
import type { StartJob } from "../starter.ts"

export type Exec = (launch: Omit<Launch, "env">, options?: ExecOptions) => Effect.Effect<Finished, SystemError>

/** Runs a helper program to its end, as `exec` does, but from the sandbox's shell. */
export const execWith =
  (start: StartJob): Exec =>
  (launch, { input, onOutput, graceMs } = {}) =>
    Effect.suspend(() => {
      const chunks: Array<Buffer> = []
      const enough = Effect.unsafeMakeLatch()
      let stderr = Buffer.alloc(0)
      let [wantsMore, hasExited] = [true, false]
      const job = start({
        ...launch,
        role: "helper",
        input,
        onOutput: (chunk) => {
          if (!onOutput) chunks.push(Buffer.from(chunk))
          else wantsMore &&= onOutput(Buffer.from(chunk))
          if (!wantsMore) enough.unsafeOpen()
        },
        onError: (chunk) => {
          stderr = Buffer.concat([stderr, chunk]).subarray(-STDERR_CHARS)
        },
      })
      return Effect.acquireUseRelease(
        job,
        ({ exited }) =>
          Effect.raceFirst(Effect.interruptible(exited), Effect.interruptible(enough.await)).pipe(
            Effect.filterOrFail(
              (status) => status?.code !== null,
              () => systemError(`The sandbox ended before ${launch.command} did.`),
            ),
            Effect.map((status) => {
              hasExited = status !== undefined
              const code = status && wantsMore ? status.code : null
              return { code, stdout: Buffer.concat(chunks), stderr: stderr.toString() }
            }),
          ),
        ({ terminate }) => (hasExited ? Effect.void : terminate(graceMs)),
      )
    })
