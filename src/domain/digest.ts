import { createHash } from "node:crypto"

/** A short, stable name that stands for any text. */
export const digestOf = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 24)
