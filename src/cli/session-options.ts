import * as fs from "node:fs"
import { dirname, resolve } from "node:path"
import * as Effect from "effect/Effect"
import { checkOverrides, parseAssignments } from "../config/assignments.ts"
import { splitNames } from "../config/lists.ts"
import type { NamedFile } from "../config/named-files.ts"
import type { Override } from "../config/tree.ts"
import { trying, UsageError, usageError } from "../domain/errors.ts"
import { LIMITS } from "../domain/limits.ts"
import type { SessionOptions } from "../session/options.ts"
import type { ChatFlags } from "./chat-flags.ts"
import { readText } from "./input.ts"

/** The flags that are short for a config key. */
const CONFIG_KEYS = [
  ["model", "--model", "model.default"],
  ["provider", "--provider", "model.provider"],
  ["baseUrl", "--base-url", "model.base_url"],
  ["reasoning", "--reasoning", "agent.reasoning_effort"],
  ["verify", "--verify", "agent.verify"],
  ["protect", "--protect", "agent.protect"],
  ["allowTestChanges", "--allow-test-changes", "agent.allow_test_changes"],
  ["requireChange", "--require-change", "agent.require_change"],
  ["judge", "--judge", "agent.judge"],
  ["acceptHooks", "--accept-hooks", "hooks_auto_accept"],
  ["addDir", "--add-dir", "sandbox.writable"],
  ["failOnDenial", "--fail-on-denial", "agent.fail_on_denial"],
  ["maxTurns", "--max-turns", "agent.max_turns"],
  ["runBudget", "--run-budget", "agent.run_budget_seconds"],
  ["tokenBudget", "--token-budget", "agent.token_budget"],
  ["costBudget", "--cost-budget", "agent.cost_budget"],
  ["tempfail", "--tempfail", "agent.tempfail"],
  ["worktree", "--worktree", "worktree"],
  ["checkpoints", "--checkpoints", "checkpoints.enabled"],
  ["sandbox", "--sandbox", "sandbox.mode"],
  ["sandboxNetwork", "--sandbox-network", "sandbox.network"],
] as const

const overridesOf = (flags: ChatFlags): Array<Override> => {
  const given = CONFIG_KEYS.filter(([name]) => [flags[name]].flat().some(Boolean))
  const values = { ...flags, addDir: flags.addDir.map((path) => (/^~(\/|$)/.test(path) ? path : resolve(path))) }
  const overrides = given.map(([name, , key]): Override => [key, values[name]])
  checkOverrides(overrides, (key) => given.find((entry) => entry[2] === key)?.[1] ?? key)
  if (flags.baseUrl && !/^https?:\/\//i.test(flags.baseUrl))
    throw new Error("--base-url must be an http:// or https:// address.")
  // As upstream, the variable beats config.yaml with `-z` and `--tui`, and nowhere else.
  const model = (flags.prompt !== undefined || flags.tui) && process.env.HERMES_INFERENCE_MODEL?.trim()
  return [...(model ? [["model.default", model] as const] : []), ...parseAssignments(flags.set), ...overrides]
}

const folderOf = (given: string | undefined): string => {
  const isFolder = fs.existsSync(given ?? ".") && fs.statSync(given ?? ".").isDirectory()
  if (!isFolder) throw new Error(`--in: there is no folder ${given}.`)
  return fs.realpathSync.native(given ?? ".")
}

const writablePath = (flag: string, given: string): string => {
  const path = resolve(given)
  let existing = path
  while (!fs.existsSync(existing)) existing = dirname(existing)
  if ((existing === path) === fs.statSync(existing).isDirectory()) throw new Error(`${flag}: ${given} can't be a file.`)
  fs.accessSync(existing, fs.constants.W_OK)
  return path
}

/** Reads a file that a flag names, and hands its text to the module that understands it. */
const loadFile = <A>(
  path: string | undefined,
  parser: () => Promise<(text: string, path: string) => A>,
): Effect.Effect<A | undefined, UsageError> =>
  path === undefined
    ? Effect.succeed(undefined)
    : Effect.flatMap(Effect.all([readText(path, LIMITS.fileBytes), Effect.promise(parser)]), ([text, parse]) =>
        trying(usageError, () => parse(text, path)),
      )

/** The files of `--config` and `--mcp-config`. One that can't be read is a usage error; what it holds is the run's. */
export const namedFilesOf = (
  flags: Pick<ChatFlags, "config" | "mcpConfig">,
): Effect.Effect<Array<NamedFile>, UsageError> => {
  const read = (kind: NamedFile["kind"]) => (path: string) =>
    Effect.map(readText(path, LIMITS.fileBytes), (text): NamedFile => ({ kind, path: resolve(path), text }))
  return Effect.all([...flags.config.map(read("config")), ...flags.mcpConfig.map(read("mcp"))])
}

export const sessionOptionsOf = Effect.fnUntraced(function* (
  flags: ChatFlags,
): Effect.fn.Return<SessionOptions, UsageError> {
  const { record, safeMode, usageFile } = flags
  const { HERMES_KANBAN_TASK: task, HERMES_KANBAN_DB: board = "", HERMES_SESSION_SOURCE: source } = process.env
  if (record && flags.replay) return yield* new UsageError({ message: "Give --record or --replay, not both." })
  if (flags.resume && flags.continue)
    return yield* new UsageError({ message: "Give --resume or --continue, not both." })
  if (usageFile) yield* trying(usageError, () => writablePath("--usage-file", usageFile))
  return {
    settings: {
      profile: flags.profile,
      ignoreUserConfig: flags.ignoreUserConfig || safeMode,
      overrides: yield* trying(usageError, () => overridesOf(flags)),
      files: yield* namedFilesOf(flags),
    },
    folder:
      flags.folder === undefined && !flags.noRestoreCwd
        ? undefined
        : yield* trying(usageError, () => folderOf(flags.folder)),
    resume: flags.continue ? "latest" : flags.resume,
    toolsets: flags.toolsets.length > 0 ? flags.toolsets.flatMap(splitNames) : undefined,
    skills: flags.skills.flatMap(splitNames),
    ignoreRules: flags.ignoreRules,
    safeMode,
    passSessionId: flags.passSessionId,
    yolo: flags.yolo,
    source: (flags.source ?? (source || "cli")).slice(0, 100),
    record: record === undefined ? undefined : yield* trying(usageError, () => writablePath("--record", record)),
    replay: yield* loadFile(flags.replay, async () => (await import("../model/tape.ts")).parseTape),
    schemaGate: yield* loadFile(flags.outputSchema, async () => (await import("../turn/gates/schema.ts")).schemaGate),
    card: task ? `${board}#${task}` : undefined,
    requeues: Boolean(task),
  }
})
