import * as Args from "@effect/cli/Args"
import * as Effect from "effect/Effect"
import { serve } from "../../acp/serve.ts"
import { chatFlags } from "../chat-flags.ts"
import type { Command } from "../command.ts"
import { defineTask } from "../command.ts"
import { maybeTraced } from "../one-shot.ts"
import { sessionOptionsOf } from "../session-options.ts"

export const acp: Command = defineTask({
  summary: "Serve sessions over the Agent Client Protocol, on stdin and stdout",
  notes: "The flags of chat apply to every session, apart from those for the query and the output.",
  flags: chatFlags,
  args: Args.none,
  run: (flags) => maybeTraced(Effect.flatMap(sessionOptionsOf(flags), serve)),
})
