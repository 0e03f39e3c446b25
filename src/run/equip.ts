import * as Effect from "effect/Effect"
import { identity } from "effect/Function"
import type * as Scope from "effect/Scope"
import { readTextFile, resolvePath } from "../config/files.ts"
import { tryConfig } from "../config/home.ts"
import type { Masker } from "../config/mask.ts"
import type { Env, Settings } from "../config/settings.ts"
import { Events } from "../domain/events.ts"
import { badConfig, type Failure, type InitFailed } from "../domain/failure.ts"
import type { Interrupts } from "../domain/interrupts.ts"
import { Capture } from "../process/capture.ts"
import type { Processes } from "../process/processes.ts"
import type { Sandbox } from "../process/sandbox.ts"
import { makeStarter } from "../process/starter.ts"
import type { SessionRecord } from "../sessions/record.ts"
import { confinedFiles, hostFiles } from "../tools/files.ts"
import { giveUp } from "../tools/give-up.ts"
import { patch } from "../tools/patch.ts"
import { makePolicy } from "../tools/policy/policy.ts"
import { readFile } from "../tools/read-file.ts"
import { ripgrepPath, searchFiles } from "../tools/search-files.ts"
import { skillView } from "../tools/skill-view.ts"
import { terminal } from "../tools/terminal.ts"
import type { Tool } from "../tools/tool.ts"
import { makePerform, makeToolbox, type ToolboxService } from "../tools/toolbox.ts"
import { chooseToolsets, type Toolsets } from "../tools/toolsets.ts"
import type { Workbench } from "../tools/workbench.ts"
import { writeFile } from "../tools/write-file.ts"
import { denialGate, type Gate } from "../turn/gates.ts"
import { verifyGate } from "../turn/verify-gate.ts"
import { isSafeMode, type SkillChoice } from "./context.ts"
import type { Workspace } from "./open-workspace.ts"
import type { RunOptions } from "./request.ts"
import type { Session } from "./session.ts"

type Needs = Processes | Events | Scope.Scope

/** The sandbox that the config asks for, if any. Isolation that we can't give is refused, never ignored. */
export const openConfinement = Effect.fnUntraced(function* (
  { config, home }: Settings,
  place: { readonly cwd: string; readonly env: Env; readonly readable: ReadonlyArray<string> },
): Effect.fn.Return<Sandbox | undefined, InitFailed, Needs> {
  const { backend = "local" } = config.terminal ?? {}
  if (backend !== "local")
    return yield* badConfig(
      `terminal.backend is "${backend}", but commands only run locally. Set it to local, and use --sandbox to confine them.`,
    )
  const { mode = "off", network = false } = config.sandbox ?? {}
  if (mode === "off") return undefined
  const { openSandbox } = yield* Effect.promise(() => import("../process/sandbox.ts"))
  const ripgrep = yield* Effect.match(ripgrepPath, { onSuccess: (path) => [path], onFailure: () => [] })
  return yield* openSandbox({ ...place, mode, network, home, readable: [...place.readable, ...ripgrep] })
})

export const startMcpServers = Effect.fnUntraced(function* (
  options: Pick<RunOptions, "safeMode">,
  settings: Settings,
  toolsets: Toolsets,
  cwd: string,
): Effect.fn.Return<Array<Tool>, InitFailed, Needs> {
  const wanted = Object.entries(settings.config.mcp_servers ?? {}).filter(
    ([name, { enabled = true }]) => enabled && toolsets.hasServer(name),
  )
  if (wanted.length === 0 || isSafeMode(options, settings)) return []
  const { emit } = yield* Events
  const { mcpTools } = yield* Effect.promise(() => import("../tools/mcp/tools.ts"))
  return yield* mcpTools(wanted, cwd, (message) => emit({ _tag: "Warned", message }))
})

/** The gate of `--output-schema`, or else of the config's `agent.output_schema`, whose path is from the home. */
export const loadSchemaGate = Effect.fnUntraced(function* (
  options: Pick<RunOptions, "schemaGate">,
  { config, home }: Settings,
): Effect.fn.Return<Gate | undefined, InitFailed> {
  if (options.schemaGate || config.agent?.output_schema === undefined) return options.schemaGate
  const path = resolvePath(home.path, config.agent.output_schema)
  const source = yield* tryConfig(() => readTextFile(path))
  if (source === undefined) return yield* badConfig(`agent.output_schema names ${path}, which is not a file.`)
  const { schemaGate } = yield* Effect.promise(() => import("../turn/schema-gate.ts"))
  return yield* tryConfig(() => schemaGate(source, path))
})

export interface Site {
  readonly settings: Settings
  readonly masker: Masker
  readonly session: Session
  readonly record: SessionRecord
  readonly workspace: Workspace
  readonly skills: SkillChoice
}

/** Gathers the tools and the gates. */
export const equip = Effect.fnUntraced(function* (
  options: RunOptions,
  { settings, masker, session, record, workspace, skills }: Site,
): Effect.fn.Return<{ toolbox: ToolboxService; gates: ReadonlyArray<Gate> }, Failure, Needs | Interrupts> {
  const { config } = settings
  const { cwd, env } = workspace
  const { emit, tally } = yield* Events
  const toolsets = chooseToolsets(options.toolsets, config)
  if (toolsets.unknown.length > 0)
    emit({ _tag: "Warned", message: `These toolsets don't exist here: ${toolsets.unknown.join(", ")}.` })

  const sandbox = yield* openConfinement(settings, { cwd, env, readable: [record.folder, ...skills.all.roots] })
  const bench: Workbench = {
    cwd,
    env: sandbox?.env ?? env,
    masker,
    confine: sandbox?.confine ?? identity,
    files: sandbox ? confinedFiles(sandbox, cwd) : hostFiles,
    startCommand: yield* makeStarter(sandbox?.env ?? env),
    newCapture: () => new Capture(masker, record.newOutputFile),
  }
  const policy = makePolicy({
    settings,
    cwd,
    env,
    worktree: workspace.worktree?.path,
    yolo: options.yolo,
    approve: options.approve,
  })
  const perform = yield* makePerform(bench.newCapture, workspace.checkpoints, masker)

  const schemaGate = yield* loadSchemaGate(options, settings)
  const gates = [
    ...(config.agent?.fail_on_denial
      ? [denialGate(() => [...session.earlierDenials, ...tally.denials.map(({ rule }) => rule)])]
      : []),
    ...(schemaGate ? [schemaGate] : []),
    ...(config.agent?.verify ?? []).map((command) => verifyGate(command, bench, perform)),
  ]
  const tools = [
    ...(toolsets.has("terminal") ? [terminal(bench, config.terminal?.timeout)] : []),
    ...(toolsets.has("file")
      ? [readFile(bench), writeFile(bench), patch(bench), searchFiles(bench, policy.isOffLimits)]
      : []),
    ...(toolsets.has("skills") && skills.listed.length + skills.loaded.length > 0 ? [skillView(skills.all)] : []),
    ...(toolsets.has("memory")
      ? [(yield* Effect.promise(() => import("../tools/memory.ts"))).memory(settings, masker)]
      : []),
    ...(options.approve ? [] : [giveUp()]),
    ...(yield* startMcpServers(options, settings, toolsets, cwd)),
  ]
  const outfit = options.extension
    ? yield* options.extension({ tools, gates }, { settings, env, sessionId: session.id, mask: masker.text })
    : { tools, gates }
  return { toolbox: makeToolbox(outfit.tools, policy, perform), gates: outfit.gates }
})
