import type { Image } from "./message.ts"

const SIGNATURES: ReadonlyArray<readonly [Image["mediaType"], RegExp]> = [
  ["image/png", /^89504e47/],
  ["image/jpeg", /^ffd8ff/],
  ["image/gif", /^474946383[79]61/],
  ["image/webp", /^52494646.{8}57454250/],
]

/** The kind of image that begins with these bytes, if it is one that models take. */
export const imageTypeOf = (bytes: Buffer): Image["mediaType"] | undefined =>
  SIGNATURES.find(([, signature]) => signature.test(bytes.toString("hex", 0, 12)))?.[0]
