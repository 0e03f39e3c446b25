import { join } from "node:path"
import type { Home } from "../host/home.ts"
import { storePath } from "../host/home.ts"

export const DEFAULT_BOARD = "default"

/** A board serves all the profiles of a home, so its files and its owners' leases are in the root. */
export const rootOf = ({ root }: Home): Home => ({ root, path: root })

export const kanbanPath = (home: Home, ...parts: ReadonlyArray<string>): string =>
  storePath(rootOf(home), "kanban", ...parts)

export const boardFolder = (home: Home, name: string): string =>
  name === DEFAULT_BOARD ? kanbanPath(home) : kanbanPath(home, "boards", name)

export const logPath = (folder: string, card: string, run: number): string => join(folder, "logs", card, `${run}.jsonl`)

export const scratchFolder = (home: Home, card: string): string => kanbanPath(home, "workspaces", card)
