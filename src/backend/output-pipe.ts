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

/** Calls `onData` for what arrives at a descriptor, and `onEnd` at its end. Gives the way to close it. */
export type Watch = (fd: number, onData: (size: number) => void, onEnd: () => void) => () => void

const buffer = Buffer.allocUnsafeSlow(64 * 1024)
/** The most that a pipe holds, so that draining ends even while a background child keeps writing. */
const MAX_READS = 16
/** Most commands are over by then, and are read at their exit, which is cheaper than to watch them. */
const FIRST_LOOK_MS = 6
const WATCHED_LOOK_MS = 50
const MAX_LOOK_MS = 1000

const watchWithEventLoop: Watch = (fd, onData, onEnd) => {
  const callback = (size: number): boolean => {
    onData(size)
    return true
  }
  const options = { fd, readable: true, writable: false, onread: { buffer, callback } }
  const socket = new Socket(options).on("error", onEnd).on("end", onEnd)
  return () => socket.destroy()
}

/** A sandboxed command can put a link or a file where the pipe was. */
const openPipe = (path: string, access: number): number => {
  const fd = fs.openSync(path, access | fs.constants.O_NONBLOCK | fs.constants.O_NOFOLLOW)
  if (fs.fstatSync(fd).isFIFO()) return fd
  fs.closeSync(fd)
  throw new Error(`${path} is not a pipe`)
}

/** Reads the named pipe at `path`. `onOutput` must not keep the buffer that it is given. */
export const openOutputPipe = (
  path: string,
  onOutput: (chunk: Buffer) => void,
  watch: Watch = watchWithEventLoop,
): OutputPipe => {
  const fd = openPipe(path, fs.constants.O_RDONLY)
  // Without a writer of our own, the pipe would read as ended before the command has opened it.
  let writer: number | undefined
  try {
    writer = openPipe(path, fs.constants.O_WRONLY)
  } catch (error) {
    fs.closeSync(fd)
    throw error
  }
  let isOpen = true
  let wasWoken = false
  let stopWatching: (() => void) | undefined

  const handOver = (size: number): void => onOutput(buffer.subarray(0, size))
  const onWoken = (size: number): void => {
    wasWoken = true
    handOver(size)
  }
  const stopWriting = (): void => {
    if (writer !== undefined) fs.closeSync(writer)
    writer = undefined
  }
  const close = (): void => {
    if (!isOpen) return
    isOpen = false
    clearTimeout(timer)
    stopWriting()
    if (stopWatching) stopWatching()
    else fs.closeSync(fd)
  }
  /** Whether there was anything to read. */
  const readDry = (): boolean => {
    let reads = 0
    try {
      for (; reads <= MAX_READS && isOpen; reads++) {
        const size = fs.readSync(fd, buffer)
        if (size === 0) close()
        else handOver(size)
      }
    } catch {
      // EAGAIN: empty, though something still holds the other end.
    }
    return reads > 0
  }
  // macOS tells a named pipe's reader of a write only once it is complete, which one over 8 KiB never is until it has
  // been read. So where we aren't woken we look: at once while that finds something, and ever more rarely while not.
  const look = (waited: number): void => {
    const next = wasWoken ? WATCHED_LOOK_MS : readDry() ? 1 : Math.min(2 * waited, MAX_LOOK_MS)
    wasWoken = false
    if (!isOpen) return
    timer = setTimeout(look, next, next)
    stopWatching ??= watch(fd, onWoken, close)
  }
  let timer = setTimeout(look, FIRST_LOOK_MS, FIRST_LOOK_MS)

  const drain = (): boolean => {
    stopWriting()
    readDry()
    return !isOpen
  }
  return { drain, close }
}
