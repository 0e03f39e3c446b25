import * as Arr from "effect/Array"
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

/** As JSON, URLs, Python and Node write it, and as `set -x`, dash's `set`, `export -p` and `printf %q` quote it. */
const quotings = (value: string): Array<string> => [
  JSON.stringify(value).slice(1, -1),
  value.replace(/['\\]/g, "\\$&"),
  value.replaceAll("\\", "\\\\"),
  encodeURIComponent(value.toWellFormed()),
  value.replaceAll("'", "'\\''"),
  value.replace(/'+/g, `'"$&"'`),
  value.replace(/["$\\`]/g, "\\$&"),
  value.replace(/[ !"$&'()*,;<>?[\\\]^`{|}]|^[#~]/g, "\\$&"),
]

/** A secret of several lines also shows up one line at a time. */
const spellings = ({ value }: Secret): Array<string> => [
  value,
  ...(/^[\w.-]*$/.test(value) ? [] : quotings(value)),
  ...value.split(/\r?\n/).filter((line) => line.length >= MIN_LINE_LENGTH && !line.startsWith("-----")),
]

/** An image's bytes may spell a short secret by chance, and a mask would break them. */
const IMAGE_IN_BASE64 = /^(iVBORw0KGgo|\/9j\/|R0lGOD|UklGR)[A-Za-z\d+/]*=*$/

export const makeMasker = (given: ReadonlyArray<Secret>): Masker => {
  const secrets = Arr.dedupeWith(given, (a, b) => a.value === b.value)
  const longestFirst = secrets
    .flatMap((secret) => Array.from(new Set(spellings(secret)), (value) => ({ name: secret.name, value })))
    .sort((a, b) => b.value.length - a.value.length)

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

  const unlessImage = (input: string): string => (IMAGE_IN_BASE64.test(input) ? input : text(input))

  return { secrets, text, deep: (value) => (secrets.length ? mapStrings(value, unlessImage) : value), stream }
}
