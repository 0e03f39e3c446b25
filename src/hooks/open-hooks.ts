import * as Effect from "effect/Effect"
import { Masker } from "../config/mask.ts"
import { isSandboxed } from "../config/schema.ts"
import { Settings } from "../config/settings.ts"
import { systemError, trying } from "../domain/errors.ts"
import type { Events } from "../domain/events.ts"
import { warn } from "../domain/events.ts"
import type { InitFailed } from "../domain/failure.ts"
import { badConfig } from "../domain/failure.ts"
import { toJson } from "../domain/json.ts"
import { MIB } from "../domain/limits.ts"
import { services } from "../domain/services.ts"
import { lastCodePoints, oneLine } from "../domain/text.ts"
import { exec } from "../host/exec.ts"
import type { Env } from "../host/host.ts"
import type { Processes } from "../host/processes.ts"
import { readAnswer } from "./answer.ts"
import type { AskConsent } from "./consent.ts"
import { consented } from "./consent.ts"
import { declaredHooks } from "./declared.ts"
import type { Hook, HookAnswer, HookEvent, HookPayload, Hooks } from "./hooks.ts"
import { pinScripts } from "./scripts.ts"

export interface HookSetting {
  readonly sessionId: string
  readonly cwd: string
  /** What children get, and so without provider keys. */
  readonly env: Env
  /** Any hook may change files, and that is the run's doing. */
  readonly beforeWrite: Effect.Effect<void, never, Events | Processes>
  readonly askConsent: AskConsent | undefined
}

interface Ran extends HookAnswer {
  /** How it went wrong, if it did. */
  readonly fault?: string | undefined
}

const runHook = (
  hook: Hook,
  { tool, extra }: HookPayload,
  { sessionId, cwd, env }: HookSetting,
  masker: Masker,
): Effect.Effect<Ran, never, Processes> =>
  Effect.suspend(() => {
    const [command = "", ...args] = hook.words
    const input = {
      hook_event_name: hook.event,
      tool_name: tool?.name ?? null,
      tool_input: tool?.input ?? null,
      session_id: sessionId,
      cwd,
      extra,
    }
    const chunks: Array<Buffer> = []
    let size = 0
    const onOutput = (chunk: Buffer): boolean => {
      chunks.push(chunk)
      size += chunk.length
      return size <= MIB
    }
    return exec({ command, args, cwd, env }, { input: toJson(masker.deep(input)), onOutput }).pipe(
      Effect.map(({ code, stderr }): Ran => {
        if (size > MIB) return { fault: "it printed more than 1 MiB" }
        const said = oneLine(lastCodePoints(masker.text(stderr), 1000), 1000)
        const fault =
          code === 0
            ? undefined
            : `${code === null ? "a signal ended it" : `it exited with ${code}`}${said && `: ${said}`}`
        return { ...readAnswer(hook.event, Buffer.concat(chunks).toString(), masker.text), fault }
      }),
      Effect.timeoutFail({
        duration: hook.seconds * 1000,
        onTimeout: () => systemError(`it gave no answer in ${hook.seconds} s`),
      }),
      Effect.catchAll(({ message }) => Effect.succeed({ fault: message })),
    )
  })

export const openHooks = Effect.fnUntraced(function* (
  setting: HookSetting,
): Effect.fn.Return<Hooks, InitFailed, Settings | Masker | Events> {
  const [{ config, host }, masker] = yield* services(Settings, Masker)
  const { hooks, ignored } = yield* trying(badConfig, () => declaredHooks(config.hooks ?? {}, host.userHome))
  if (ignored.length > 0) yield* warn(`These keys under hooks are not used: ${ignored.join(", ")}.`)
  const allowed = yield* consented(hooks, setting.askConsent)
  const pinned = yield* trying(badConfig, () =>
    allowed.map((hook) => (isSandboxed(config) ? pinScripts(hook, setting.cwd, setting.env) : { hook, scripts: [] })),
  )
  const list = pinned.map(({ hook }) => hook)

  const fire = Effect.fnUntraced(function* (
    event: HookEvent,
    payload: HookPayload,
  ): Effect.fn.Return<HookAnswer, never, Events | Processes> {
    const contexts: Array<string> = []
    for (const hook of list) {
      if (hook.event !== event || (payload.tool && hook.matcher?.test(payload.tool.name) === false)) continue
      yield* setting.beforeWrite
      const { objection, context, fault } = yield* runHook(hook, payload, setting, masker)
      if (objection) return { objection }
      const problem = fault && `The ${event} hook "${hook.command}" failed (${fault}).`
      if (problem && event === "pre_tool_call") return { objection: problem }
      if (context) contexts.push(context)
      else if (problem) yield* warn(problem)
    }
    return { context: contexts.join("\n") || undefined }
  })

  return { list, scripts: pinned.flatMap(({ scripts }) => scripts), fire }
})
