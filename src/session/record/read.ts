import * as fs from "node:fs"
import { basename, join } from "node:path"
import * as Schema from "effect/Schema"
import { parseJson } from "../../domain/json.ts"
import { ifPresent } from "../../host/files.ts"
import type { Home } from "../../host/home.ts"
import { isAlive } from "../../host/owner.ts"
import { EndEntry, Entry, type MessageEntry, StartEntry } from "./format.ts"
import {
  folderIndexPath,
  RECORD_VERSION,
  recordPath,
  runNumbers,
  SESSION_ID,
  sessionFolder,
  sessionIds,
} from "./layout.ts"

export interface SessionSummary {
  readonly id: string
  readonly runs: number
  readonly first: StartEntry | undefined
  readonly last: StartEntry | undefined
  /** Missing while the last run goes on, or if it was killed. */
  readonly end: EndEntry | undefined
  /** Of all its runs; missing if any one's is unknown. */
  readonly costUsd: number | undefined
  readonly updatedAt: number
  readonly isRunning: boolean
}

const isEntry = Schema.is(Entry)
const isStart = Schema.is(StartEntry)
const isEnd = Schema.is(EndEntry)

/** Longer than any start or end line. */
const edge = Buffer.allocUnsafe(16 * 1024)
/** An empty record is one whose first line is about to be written, unless it stays empty. */
const CLAIM_MS = 5000

interface Edges {
  readonly start: StartEntry | undefined
  readonly end: EndEntry | undefined
  readonly updatedAt: number
  readonly isRunning: boolean
}

/** Reads only the two ends of a record, so that listing costs the same however long the sessions are. */
const readEdges = (home: Home, path: string): Edges => {
  const fd = fs.openSync(path, "r")
  try {
    let length = fs.readSync(fd, edge, 0, edge.length, 0)
    const first = parseJson(edge.toString("utf8", 0, Math.max(0, edge.subarray(0, length).indexOf("\n"))))
    if (length === edge.length) length = fs.readSync(fd, edge, 0, edge.length, fs.fstatSync(fd).size - edge.length)
    const last = parseJson(edge.toString("utf8", edge.lastIndexOf("\n", Math.max(0, length - 2)) + 1, length))
    const start = isStart(first) ? first : undefined
    // A session that is open between two turns has an end, and is still not free.
    if (isEnd(last)) return { start, end: last, updatedAt: last.at, isRunning: isAlive(home, start?.owner ?? "") }
    const updatedAt = Math.round(fs.fstatSync(fd).mtimeMs)
    const isRunning = start ? isAlive(home, start.owner) : length === 0 && Date.now() - updatedAt < CLAIM_MS
    return { start, end: undefined, updatedAt, isRunning }
  } finally {
    fs.closeSync(fd)
  }
}

export const summarize = (home: Home, id: string): SessionSummary | undefined =>
  ifPresent(() => {
    const folder = sessionFolder(home, id)
    const numbers = runNumbers(folder)
    const edges = numbers.map((run) => readEdges(home, recordPath(folder, run)))
    const [oldest, newest, runs] = [edges[0], edges.at(-1), numbers.at(-1)]
    if (!oldest || !newest || runs === undefined) return undefined
    const { start, end, updatedAt, isRunning } = newest
    const cost = edges.reduce((sum, { end }) => sum + (end?.cost_usd ?? (end?.tokens.total === 0 ? 0 : Number.NaN)), 0)
    const costUsd = Number.isNaN(cost) ? undefined : cost
    return { id, runs, first: oldest.start ?? start, last: start ?? oldest.start, end, costUsd, updatedAt, isRunning }
  })

/** Most recently used first. */
export const listSessions = (home: Home): Array<SessionSummary> =>
  sessionIds(home)
    .flatMap((id) => summarize(home, id) ?? [])
    .sort((a, b) => b.updatedAt - a.updatedAt)

/** By id, by the start of just one id, or the latest with that title. Throws if there is none. */
export const findSession = (home: Home, id: string): SessionSummary => {
  const [match, ...others] = SESSION_ID.test(id) ? [id] : sessionIds(home).filter((known) => id && known.startsWith(id))
  if (others.length > 0) throw new Error(`${others.length + 1} sessions begin with "${id}". Give more of the id.`)
  const session =
    match === undefined
      ? listSessions(home).find(({ first }) => first?.title.toLowerCase() === id.toLowerCase())
      : summarize(home, match)
  if (!session) throw new Error(`There is no session "${id}". See: hermes sessions list`)
  return session
}

export const latestSessionIn = (home: Home, folder: string): SessionSummary => {
  const ids = ifPresent(() => fs.readFileSync(folderIndexPath(home, folder), "utf8"))?.split("\n") ?? []
  // The index only saves time: a session that it doesn't list is found all the same.
  const id =
    ids.findLast((line) => SESSION_ID.test(line) && summarize(home, line)?.last?.folder === folder) ??
    listSessions(home).find(({ last }) => last?.folder === folder)?.id
  if (id === undefined) throw new Error(`There is no session to continue in ${folder}.`)
  return findSession(home, id)
}

/** Every line that can be read. A line torn by a crash is passed over. */
export const readEntries = (home: Home, id: string): Array<Entry> => {
  const folder = sessionFolder(home, id)
  return runNumbers(folder).flatMap((run) => {
    const lines = fs.readFileSync(recordPath(folder, run), "utf8").split("\n").map(parseJson)
    if (Schema.is(Schema.Struct({ version: Schema.Number.pipe(Schema.greaterThan(RECORD_VERSION)) }))(lines[0]))
      throw new Error(`The session ${id} was written by a newer hermes-headless. Upgrade to open it.`)
    return lines.filter((line) => isEntry(line))
  })
}

/** A message's content, with a tool's output in full. */
export const fullContent = (home: Home, id: string, { message, output_file }: Omit<MessageEntry, "type">): string =>
  (output_file && ifPresent(() => fs.readFileSync(join(sessionFolder(home, id), basename(output_file)), "utf8"))) ||
  message.content
