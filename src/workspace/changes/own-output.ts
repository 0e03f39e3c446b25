import * as fs from "node:fs"

const OPENING_BYTES = 512

const openingOf = (path: string): string => {
  const fd = fs.openSync(path, "r")
  try {
    const buffer = Buffer.alloc(OPENING_BYTES)
    return buffer.toString("utf8", 0, fs.readSync(fd, buffer))
  } finally {
    fs.closeSync(fd)
  }
}

/** `hermes … > run.jsonl` and `| tee run.jsonl` write into the working folder, and that is not the run's work. */
export const isOwnOutput = (path: string, isTracked: boolean): boolean => {
  try {
    const stats = fs.lstatSync(path)
    if (!stats.isFile()) return false
    const isOurs = (fd: number): boolean => fs.fstatSync(fd).ino === stats.ino && fs.fstatSync(fd).dev === stats.dev
    return [1, 2].some(isOurs) || (!isTracked && /^\{"type":"system","subtype":"init"/.test(openingOf(path)))
  } catch {
    return false
  }
}
