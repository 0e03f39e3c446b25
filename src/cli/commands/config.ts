import * as Args from "@effect/cli/Args"
import * as Options from "@effect/cli/Options"
import * as Effect from "effect/Effect"
import { isRecord } from "effect/Predicate"
import { stringify } from "yaml"
import { normalize } from "../../config/decode.ts"
import { isVariableName, setConfigKey, setVariable } from "../../config/edit.ts"
import { makeMasker } from "../../config/mask.ts"
import { findSecrets, isSecretName } from "../../config/secrets.ts"
import { configPath, envPath, type Settings, valueAt } from "../../config/settings.ts"
import { Refused, refusal, trying } from "../../domain/errors.ts"
import { findHome } from "../../host/home.ts"
import { diagnose, printJson, printLines } from "../../sinks/stdio.ts"
import { defineTask, type Group } from "../command.ts"
import { json, profile, word } from "../flags.ts"
import { settingsOf } from "../support.ts"

const HIDDEN = "[masked]"

const holdsSecret = (key: string): boolean =>
  (isSecretName(key) || /apikey|secret|passw|authorization|cookie/i.test(key)) &&
  !/_(env|budget|limit|tokens)$/.test(key)

/** By the key's name too, since the file may hold secrets of features that we know nothing of. */
const hide = (value: unknown, key: string, settings: Settings): unknown => {
  if (Array.isArray(value))
    return value.map((item, at) => hide(item, /^--?[\w-]+$/.test(`${value[at - 1]}`) ? value[at - 1] : key, settings))
  if (isRecord(value))
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, hide(item, name, settings)]))
  if (typeof value !== "string" && typeof value !== "number") return value
  if (holdsSecret(key) && !/^(Bearer )?\$\{[\w:]+\}$/.test(String(value))) return HIDDEN
  if (typeof value === "number") return value
  const inUrlOrFlag = value
    .replace(/(:\/\/[^/\s:@]*:)[^/\s]*@/g, `$1${HIDDEN}@`)
    .replace(/([\w-]+)=[^&\s]+/g, (all, name: string) => (holdsSecret(name) ? `${name}=${HIDDEN}` : all))
  return makeMasker(findSecrets(settings)).text(inUrlOrFlag)
}

const print = (value: unknown, asJson: boolean): ReturnType<typeof printLines> =>
  asJson
    ? printJson(value)
    : printLines([typeof value === "object" ? stringify(value, { lineWidth: 0 }).trimEnd() : String(value)])

const show = defineTask({
  summary: "Print config.yaml's settings, with secrets masked",
  flags: Options.all({ profile, json }),
  args: Args.none,
  run: (flags) =>
    Effect.flatMap(settingsOf(flags.profile), (settings) =>
      print(hide(normalize(settings.file), "", settings), flags.json),
    ),
})

const get = defineTask({
  summary: "Print one dotted key, such as model.default",
  flags: Options.all({ profile, json }),
  args: word("KEY"),
  run: Effect.fnUntraced(function* (flags, key) {
    const settings = yield* settingsOf(flags.profile)
    const value = isVariableName(key) ? settings.homeEnv[key] : valueAt(normalize(settings.file), key)
    if (value === undefined) return yield* new Refused({ message: `${key} is not set.` })
    return yield* print(hide(value, key.split(".").at(-1) ?? key, settings), flags.json)
  }),
})

const set = defineTask({
  summary: "Set a dotted key, keeping the file's comments; a NAME_IN_CAPITALS goes to .env",
  flags: Options.all({ profile }),
  args: Args.all([word("KEY"), word("VALUE")]),
  run: Effect.fnUntraced(function* (flags, [key, value]) {
    const home = yield* findHome(flags.profile)
    if (isVariableName(key)) yield* trying(refusal, () => setVariable(home, key, value))
    else if (!(yield* trying(refusal, () => setConfigKey(home, key, value))))
      diagnose(`warning: hermes-headless does not use ${key}.`)
    yield* printLines([`Set ${key} in ${isVariableName(key) ? envPath(home) : configPath(home)}.`])
  }),
})

const path = defineTask({
  summary: "Print where config.yaml is",
  flags: Options.all({ profile }),
  args: Args.none,
  run: (flags) => Effect.flatMap(findHome(flags.profile), (home) => printLines([configPath(home)])),
})

export const config: Group = { show, get, set, path }
