import * as Context from "effect/Context"
import { isTruthy } from "../config/schema.ts"
import type { Settings, SettingsRequest } from "../config/settings.ts"
import type { Image } from "../domain/message.ts"
import type { AskConsent } from "../hooks/consent.ts"
import type { Tape } from "../model/tape.ts"
import type { Approve } from "../tools/policy/policy.ts"
import type { Gate } from "../turn/gates/gate.ts"
import type { Extension } from "./toolkit.ts"

/** What a caller asks of a session, apart from what it sets in the config. */
export interface SessionOptions {
  readonly settings?: Partial<SettingsRequest> | undefined
  /** A real path. By default it is a resumed session's own folder, or else the Host's. */
  readonly folder?: string | undefined
  /** A session's id or title, or `latest`. */
  readonly resume?: string | undefined
  /** A session that had to leave the same task unfinished. It is used if it is still free and in the same folder. */
  readonly requeued?: string | undefined
  /** Names the card that the session works on. Every attempt at a card has the same. */
  readonly card?: string | undefined
  /** Whether the caller can run it again later, and so gets 75. */
  readonly requeues?: boolean | undefined
  readonly toolsets?: ReadonlyArray<string> | undefined
  readonly skills?: ReadonlyArray<string> | undefined
  readonly ignoreRules?: boolean | undefined
  /** A folder that stands for the repository's root when rules and skills are read. */
  readonly rulesRoot?: string | undefined
  readonly safeMode?: boolean | undefined
  readonly passSessionId?: boolean | undefined
  readonly yolo?: boolean | undefined
  readonly source?: string | undefined
  readonly record?: string | undefined
  readonly replay?: Tape | undefined
  readonly schemaGate?: Gate | undefined
  readonly extension?: Extension | undefined
  /** Present when a person is there to ask. */
  readonly approve?: Approve | undefined
  readonly askConsent?: AskConsent | undefined
}

export const SessionOptions = Context.GenericTag<SessionOptions>("SessionOptions")

export interface Task {
  /** Goes to the model as typed. */
  readonly query: string
  /** Text that follows the query, with secrets masked. */
  readonly attached?: string | undefined
  /** What the front end has to tell the model, which is no part of the task. */
  readonly news?: string | undefined
  readonly images?: ReadonlyArray<Image> | undefined
}

export const isSafeMode = (options: SessionOptions, { env }: Settings): boolean =>
  options.safeMode === true || isTruthy(env.HERMES_SAFE_MODE)

export const injectsRules = (options: SessionOptions, settings: Settings): boolean =>
  !(options.ignoreRules || isTruthy(settings.env.HERMES_IGNORE_RULES) || isSafeMode(options, settings))
