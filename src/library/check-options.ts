import * as ParseResult from "effect/ParseResult"
import { isFunction, isRecord } from "effect/Predicate"
import * as Schema from "effect/Schema"
import { LIMITS, MIB } from "../domain/limits.ts"
import type { SessionOptions } from "./api.ts"

const expecting = <A>(identifier: string, is: (value: unknown) => value is A): Schema.Schema<A> =>
  Schema.declare(is, { identifier })

const Callback = expecting("a function", isFunction)
const Plain = expecting("an object", isRecord)
const Names = Schema.Array(Schema.String)

const Tool = Schema.Struct({
  name: Schema.String.pipe(Schema.pattern(/^[\w-]{1,64}$/)),
  description: Schema.String,
  parameters: Plain,
  execute: Callback,
  readOnly: Schema.optional(Schema.Boolean),
  timeout: Schema.optional(Schema.Number.pipe(Schema.positive())),
})

const hasUniqueNames = (tools: ReadonlyArray<{ readonly name: string }>): true | string =>
  new Set(tools.map(({ name }) => name)).size === tools.length || "two tools have the same name"

const SESSION: Readonly<Record<keyof SessionOptions, Schema.Schema.AnyNoContext>> = {
  cwd: Schema.NonEmptyString,
  env: Schema.Record({ key: Schema.String, value: Schema.UndefinedOr(Schema.String) }),
  config: Plain,
  profile: Schema.String,
  resume: Schema.NonEmptyString,
  toolsets: Names,
  skills: Names,
  outputSchema: Plain,
  ignoreUserConfig: Schema.Boolean,
  ignoreRules: Schema.Boolean,
  onWarning: Callback,
  tools: Schema.Array(Tool).pipe(Schema.filter(hasUniqueNames)),
  approve: Callback,
}
const PROMPT = { signal: expecting("an AbortSignal", (value) => value instanceof AbortSignal) }
const KNOWN = { session: SESSION, prompt: PROMPT, run: { ...SESSION, ...PROMPT, query: Schema.String } }

/** Throws a TypeError that names the option at fault. JavaScript callers have no compiler to tell them. */
export const checkOptions = (kind: keyof typeof KNOWN, options: unknown): void => {
  if (!isRecord(options)) throw new TypeError("The options must be an object.")
  const known = new Map<string, Schema.Schema.AnyNoContext>(Object.entries(KNOWN[kind]))
  for (const [name, value] of Object.entries(options)) {
    const schema = known.get(name)
    if (!schema) throw new TypeError(`There is no option "${name}". The options are: ${[...known.keys()].join(", ")}.`)
    const checked = value === undefined ? undefined : Schema.validateEither(schema)(value)
    if (checked?._tag !== "Left") continue
    const [{ path = [], message = "" } = {}] = ParseResult.ArrayFormatter.formatErrorSync(checked.left)
    // What follows "actual" is the value, which may be a secret.
    throw new TypeError(`The option ${[name, ...path].join(".")} is wrong: ${message.replace(/, actual .*/s, "")}.`)
  }
}

export const checkQuery = (query: unknown): void => {
  if (typeof query !== "string" || query.trim() === "")
    throw new TypeError("The query must be a string that isn't blank.")
  if (Buffer.byteLength(query) > LIMITS.inputBytes)
    throw new TypeError(`The query is over the limit of ${LIMITS.inputBytes / MIB} MiB.`)
}
