import type { MaskedStream } from "../config/mask.ts"

const OPEN = "<think>"
const CLOSE = "</think>"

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
