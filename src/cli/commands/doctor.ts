import * as Args from "@effect/cli/Args"
import * as Effect from "effect/Effect"
import { EXIT } from "../../domain/failure.ts"
import { preflight } from "../../session/preflight.ts"
import { printJson, printLines } from "../../sinks/stdio.ts"
import { chatFlags } from "../chat-flags.ts"
import { type Command, defineTask } from "../command.ts"
import { json, toggle } from "../flags.ts"
import { sessionOptionsOf } from "../session-options.ts"

export const doctor: Command = defineTask({
  summary: "Check that a run with these flags would start; exit 1 if it would not",
  flags: { json, live: toggle("--live", "Also make one small call to the provider"), ...chatFlags },
  args: Args.none,
  run: Effect.fnUntraced(function* (flags) {
    const checks = yield* preflight(yield* sessionOptionsOf(flags), flags.live)
    const ok = checks.every(({ status }) => status !== "fail")
    const lines = checks.map(({ name, status, detail }) => `${status.padEnd(5)} ${name.padEnd(12)} ${detail}`)
    yield* flags.json
      ? printJson({ ok, checks })
      : printLines([...lines, "", ok ? "A run would start." : "A run would not start."])
    return ok ? EXIT.done : EXIT.failed
  }),
})
