import * as Either from "effect/Either"
import { imageTypeOf } from "../domain/image.ts"
import type { Image } from "../domain/message.ts"

/** The strictest provider's limits: 5 MB as base64, and 8,000 pixels a side. */
export const MAX_IMAGE_BYTES = 3_750_000
const MAX_PIXELS = 8000
const PNG_HEADER_BYTES = 24

/** An image for the model, or why it gets none. One that the provider refused would fail every later request. */
export const imageFor = (bytes: Buffer, canSee: boolean): Either.Either<Image, string> => {
  const mediaType = imageTypeOf(bytes)
  if (!mediaType) return Either.left("it is not a PNG, JPEG, GIF or WebP")
  if (!canSee) return Either.left("this model takes no images")
  if (bytes.length > MAX_IMAGE_BYTES) return Either.left(`it is over ${MAX_IMAGE_BYTES / 1e6} MB; scale it down`)
  if (mediaType === "image/png") {
    if (!bytes.includes("IEND", PNG_HEADER_BYTES)) return Either.left("it is cut short")
    if (Math.max(bytes.readUInt32BE(16), bytes.readUInt32BE(20)) > MAX_PIXELS)
      return Either.left(`a side is over ${MAX_PIXELS} pixels; crop it or scale it down`)
  }
  return Either.right({ mediaType, base64: bytes.toString("base64") })
}
