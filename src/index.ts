import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import type { PromptOptions, RunOptions, Session, SessionOptions, Tool, Turn } from "./library/api.ts"
import { checkOptions, checkQuery } from "./library/check-options.ts"
import type { EffectOptions, EffectTool } from "./library/effect-api.ts"
import { openEmbedded, runEmbedded } from "./library/embed.ts"
import { startTurn } from "./library/promise-turn.ts"

export type * from "./domain/wire.ts"
export type { Call, PromptOptions, RunOptions, Session, SessionOptions, Tool, ToolInput, Turn } from "./library/api.ts"

/** What `openSession` rejects with. */
export interface InitFailedError extends Error {
  readonly name: "InitFailed"
  readonly reason: string
}

const lift = <A>(work: (signal: AbortSignal) => A | Promise<A>): Effect.Effect<A, unknown> =>
  Effect.tryPromise({ try: async (signal) => work(signal), catch: (thrown) => thrown })

const effectTool = (tool: Tool): EffectTool => {
  const { name, description, parameters, readOnly, timeout } = tool
  return {
    name,
    description,
    parameters,
    readOnly,
    timeout,
    execute: (input) => lift((signal) => tool.execute(input, { signal })),
  }
}

const effectOptions = ({ tools, approve, ...options }: SessionOptions): EffectOptions => ({
  ...options,
  tools: tools?.map(effectTool),
  approve: approve && ((call) => lift(() => approve(call))),
})

/** One turn in a session of its own. Throws a TypeError for a misused option; all else is in the result. */
export const run = (options: RunOptions): Turn => {
  checkOptions("run", options)
  checkQuery(options.query)
  return startTurn(runEmbedded(effectOptions(options), options.query), options.signal)
}

export const openSession = async (options: SessionOptions = {}): Promise<Session> => {
  checkOptions("session", options)
  const scope = Effect.runSync(Scope.make())
  const close = Effect.runSync(Effect.cached(Scope.close(scope, Exit.void)))
  const exit = await Effect.runPromiseExit(
    Effect.onError(Scope.extend(openEmbedded(effectOptions(options)), scope), () => close),
  )
  if (Exit.isFailure(exit)) throw Cause.squash(exit.cause)
  const { id, prompt } = exit.value
  return {
    id,
    prompt: (query: string, given: PromptOptions = {}) => {
      checkQuery(query)
      checkOptions("prompt", given)
      return startTurn(prompt(query), given.signal)
    },
    close: () => Effect.runPromise(close),
  }
}
