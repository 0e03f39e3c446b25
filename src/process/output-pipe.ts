import * as fs from "node:fs"
import { Socket } from "node:net"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { execOk } from "./exec.ts"
import { type Child, type Launch, type ProcessError, Processes, tryFiles } from "./processes.ts"

export interface PipedChild extends Child {
  /** Hands over all that has been written so far, without waiting for writers that are still alive. */
  readonly drain: () => void
}

/** Starts a child with stdout and stderr on one pipe. `onOutput` must not keep the buffer that it is given. */
export type SpawnPiped = (launch: Launch, onOutput: (chunk: Buffer) => void) => Effect.Effect<PipedChild, ProcessError>

const READ_SIZE = 64 * 1024
/** The most that a pipe holds, so that draining ends even while a background child keeps writing. */
const MAX_DRAIN_READS = 16

/**
 * Node's own "pipes" are sockets, on which `echo x > /dev/stderr` fails. A named pipe is a real one, keeps the two
 * streams in order, and can be read dry at the moment the shell exits.
 */
export const makeSpawnPiped: Effect.Effect<SpawnPiped, never, Processes | Scope.Scope> = Effect.gen(function* () {
  const processes = yield* Processes
  const buffer = Buffer.allocUnsafeSlow(READ_SIZE)
  const readers = new Set<Socket>()
  const idle: Array<string> = []
  let made = 0
  yield* Effect.addFinalizer(() => Effect.sync(() => [...readers].map((reader) => reader.destroy())))

  const takePipe = Effect.gen(function* () {
    const reused = idle.pop()
    if (reused && fs.existsSync(reused)) return reused
    const path = join(yield* tryFiles(processes.tempFolder), `pipe-${made++}`)
    yield* execOk({ command: "mkfifo", args: [path], cwd: "/", env: { PATH: `/usr/bin:/bin:${process.env.PATH}` } })
    return path
  }).pipe(Effect.provideService(Processes, processes))

  const listen = (path: string, onOutput: (chunk: Buffer) => void): (() => void) => {
    const fd = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK)
    const callback = (size: number): boolean => {
      onOutput(buffer.subarray(0, size))
      return true
    }
    const options = { fd, readable: true, writable: false, onread: { buffer, callback } }
    const reader = new Socket(options)
    readers.add(reader)
    // With no writer left, the pipe can serve the next command.
    const close = (): void => {
      if (readers.delete(reader)) idle.push(path)
      reader.destroy()
    }
    reader.on("end", close).on("error", () => readers.delete(reader))
    return () => {
      try {
        for (let reads = 0; reads <= MAX_DRAIN_READS && !reader.destroyed; reads++) {
          const size = fs.readSync(fd, buffer)
          if (size === 0) close()
          else callback(size)
        }
      } catch {
        // EAGAIN: empty, though a background child still holds the other end.
      }
    }
  }

  return Effect.fnUntraced(function* (launch, onOutput) {
    const path = yield* takePipe
    const drain = yield* tryFiles(() => listen(path, onOutput))
    const child = yield* Effect.acquireUseRelease(
      tryFiles(() => fs.openSync(path, fs.constants.O_WRONLY)),
      (writer) => processes.spawn(launch, ["ignore", writer, writer]),
      (writer) => Effect.sync(() => fs.closeSync(writer)),
    )
    return { ...child, drain }
  }, Effect.uninterruptible)
})
