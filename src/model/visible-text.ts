import type { MaskedStream } from "../config/mask.ts"

const OPEN = "<think>"
const CLOSE = "</think>"

/** The answer without the reasoning before it, where the chat template opened the `<think>` block itself. */
export const afterReasoning = (text: string): string => {
  if (!text.includes(CLOSE)) return text
  let isFenced = false
  for (const { 0: mark, index } of text.matchAll(/^[ \t]*(```|<think>|<\/think>[ \t]*\r?$)/gm)) {
    if (mark.endsWith("```")) isFenced = !isFenced
    else if (!isFenced) return mark.endsWith(OPEN) ? text : text.slice(index + mark.length).trimStart()
  }
  return text
}

/** Drops the `<think>` block that opens a reply when the server has no reasoning parser, and masks the rest. */
export const visibleText = (masked: MaskedStream): MaskedStream => {
  let state: "opening" | "thinking" | "thought" | "answering" = "opening"
  let held = ""

  const withoutThinking = (piece: string): string => {
    if (state === "answering") return piece
    held += piece
    if (state === "opening") {
      const start = held.trimStart()
      if (start.startsWith(OPEN)) state = "thinking"
      else if (OPEN.startsWith(start)) return ""
    }
    if (state === "thinking") {
      const end = held.indexOf(CLOSE)
      held = end === -1 ? held.slice(-CLOSE.length) : held.slice(end + CLOSE.length)
      if (end === -1) return ""
      state = "thought"
    }
    const text = state === "thought" ? held.trimStart() : held
    held = ""
    if (text) state = "answering"
    return text
  }

  return {
    push: (piece) => masked.push(withoutThinking(piece)),
    end: (how) => {
      const rest = state === "opening" ? held : ""
      held = ""
      return masked.push(rest) + masked.end(how)
    },
  }
}
