import * as fs from "node:fs"

// What Linux's /proc says of processes. Where there is none, or a process has gone, each answer is empty.

const read = (path: string): string => {
  try {
    return fs.readFileSync(`/proc/${path}`, "utf8")
  } catch {
    return ""
  }
}

/** False too if /proc is another process namespace's, whose ids mean nothing to us. */
export const hasProc = (): boolean => read("self/stat").startsWith(`${process.pid} `)

export interface Stat {
  readonly group: number
  readonly session: number
  readonly startTime: number
}

/** `undefined` for a zombie too: in a container with no init, those stay for ever. */
export const statOf = (pid: number): Stat | undefined => {
  const line = read(`${pid}/stat`)
  const fields = line.slice(line.lastIndexOf(")") + 2).split(" ")
  if (line === "" || fields[0] === "Z" || fields[0] === "X") return undefined
  return { group: Number(fields[2]), session: Number(fields[3]), startTime: Number(fields[19]) }
}

export const environmentOf = (pid: number): string => read(`${pid}/environ`)

/** The id that a process's group has in the process namespace just below ours. */
export const innerGroupOf = (pid: number): number => Number(read(`${pid}/status`).match(/^NSpgid:\s+\d+\s+(\d+)/m)?.[1])

/** Orphans go to PID 1, which therefore can't tell the children that it started. */
export const ownChildren = (): ReadonlySet<number> =>
  new Set(process.pid === 1 ? [] : read(`self/task/${process.pid}/children`).trim().split(" ").map(Number))

/** A point in the order in which process ids are handed out. */
export interface Moment {
  readonly lastPid: number
  readonly forks: number
}

export const thisMoment = (): Moment => ({
  lastPid: Number(read("loadavg").split(" ")[4]),
  forks: Number(read("stat").match(/^processes (\d+)/m)?.[1]),
})

/** Too few to go once round the process ids, of which there are at least 32,768. */
const FEW_FORKS = 10_000

/** All processes that began after `earlier`, and as few others as can be told without reading each. */
export const processesSince = (earlier: Moment): Array<number> => {
  const pids = fs.readdirSync("/proc").map(Number)
  const now = thisMoment()
  const forks = now.forks - earlier.forks
  const oldest = forks > 0 && forks <= FEW_FORKS && now.lastPid > earlier.lastPid ? earlier.lastPid : 0
  return pids.filter((pid) => pid > oldest)
}
