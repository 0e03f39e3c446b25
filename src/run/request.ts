import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Env, Settings, SettingsRequest } from "../config/settings.ts"
import type { Events } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import type { Image } from "../domain/message.ts"
import type { Tape } from "../model/tape.ts"
import type { Processes } from "../process/processes.ts"
import type { Approve } from "../tools/policy/policy.ts"
import type { Tool } from "../tools/tool.ts"
import type { Gate } from "../turn/gates.ts"

/** The tools and gates of a run. */
export interface Outfit {
  readonly tools: ReadonlyArray<Tool>
  readonly gates: ReadonlyArray<Gate>
}

/** Lets a caller change what a run works with, as a Kanban worker does. */
export type Extension = (
  outfit: Outfit,
  run: {
    readonly settings: Settings
    readonly env: Env
    readonly sessionId: string
    readonly mask: (text: string) => string
  },
) => Effect.Effect<Outfit, Failure, Processes | Events | Scope.Scope>

/** What the command line asks for, apart from what it sets in the config. */
export interface RunOptions {
  readonly settings: SettingsRequest
  /** A real path. */
  readonly folder: string
  /** Whether `folder` was named, and so outranks a resumed session's own. */
  readonly isFolderGiven: boolean
  /** A session's id, or `latest`. */
  readonly resume: string | undefined
  readonly toolsets: ReadonlyArray<string> | undefined
  readonly skills: ReadonlyArray<string>
  readonly ignoreRules: boolean
  readonly safeMode: boolean
  readonly passSessionId: boolean
  readonly yolo: boolean
  readonly verbose: boolean
  readonly source: string
  readonly record: string | undefined
  readonly replay: Tape | undefined
  readonly schemaGate: Gate | undefined
  /** Names the Kanban card that this process works on, if it is a worker. */
  readonly card: string | undefined
  readonly extension?: Extension | undefined
  /** Present when a person is there to ask. */
  readonly approve?: Approve | undefined
}

export interface Task {
  /** Goes to the model as typed. */
  readonly query: string
  /** Text that follows the query, with secrets masked. */
  readonly attached: string
  readonly images: ReadonlyArray<Image>
}

export interface RunRequest extends RunOptions {
  readonly task: Task
}
