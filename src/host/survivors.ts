import * as fs from "node:fs"

/** Processes are known by their group and, if they leave it, by a marker in their environment. */
export interface Tree {
  readonly groups: ReadonlyArray<number>
  readonly marker: string
}

const hasProc = process.platform === "linux"

const readProc = (pid: number | string, file: string): string => {
  try {
    return fs.readFileSync(`/proc/${pid}/${file}`, "utf8")
  } catch {
    return ""
  }
}

interface Stat {
  readonly group: number
  readonly session: number
  readonly startTime: number
}

/** `undefined` for a zombie too: in a container with no init, those stay for ever. */
const statOf = (pid: number | string): Stat | undefined => {
  const line = readProc(pid, "stat")
  const fields = line.slice(line.lastIndexOf(")") + 2).split(" ")
  if (line === "" || fields[0] === "Z" || fields[0] === "X") return undefined
  return { group: Number(fields[2]), session: Number(fields[3]), startTime: Number(fields[19]) }
}

/** Whether anything received the signal. A negative id names a group. */
export const signal = (id: number, name: NodeJS.Signals | 0): boolean => {
  try {
    return process.kill(id, name)
  } catch {
    return false
  }
}

/** The ids to signal so as to reach all that still lives of a tree. */
export const survivors = ({ groups, marker }: Tree): Array<number> => {
  if (!hasProc) return groups.map((group) => -group).filter((id) => signal(id, 0))
  const born = statOf(process.pid)?.startTime ?? 0
  const ids = fs.readdirSync("/proc").flatMap((name) => {
    const stat = /^\d/.test(name) ? statOf(name) : undefined
    if (!stat || stat.startTime < born) return []
    if (groups.includes(stat.group)) return [-stat.group]
    return groups.includes(stat.session) || readProc(name, "environ").includes(marker) ? [Number(name)] : []
  })
  return [...new Set(ids)]
}

/** When a live process began, which tells it from a later one with the same id. `undefined` if it has ended. */
export const birthOf = (pid: number): number | undefined => {
  if (hasProc) return statOf(pid)?.startTime
  return signal(pid, 0) ? 0 : undefined
}
