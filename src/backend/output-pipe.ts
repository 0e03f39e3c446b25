import * as fs from "node:fs"
import { Socket } from "node:net"

// Node's own "pipes" are sockets, on which `echo x > /dev/stderr` fails. A named pipe is a real one, keeps stdout and
// stderr in order, and can be read dry at the moment a command exits.

export interface OutputPipe {
  /**
   * Hands over all that has been written, and gives true if no writer is left, so that the pipe can serve again.
   * Otherwise it goes on being read, for a background child's sake.
   */
  readonly drain: () => boolean
  readonly close: () => void
}

const buffer = Buffer.allocUnsafeSlow(64 * 1024)
/** The most that a pipe holds, so that draining ends even while a background child keeps writing. */
const MAX_DRAIN_READS = 16

/** Reads the named pipe at `path`. `onOutput` must not keep the buffer that it is given. */
export const openOutputPipe = (path: string, onOutput: (chunk: Buffer) => void): OutputPipe => {
  const fd = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK)
  // Without a writer of our own, the pipe would read as ended before the command has opened it.
  let writer: number | undefined = fs.openSync(path, fs.constants.O_WRONLY)
  const callback = (size: number): boolean => {
    onOutput(buffer.subarray(0, size))
    return true
  }
  const options = { fd, readable: true, writable: false, onread: { buffer, callback } }
  const reader = new Socket(options).on("error", () => {})

  const stopWriting = (): void => {
    if (writer !== undefined) fs.closeSync(writer)
    writer = undefined
  }
  const close = (): void => {
    stopWriting()
    reader.destroy()
  }
  const drain = (): boolean => {
    stopWriting()
    try {
      for (let reads = 0; reads <= MAX_DRAIN_READS && !reader.destroyed; reads++) {
        const size = fs.readSync(fd, buffer)
        if (size === 0) close()
        else callback(size)
      }
    } catch {
      // EAGAIN: empty, though a background child still holds the other end.
    }
    return reader.destroyed
  }
  return { drain, close }
}
