export const MIB = 1024 * 1024

/** What keeps memory bounded, whatever a caller, a tool or a provider sends. */
export const LIMITS = {
  /** A query, or one attachment. */
  inputBytes: 16 * MIB,
  /** The text, reasoning and tool arguments of one reply. */
  replyChars: 16 * MIB,
  /** A file that is edited, or read as configuration. */
  fileBytes: 64 * MIB,
  /** One call's output: in the session record, for the model, and in the stream. */
  storedOutputBytes: 16 * MIB,
  modelOutputChars: 50_000,
  streamOutputChars: 5000,
} as const
