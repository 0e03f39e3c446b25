import { parse as parseEnv } from "dotenv"
import * as Either from "effect/Either"
import { isMap, isScalar } from "yaml"
import { readTextFile, writeAtomically } from "../host/files.ts"
import type { Home } from "../host/home.ts"
import { decodeConfig, normalize, SHORT_FORMS, unusedKeys, withOverrides } from "./decode.ts"
import { configPath, envPath, valueAt } from "./settings.ts"
import { parseValue, parseYaml } from "./yaml.ts"

/** As upstream, such a name is a variable of `.env`, not a key of `config.yaml`. */
export const isVariableName = (key: string): boolean => /^[A-Z][A-Z0-9_]*$/.test(key)

export const setVariable = (home: Home, name: string, value: string): void => {
  const old = readTextFile(envPath(home)) ?? ""
  const quoted = ["", "'", '"', "`"].map((quote) => `${name}=${quote}${value}${quote}`)
  const line = quoted.find(
    (each) => /^[^=]*=(['"`]|[\w.,:/+=@-]*$)/.test(each) && Object.values(parseEnv(each))[0] === value,
  )
  if (line === undefined) throw new Error("That value can't be written to a .env file.")
  const assignment = new RegExp(`^[ \\t]*(export[ \\t]+)?${name}[ \\t]*=[ \\t]*("[^"]*"|'[^']*')?.*$`, "gm")
  const text = assignment.test(old) ? old.replace(assignment, () => line) : `${old.replace(/[^\n]$/, "$&\n")}${line}\n`
  writeAtomically(envPath(home), text, 0o600)
}

/** Numbers and booleans are written bare, as upstream expects them, unless the key holds text. */
const typed = (key: string, text: string): unknown => {
  const value = parseValue(text, key)
  const decoded = Either.getOrUndefined(decodeConfig(withOverrides({}, [[key, value]])))
  if (typeof valueAt(decoded, key) === "string") return value
  return /^(true|false)$/.test(text) ? text === "true" : String(Number(text)) === text ? Number(text) : value
}

/** Sets a dotted key, keeping the file's comments. Gives whether we use that key. Throws if the value doesn't fit. */
export const setConfigKey = (home: Home, key: string, text: string): boolean => {
  const path = configPath(home)
  const document = parseYaml(readTextFile(path) ?? "", path)
  const parts = key.split(".")
  const [section = ""] = parts
  const field = Object.entries(SHORT_FORMS).find(([name]) => name === section)?.[1]
  // `set model NAME` must not wipe out the rest of a `model` map.
  if (field && parts.length === 1 && !text.startsWith("{") && isMap(document.get(section))) parts.push(field)
  for (let depth = 1; depth < parts.length; depth++) {
    const node = document.getIn(parts.slice(0, depth), true)
    if (!isScalar(node)) continue
    const map = document.createNode(field && depth === 1 && node.value ? { [field]: node.value } : {})
    document.setIn(parts.slice(0, depth), Object.assign(map, { commentBefore: node.comment }))
  }
  document.setIn(parts, typed(parts.join("."), text))
  const tree = normalize(document.toJS())
  const config = decodeConfig(tree)
  const isIncomplete = Either.isLeft(config) && config.left.expected === "given"
  if (Either.isLeft(config) && !isIncomplete && `${config.left.key}.`.startsWith(`${key}.`))
    throw new Error(`${config.left.key} must be ${config.left.expected}.`)
  writeAtomically(path, document.toString({ lineWidth: 0 }), 0o600)
  return Either.isLeft(config) || !unusedKeys(tree, config.right).some((unused) => `${key}.`.startsWith(`${unused}.`))
}
