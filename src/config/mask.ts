import * as Context from "effect/Context"
import { mapStrings } from "../domain/json.ts"
import { isHighSurrogate } from "../domain/text.ts"

export interface Secret {
  readonly name: string
  readonly value: string
}

export interface MaskedStream {
  /** Masked text that is safe to show. A tail that may be the start of a secret waits for the next piece. */
  readonly push: (piece: string) => string
  /** What was held back. If the source was cut off, a telling start of a secret is dropped. */
  readonly end: (how: "whole" | "cut") => string
}

export interface Masker {
  readonly secrets: ReadonlyArray<Secret>
  readonly text: (text: string) => string
  readonly deep: <A>(value: A) => A
  readonly stream: () => MaskedStream
}

export const Masker = Context.GenericTag<Masker>("Masker")

const TELLING_LENGTH = 8
const MIN_LINE_LENGTH = 16

export const maskOf = (secret: Secret): string => `[masked:${secret.name}]`

/** A secret also shows up inside JSON, and one line at a time when it has several. */
const spellings = (secret: Secret): Array<Secret> => {
  const lines = secret.value
    .split(/\r?\n/)
    .filter((line) => line.length >= MIN_LINE_LENGTH && !line.startsWith("-----"))
  const values = new Set([secret.value, JSON.stringify(secret.value).slice(1, -1), ...lines])
  return Array.from(values, (value) => ({ name: secret.name, value }))
}

export const makeMasker = (secrets: ReadonlyArray<Secret>): Masker => {
  const longestFirst = secrets.flatMap(spellings).sort((a, b) => b.value.length - a.value.length)

  const text = (input: string): string =>
    longestFirst.reduce(
      (result, secret) => (result.includes(secret.value) ? result.split(secret.value).join(maskOf(secret)) : result),
      input,
    )

  /** Where to cut `input` so that no secret, whole or still arriving, lies across the cut. */
  const safeCut = (input: string): number => {
    let cut = input.length - (isHighSurrogate(input.charCodeAt(input.length - 1)) ? 1 : 0)
    for (let settled = -1; settled !== cut; ) {
      settled = cut
      for (const { value } of longestFirst) {
        const first = value.charAt(0)
        let at = input.indexOf(first, Math.max(0, cut - value.length + 1))
        while (at !== -1 && at < cut && !value.startsWith(input.slice(at, at + value.length)))
          at = input.indexOf(first, at + 1)
        if (at !== -1 && at < cut) cut = at
      }
    }
    return cut
  }

  const stream = (): MaskedStream => {
    let held = ""
    return {
      push: (piece) => {
        const input = held + piece
        const cut = safeCut(input)
        held = input.slice(cut)
        return text(input.slice(0, cut))
      },
      end: (how) => {
        const rest = text(held)
        const isTelling = how === "cut" && rest === held && held.length >= TELLING_LENGTH
        held = ""
        return isTelling ? "" : rest
      },
    }
  }

  return { secrets, text, deep: (value) => (secrets.length ? mapStrings(value, text) : value), stream }
}
