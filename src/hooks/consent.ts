import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { isTruthy } from "../config/schema.ts"
import { Settings } from "../config/settings.ts"
import { trying } from "../domain/errors.ts"
import type { Events } from "../domain/events.ts"
import { warn } from "../domain/events.ts"
import type { InitFailed } from "../domain/failure.ts"
import { badConfig } from "../domain/failure.ts"
import { parseJson } from "../domain/json.ts"
import { makePrivateFolder, readTextFile, writeAtomically } from "../host/files.ts"
import { storePath } from "../host/home.ts"
import type { Hook } from "./hooks.ts"

/** Asks a person whether a hook may run from now on. */
export type AskConsent = (question: string) => Effect.Effect<boolean>

const Allowlist = Schema.Struct({ approvals: Schema.Array(Schema.Unknown) })
const isApproval = Schema.is(Schema.Struct({ event: Schema.String, command: Schema.String }))

const approvalsIn = (path: string): ReadonlyArray<unknown> => {
  const stored = parseJson(readTextFile(path) ?? "")
  return Schema.is(Allowlist)(stored) ? stored.approvals : []
}

/** The hooks that have consent. A guard that has none stops the run, since the run would go unguarded. */
export const consented = Effect.fnUntraced(function* (
  hooks: ReadonlyArray<Hook>,
  ask: AskConsent | undefined,
): Effect.fn.Return<ReadonlyArray<Hook>, InitFailed, Settings | Events> {
  const { config, env, home } = yield* Settings
  if (config.hooks_auto_accept || isTruthy(env.HERMES_ACCEPT_HOOKS)) return hooks
  // Upstream's list is read, and never written.
  const [upstreams, ours] = [join(home.path, "shell-hooks-allowlist.json"), storePath(home, "hook-consent.json")]
  const approvals = (yield* trying(badConfig, () => [upstreams, ours].flatMap(approvalsIn))).filter((each) =>
    isApproval(each),
  )
  const remember = ({ event, command }: Hook): void => {
    makePrivateFolder(dirname(ours))
    writeAtomically(ours, JSON.stringify({ version: 1, approvals: [...approvalsIn(ours), { event, command }] }), 0o600)
  }
  return yield* Effect.filter(
    hooks,
    Effect.fnUntraced(function* (hook) {
      const { event, command } = hook
      if (approvals.some((each) => each.event === event && each.command === command)) return true
      if (ask && (yield* ask(`The config has a ${event} hook, which runs with your rights: ${command}`)))
        return yield* Effect.as(
          trying(badConfig, () => remember(hook)),
          true,
        )
      const problem = `The ${event} hook "${command}" has no consent. Give --accept-hooks, or set hooks_auto_accept: true.`
      if (event === "pre_tool_call") return yield* badConfig(problem)
      return yield* Effect.as(warn(`${problem} It is left out.`), false)
    }),
  )
})
