import { parseObject } from "../domain/json.ts"
import { clip } from "../domain/text.ts"
import type { HookAnswer, HookEvent } from "./hooks.ts"

const TEXT_CHARS = 8000

const textIn = (...values: ReadonlyArray<unknown>): string | undefined => {
  const text = values.find((value): value is string => typeof value === "string" && value.trim() !== "")
  return text?.trim()
}

/** What a hook's stdout says, in upstream's form or Claude Code's. Anything but a JSON object says nothing. */
export const readAnswer = (event: HookEvent, stdout: string, mask: (text: string) => string): HookAnswer => {
  const text = stdout.trim()
  // A guard that logs before it answers still means its answer.
  const { action, decision, message, reason, context } =
    parseObject(text) ?? parseObject(text.slice(text.lastIndexOf("\n") + 1)) ?? {}
  const objecting = event === "pre_verify" ? /^(continue|block)$/i : event === "pre_tool_call" ? /^block$/i : undefined
  const objects = [action, decision].some((word) => objecting?.test(textIn(word) ?? ""))
  const bounded = (said: string | undefined): string | undefined => said && clip(mask(said), TEXT_CHARS)
  return {
    objection: objects ? bounded(textIn(message, reason) ?? "It gave no reason.") : undefined,
    context: bounded(textIn(context)),
  }
}
