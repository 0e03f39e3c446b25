import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { type Masker, maskOf } from "../config/mask.ts"
import type { FileEdit } from "../domain/events.ts"
import type { Encoding } from "./encoding.ts"
import { bytesOf, textOf } from "./encoding.ts"
import { ToolError } from "./tool.ts"

const MAX_SHOWN_BYTES = 256 * 1024

/**
 * The model sees masks, and copies them into what it writes. Where the file already holds the secret, the mask stands
 * for it again. Anywhere else it is refused: the value would reach a file that it was never in.
 */
export const unmasked = (text: string, old: Buffer | undefined, masker: Masker): Effect.Effect<string, ToolError> => {
  let result = text
  for (const mask of new Set(masker.secrets.map(maskOf))) {
    if (!result.includes(mask)) continue
    const [value, ...others] = new Set(
      masker.secrets.flatMap((secret) => (maskOf(secret) === mask && old?.includes(secret.value) ? secret.value : [])),
    )
    if (value === undefined && old?.includes(mask)) continue
    if (value === undefined || others.length > 0)
      return new ToolError({
        message: `${mask} stands for a secret that you can't see, and must not be written out. Refer to its variable, or leave that text alone.`,
      })
    result = result.replaceAll(mask, () => value)
  }
  return Effect.succeed(result)
}

/** `text` as the bytes that a file in this encoding would hold, with masks standing for its secrets again. */
export const encodedFor = (
  {
    path,
    content,
    encoding,
  }: { readonly path: string; readonly content: Buffer | undefined; readonly encoding: Encoding },
  text: string,
  masker: Masker,
): Effect.Effect<Buffer, ToolError> =>
  Effect.flatMap(unmasked(text, content, masker), (plain) =>
    Either.mapLeft(
      bytesOf(plain, encoding),
      (why) =>
        new ToolError({
          message: `Nothing changed in ${path}: ${why}. To keep its encoding, use an escape or the terminal.`,
        }),
    ),
  )

/** The change, for a person to see, if it is small enough to be worth showing. */
export const editOf = (path: string, before: Buffer | undefined, after: Buffer): FileEdit | undefined =>
  Math.max(before?.length ?? 0, after.length) > MAX_SHOWN_BYTES
    ? undefined
    : { path, before: before ? textOf(before) : "", after: textOf(after) }
