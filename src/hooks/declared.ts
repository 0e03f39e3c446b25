import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type { Hook, HookEvent } from "./hooks.ts"
import { HOOK_EVENTS } from "./hooks.ts"
import { splitWords } from "./words.ts"

const DEFAULT_SECONDS = 60
const MAX_SECONDS = 300

const Entry = Schema.Struct({
  command: Schema.String,
  matcher: Schema.optional(Schema.String),
  timeout: Schema.optional(Schema.Union(Schema.Number, Schema.NumberFromString).pipe(Schema.positive())),
})
const decodeEntries = Schema.decodeUnknownOption(Schema.ArrayEnsure(Entry))

const LIKE_A_GUARD = /^(pre|before).*(tool|verif)/i

const hookOf = (
  event: HookEvent,
  { command, matcher, timeout = DEFAULT_SECONDS }: typeof Entry.Type,
  userHome: string,
): Hook => {
  const words = splitWords(command)?.map((word) => word.replace(/^~(?=\/|$)/, () => userHome))
  if (!words?.length) throw new Error(`hooks.${event}: a command is empty, or has a quote that is not closed.`)
  const pattern = Either.try(() => (matcher?.trim() ? new RegExp(`^(?:${matcher.trim()})$`) : undefined))
  if (Either.isLeft(pattern)) throw new Error(`hooks.${event}: the matcher "${matcher}" is not a regular expression.`)
  return { event, command: command.trim(), words, matcher: pattern.right, seconds: Math.min(timeout, MAX_SECONDS) }
}

/** The config's hooks, and the keys beside them that name no event of ours. Throws a sentence for one that is malformed. */
export const declaredHooks = (
  config: Readonly<Record<string, unknown>>,
  userHome: string,
): { readonly hooks: Array<Hook>; readonly ignored: Array<string> } => {
  const ignored = Object.keys(config).filter((key) => !HOOK_EVENTS.some((event) => event === key))
  const misspelled = ignored.find((key) => LIKE_A_GUARD.test(key))
  if (misspelled)
    throw new Error(
      `hooks.${misspelled} is no event, so it would guard nothing. The events are: ${HOOK_EVENTS.join(", ")}.`,
    )
  const hooks = HOOK_EVENTS.flatMap((event) =>
    Option.getOrThrowWith(
      decodeEntries(config[event] ?? []),
      () =>
        new Error(
          `hooks.${event} must be a list of maps, each with a command and perhaps a matcher and a timeout in seconds.`,
        ),
    ).map((entry) => hookOf(event, entry, userHome)),
  )
  return { hooks, ignored }
}
