import type { UsageError } from "../domain/errors.ts"
import { usageError } from "../domain/errors.ts"
import { didYouMean } from "./tokens.ts"

const ONLY_UPSTREAM: Readonly<Record<string, string>> = {
  "": `auth backup bundles claw completion computer-use console cron curator dashboard debug desktop dump fallback gateway
    gui hooks import insights journey learning login logout logs lsp mcp memory memory-graph migrate moa model pairing pets
    plugins portal postinstall profile project prompt-size proxy secrets security send serve setup slack status tools
    uninstall update webhook whatsapp whatsapp-cloud`,
  config: "check edit env-path migrate unset",
  sessions: "archive browse optimize rename repair stats",
  skills: `audit browse check config diff inspect install list-modified opt-in opt-out publish repair-official reset search
    snapshot tap uninstall update`,
  checkpoints: "clear clear-legacy prune status",
  kanban: `assign assignees attach attach-rm attachments boards claim complete context daemon decompose diagnostics edit gc
    heartbeat init link notify-list notify-subscribe notify-unsubscribe promote reassign reclaim runs schedule specify swarm
    tail unlink`,
}

/** Says that there is no such command in `group`, or at the top, and whether Hermes Agent has one. */
export const unknownCommand = (group: string | undefined, word: string, known: ReadonlyArray<string>): UsageError => {
  const name = ["hermes", group, word].filter(Boolean).join(" ")
  return usageError(
    ONLY_UPSTREAM[group ?? ""]?.split(/\s+/).includes(word)
      ? `"${name}" is a command of Hermes Agent that hermes-headless does not have. There are: ${known.join(", ")}.`
      : `Unknown command "${word}".${didYouMean(word, known)}`,
  )
}
