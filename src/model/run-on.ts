import { parseObject } from "../domain/json.ts"

const [OPEN, CLOSE] = ["<tool_call>", "</tool_call>"]
const OPENING_CHARS = 64
/** More than a remark. */
const PROSE_CHARS = 120

/**
 * A server that can't parse calls doesn't stop the model after one either, and it goes on to invent the result. Takes
 * the reply so far after each read, and gives its calls alone once the prose after them is still growing.
 */
export const watchForRunOn = (): ((text: string) => string | undefined) => {
  let opensWithCall: boolean | undefined
  let proseSeen = 0
  return (text) => {
    if (text.length >= OPENING_CHARS) opensWithCall ??= /^\s*<tool_call>\s*\{/.test(text)
    const close = opensWithCall ? text.lastIndexOf(CLOSE) : -1
    if (close === -1) return undefined
    const prose = text.slice(close + CLOSE.length)
    const isGrowing = proseSeen >= PROSE_CHARS && prose.length > proseSeen
    proseSeen = prose.length
    const isRunOn =
      isGrowing && !prose.includes(OPEN) && parseObject(text.slice(text.lastIndexOf(OPEN, close) + OPEN.length, close))
    return isRunOn ? text.slice(0, close + CLOSE.length) : undefined
  }
}
