import * as Args from "@effect/cli/Args"
import * as Effect from "effect/Effect"
import { Document, isNode, isScalar, stringify } from "yaml"
import { asWritten, settingSources } from "../../config/describe.ts"
import { isVariableName, setConfigKey, setVariable } from "../../config/edit.ts"
import { makeMasker } from "../../config/mask.ts"
import { mapNamed, secretsIn } from "../../config/secret-rule.ts"
import { maskerOf } from "../../config/secrets.ts"
import type { Settings } from "../../config/settings.ts"
import { configPath, envPath } from "../../config/settings.ts"
import { valueAt } from "../../config/tree.ts"
import type { UsageError } from "../../domain/errors.ts"
import { Refused, refusal, trying } from "../../domain/errors.ts"
import type { InitFailed } from "../../domain/failure.ts"
import { findHome } from "../../host/home.ts"
import type { Host } from "../../host/host.ts"
import { diagnose, printJson, printLines } from "../../sinks/stdio.ts"
import type { ChatFlags } from "../chat-flags.ts"
import { configFiles } from "../chat-flags.ts"
import { defineTask, type Group } from "../command.ts"
import { json, profile, word } from "../flags.ts"
import { namedFilesOf } from "../session-options.ts"
import { settingsOf } from "../support.ts"

/** The files may hold secrets of features that we know nothing of, so each value is judged by its own key too. */
const hide = (value: unknown, key: string, settings: Settings): unknown => {
  const masker = maskerOf(settings)
  return mapNamed(value, key, (name, text) =>
    makeMasker(secretsIn(name, text).map((secret) => ({ name, value: secret }))).text(masker.text(text)),
  )
}

const SOURCES = { profile, json, ...configFiles }

const load = (
  flags: Pick<ChatFlags, "profile" | "config" | "mcpConfig">,
): Effect.Effect<Settings, UsageError | InitFailed, Host> =>
  Effect.flatMap(namedFilesOf(flags), (files) => settingsOf(flags.profile, files))

/** YAML, with a comment beside each setting that says where it came from. */
const withSources = (tree: unknown, settings: Settings): string => {
  const document = new Document(tree, { version: "1.1" })
  for (const [path, sources] of settingSources(settings)) {
    const node = document.getIn(path, true)
    if (isScalar(node)) node.comment = ` ${sources.join(", ")}`
    else if (isNode(node)) node.commentBefore = ` ${sources.join(", ")}`
  }
  return document.toString({ lineWidth: 0, directives: false }).trimEnd()
}

const print = (value: unknown, asJson: boolean): ReturnType<typeof printLines> =>
  asJson
    ? printJson(value)
    : printLines([typeof value === "object" ? stringify(value, { lineWidth: 0 }).trimEnd() : String(value)])

const show = defineTask({
  summary: "Print the settings, with secrets masked, and the file that each came from",
  flags: SOURCES,
  args: Args.none,
  run: Effect.fnUntraced(function* (flags) {
    const settings = yield* load(flags)
    for (const { flaw } of settings.layers) if (flaw) diagnose(`warning: A run would not start. ${flaw}`)
    const tree = hide(asWritten(settings), "", settings)
    yield* flags.json ? printJson(tree) : printLines([withSources(tree, settings)])
  }),
})

const get = defineTask({
  summary: "Print one dotted key, such as model.default",
  flags: SOURCES,
  args: word("KEY"),
  run: Effect.fnUntraced(function* (flags, key) {
    const settings = yield* load(flags)
    const value = isVariableName(key) ? settings.homeEnv[key] : valueAt(asWritten(settings), key)
    if (value === undefined) return yield* new Refused({ message: `${key} is not set.` })
    return yield* print(hide(value, key.split(".").at(-1) ?? key, settings), flags.json)
  }),
})

const set = defineTask({
  summary: "Set a dotted key, keeping the file's comments; a NAME_IN_CAPITALS goes to .env",
  flags: { profile },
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
  flags: { profile },
  args: Args.none,
  run: (flags) => Effect.flatMap(findHome(flags.profile), (home) => printLines([configPath(home)])),
})

export const config: Group = { show, get, set, path }
