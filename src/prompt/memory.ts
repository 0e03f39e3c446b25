import { join } from "node:path"
import type { Settings } from "../config/settings.ts"
import { readTextFile } from "../host/files.ts"

export type MemoryTarget = "memory" | "user"

export interface MemoryFile {
  readonly path: string
  readonly isEnabled: boolean
  readonly charLimit: number
}

export const ENTRY_SEPARATOR = "\n§\n"

export const memoryFile = ({ home, config: { memory } }: Settings, target: MemoryTarget): MemoryFile =>
  target === "memory"
    ? {
        path: join(home.path, "memories", "MEMORY.md"),
        isEnabled: memory?.memory_enabled ?? true,
        charLimit: memory?.memory_char_limit ?? 2200,
      }
    : {
        path: join(home.path, "memories", "USER.md"),
        isEnabled: memory?.user_profile_enabled ?? true,
        charLimit: memory?.user_char_limit ?? 1375,
      }

/** An editor may leave blanks around the mark. */
const SEPARATOR_LINE = /^[ \t]*§[ \t]*$/m

export const readMemory = ({ path, isEnabled }: MemoryFile): Array<string> =>
  isEnabled ? (readTextFile(path) ?? "").split(SEPARATOR_LINE).flatMap((entry) => entry.trim() || []) : []
