import * as Either from "effect/Either"
import { type Document, isMap, isScalar, parseDocument, stringify } from "yaml"
import { readTextFile, writeAtomically } from "../host/files.ts"
import type { Home } from "../host/home.ts"
import { parseValue } from "./assignments.ts"
import { decodeConfig } from "./decode.ts"
import { statementsOf } from "./dotenv.ts"
import { holdsList, isOurKey } from "./keys.ts"
import { readLayer } from "./layers.ts"
import { isEmptySafeguard } from "./safeguards.ts"
import { configPath, envPath } from "./settings.ts"
import { SHORT_FORMS, valueAt, withOverrides } from "./tree.ts"
import { parseYaml } from "./yaml.ts"

/** As upstream, such a name is a variable of `.env`, not a key of `config.yaml`. */
export const isVariableName = (key: string): boolean => /^[A-Z][A-Z0-9_]*$/.test(key)

export const setVariable = (home: Home, name: string, value: string): void => {
  if (value.includes("${")) throw new Error("A .env file can't hold that value: it would read ${…} as a variable.")
  const escaped = value.replace(/["\\]/g, "\\$&").replaceAll("\r", "\\r")
  const line = /^[\w.,:/+=@-]*$/.test(value) ? `${name}=${value}` : `${name}="${escaped}"`
  const old = readTextFile(envPath(home)) ?? ""
  const earlier = statementsOf(old).filter((statement) => statement.name === name)
  const text =
    earlier.length > 0
      ? earlier.reduceRight((result, { start, end }) => result.slice(0, start) + line + result.slice(end), old)
      : `${old.replace(/[^\n]$/, "$&\n")}${line}\n`
  writeAtomically(envPath(home), text, 0o600)
}

/** Lists, numbers and booleans are written as such, as upstream expects them, unless the key holds text. */
const typed = (key: string, text: string): unknown => {
  const value = parseValue(key, text)
  const decoded = valueAt(Either.getOrUndefined(decodeConfig(withOverrides({}, [[key, value]]))), key)
  if (holdsList(key.split("."))) return decoded ?? value
  if (typeof decoded === "string") return value
  return /^(true|false)$/.test(text) ? text === "true" : String(Number(text)) === text ? Number(text) : value
}

/** For editing, by the library that keeps comments. It takes every scalar for text, and so leaves each as it was spelled. */
const documentOf = (text: string): Document => parseDocument(text, { schema: "failsafe", uniqueKeys: false })

const nodeOf = (value: unknown): unknown => documentOf(stringify(value, { version: "1.1" })).contents

/** Sets a dotted key, keeping the file's comments. Gives whether we use that key. Throws if the value doesn't fit. */
export const setConfigKey = (home: Home, key: string, text: string): boolean => {
  const path = configPath(home)
  const old = readTextFile(path) ?? ""
  const { value: before, repeated } = parseYaml(old, path)
  const twice = repeated.find((each) => `${key}.`.startsWith(`${each.path.join(".")}.`))
  if (twice) throw new Error(`${path}, line ${twice.line}: ${twice.path.join(".")} is there twice. Join the two first.`)
  if (isEmptySafeguard([key, text])) throw new Error(`${key} needs a value.`)
  const [document, parts] = [documentOf(old), key.split(".")]
  const [section = ""] = parts
  const field = Object.entries(SHORT_FORMS).find(([name]) => name === section)?.[1]
  // `set model NAME` must not wipe out the rest of a `model` map.
  if (field && parts.length === 1 && !text.startsWith("{") && isMap(document.get(section))) parts.push(field)
  for (let depth = 1; depth < parts.length; depth++) {
    const node = document.getIn(parts.slice(0, depth), true)
    if (!isScalar(node)) continue
    const map = document.createNode(
      field && depth === 1 && valueAt(before, section) ? { [field]: nodeOf(valueAt(before, section)) } : {},
    )
    document.setIn(parts.slice(0, depth), Object.assign(map, { commentBefore: node.comment }))
  }
  document.setIn(parts, nodeOf(typed(parts.join("."), text)))
  const edited = document.toString({ lineWidth: 0 })
  const config = decodeConfig(readLayer(path, edited, {}).tree)
  const isIncomplete = Either.isLeft(config) && config.left.expected === "given"
  if (Either.isLeft(config) && !isIncomplete && `${config.left.key}.`.startsWith(`${key}.`))
    throw new Error(`${config.left.key} must be ${config.left.expected}.`)
  writeAtomically(path, edited, 0o600)
  return key === "max_turns" || isOurKey(parts)
}
