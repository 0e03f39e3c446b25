import type { Backend } from "../backend/backend.ts"
import type { Capture } from "../backend/capture.ts"
import type { Masker } from "../config/mask.ts"

/** What the built-in tools work with. */
export interface ToolContext extends Backend {
  readonly masker: Masker
  /** For output that outlives its call. */
  readonly newCapture: () => Capture
}
