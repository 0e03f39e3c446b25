import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { leavesOf } from "../config/tree.ts"
import { messageOf } from "../domain/failure.ts"
import { parseObject, toJson } from "../domain/json.ts"

const OneOrMore = Schema.ArrayEnsure(Schema.String)

const Assignments = Schema.Union(
  OneOrMore,
  Schema.transform(Schema.Record({ key: Schema.String, value: Schema.Unknown }), Schema.Array(Schema.String), {
    decode: (values) => leavesOf(values).map(([path, value]) => `${path.join(".")}=${toJson(value)}`),
    encode: () => ({}),
  }),
)

/** A card as a person asks for it, with `create`'s flags or in a line of its `--from`. */
const CardRequest = Schema.partial(
  Schema.Struct({
    title: Schema.String,
    body: Schema.String,
    assignee: Schema.String,
    priority: Schema.Union(Schema.Number, Schema.NumberFromString).pipe(Schema.int()),
    workspace: Schema.String,
    verify: Schema.String,
    set: Assignments,
    max_runtime: Schema.Union(Schema.String, Schema.Number),
    idempotency_key: Schema.String,
    key: Schema.String,
    parents: OneOrMore,
  }),
)
export type CardRequest = typeof CardRequest.Type

const EXPECTED: Readonly<Record<string, string>> = {
  priority: "a whole number",
  set: "a list of KEY=VALUE, or an object",
  max_runtime: "a length of time",
  parents: "a list of keys or ids",
}

export interface CardLine {
  readonly number: number
  readonly request: CardRequest
}

const decode = Schema.decodeUnknownEither(CardRequest, { onExcessProperty: "error" })

const requestOf = (line: string): CardRequest => {
  const object = parseObject(line)
  if (!object) throw new Error("it is not a JSON object. Write one card a line, as jq -c does.")
  const given = Object.entries(object).flatMap(([name, value]) =>
    value === null ? [] : [[name === "parent" ? "parents" : name.replaceAll("-", "_"), value] as const],
  )
  const fields = Object.fromEntries(given)
  if (Object.keys(fields).length < given.length) throw new Error("a key is given in two spellings.")
  return Either.getOrThrowWith(decode(fields), (error) => {
    const [issue] = ParseResult.ArrayFormatter.formatErrorSync(error)
    const name = String(issue?.path[0])
    return new Error(
      issue?._tag === "Unexpected" ? `a card has no "${name}".` : `"${name}" must be ${EXPECTED[name] ?? "a string"}.`,
    )
  })
}

/** Gives what `read` does, or throws its error with the line's number. */
export const atLine = <A>(number: number, read: () => A): A =>
  Either.getOrThrowWith(Either.try(read), (error) => new Error(`--from, line ${number}: ${messageOf(error)}`))

/** As written, except that a card comes after its parents. */
const parentsFirst = (lines: ReadonlyArray<CardLine>): Array<CardLine> => {
  const byKey = new Map<string, CardLine>()
  for (const line of lines) {
    const { key } = line.request
    if (key === undefined) continue
    if (byKey.has(key)) throw new Error(`--from, line ${line.number}: the key "${key}" is taken by an earlier line.`)
    byKey.set(key, line)
  }
  const [placed, entered] = [new Set<CardLine>(), new Set<CardLine>()]
  const place = (line: CardLine | undefined): void => {
    if (!line || placed.has(line)) return
    if (entered.has(line)) throw new Error(`--from, line ${line.number}: the card is among its own ancestors.`)
    entered.add(line)
    for (const parent of line.request.parents ?? []) place(byKey.get(parent))
    placed.add(line)
  }
  for (const line of lines) place(line)
  return [...placed]
}

/** A JSON object a line. Throws a sentence that names the line. */
export const parseCardFile = (text: string): Array<CardLine> => {
  const lines = text
    .split("\n")
    .flatMap((line, at) => (line.trim() ? { number: at + 1, request: atLine(at + 1, () => requestOf(line)) } : []))
  if (lines.length === 0) throw new Error("--from: there is no card in it.")
  return parentsFirst(lines)
}
