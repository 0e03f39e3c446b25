import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import type { RunEvent } from "../domain/events.ts"
import type { InitFailed } from "../domain/failure.ts"
import { cancelled } from "../domain/failure.ts"
import { asJson } from "../domain/json.ts"
import { makeWireFormatter } from "../domain/to-wire.ts"
import type { Result, ResultEvent, StreamEvent } from "../domain/wire.ts"
import { realPath } from "../host/files.ts"
import type { HostService } from "../host/host.ts"
import { Host, makeHost } from "../host/host.ts"
import type { Turn } from "../session/make-turn.ts"
import type { SessionOptions } from "../session/options.ts"
import { run } from "../session/run.ts"
import { openSession } from "../session/session.ts"
import { callerExtension } from "./caller.ts"
import type { EffectOptions, EffectTurn } from "./effect-api.ts"

// Both entries of the library come down to these.

/** A turn as a reader of the JSONL would see it. */
export interface EmbeddedTurn extends Omit<EffectTurn, "result"> {
  /** Waits for a turn whose events are being run. */
  readonly result: Effect.Effect<ResultEvent>
}

const embedded = (turn: Turn, { onWarning }: EffectOptions): EmbeddedTurn => {
  const toWire = makeWireFormatter()
  let sent: ResultEvent | undefined
  // The result is one object, whether it is read as an event or awaited.
  const resultEvent = (result: Result): ResultEvent => {
    sent ??= asJson({ type: "result", ...result, timestamp: Date.now() })
    return sent
  }
  const publish = (event: RunEvent): Array<StreamEvent> => {
    if (event._tag === "Warned") Either.try(() => onWarning?.(event.message))
    const wire = event._tag === "Ended" ? undefined : toWire(event)
    return event._tag === "Ended" ? [resultEvent(event.result)] : wire ? [asJson(wire)] : []
  }
  return {
    events: Stream.mapConcat(turn.events, publish),
    result: Effect.map(turn.result, resultEvent),
    cancel: Effect.suspend(() => turn.cancel(cancelled())),
  }
}

const prepare = (options: EffectOptions): readonly [SessionOptions, HostService] => {
  const {
    env = process.env,
    cwd,
    profile,
    config,
    ignoreUserConfig = false,
    resume,
    toolsets,
    skills,
    ignoreRules,
  } = options
  const host = makeHost(env, resolve(cwd ?? "."))
  const settings = { profile, config, ignoreUserConfig }
  const folder = cwd === undefined ? undefined : realPath(host.cwd)
  return [
    { settings, folder, source: "library", extension: callerExtension(options), resume, toolsets, skills, ignoreRules },
    host,
  ]
}

export const runEmbedded = (options: EffectOptions, query: string): EmbeddedTurn => {
  const [session, host] = prepare(options)
  return embedded(run(host, session, { query }), options)
}

export const openEmbedded = (
  options: EffectOptions,
): Effect.Effect<{ readonly id: string; readonly prompt: (query: string) => EmbeddedTurn }, InitFailed, Scope.Scope> =>
  Effect.suspend(() => {
    const [session, host] = prepare(options)
    return Effect.provideService(openSession(session), Host, host)
  }).pipe(Effect.map(({ id, prompt }) => ({ id, prompt: (query) => embedded(prompt({ query }), options) })))
