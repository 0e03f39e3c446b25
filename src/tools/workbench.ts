import type { Masker } from "../config/mask.ts"
import type { Env } from "../config/settings.ts"
import type { Capture } from "../process/capture.ts"
import type { Confine } from "../process/sandbox.ts"
import type { StartCommand } from "../process/starter.ts"
import type { Files } from "./files.ts"

/** Where the built-in tools work. With a sandbox, `confine` and `files` both go through it. */
export interface Workbench {
  readonly cwd: string
  readonly env: Env
  readonly masker: Masker
  readonly files: Files
  readonly confine: Confine
  readonly startCommand: StartCommand
  readonly newCapture: () => Capture
}
