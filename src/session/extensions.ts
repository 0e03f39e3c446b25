import * as Effect from "effect/Effect"
import { Settings } from "../config/settings.ts"
import { services } from "../domain/services.ts"
import { Hooks } from "../hooks/hooks.ts"
import { chooseToolsets } from "../tools/toolsets.ts"
import { SessionOptions } from "./options.ts"
import type { Extension } from "./toolkit.ts"

/** What builds on the toolkit as a whole, in this order. Each is loaded only if the session uses it. */
export const extend: Extension = Effect.fnUntraced(function* (gathered) {
  const [{ extension, toolsets }, { config }, hooks] = yield* services(SessionOptions, Settings, Hooks)
  let toolkit = gathered
  if (hooks.list.length > 0)
    toolkit = yield* (yield* Effect.promise(() => import("./with-hooks.ts"))).withHooks(toolkit)
  if (config.agent?.judge?.length)
    toolkit = yield* (yield* Effect.promise(() => import("./with-judge.ts"))).withJudge(toolkit)
  if (extension) toolkit = yield* extension(toolkit)
  if (chooseToolsets(toolsets, config).has("delegation"))
    toolkit = yield* (yield* Effect.promise(() => import("./with-delegation.ts"))).withDelegation(toolkit)
  return toolkit
})
