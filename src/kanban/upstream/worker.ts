import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { Masker } from "../../config/mask.ts"
import { Settings } from "../../config/settings.ts"
import { parseJson } from "../../domain/json.ts"
import { services } from "../../domain/services.ts"
import { StoredSession } from "../../session/stored-session.ts"
import type { Extension } from "../../session/toolkit.ts"
import type { ToolMiddleware } from "../../tools/tool.ts"
import { ToolError } from "../../tools/tool.ts"
import type { Gate } from "../../turn/gates/gate.ts"
import { makeGatekeeper } from "../../turn/gates/gate.ts"
import { Workspace } from "../../workspace/workspace.ts"
import { findUpstreamCli } from "./cli.ts"
import { boardTools, type CardSession, reviewTools } from "./tools.ts"

const HEARTBEAT_MS = 60_000

const isShown = Schema.is(Schema.Struct({ task: Schema.Struct({ status: Schema.String }) }))

/** Makes a run a worker of upstream's dispatcher: it reads its card, keeps its claim alive, and must close the card. */
export const upstreamWorker: Extension = Effect.fnUntraced(function* (toolkit) {
  const [settings, { env }, { id: sessionId }, { text: mask }] = yield* services(
    Settings,
    Workspace,
    StoredSession,
    Masker,
  )
  const task = settings.host.env.HERMES_KANBAN_TASK ?? ""
  const cli = yield* findUpstreamCli(settings.env.HERMES_UPSTREAM_BIN, env, mask)
  let isClosed = false
  const markClosed = Effect.sync(() => {
    isClosed = true
  })

  // Heartbeats are fenced on the run's id, so a refusal means that the card is no longer ours.
  const beat = Effect.catchAll(cli("heartbeat", [task]), ({ message }) =>
    /cannot heartbeat/i.test(message) ? markClosed : Effect.void,
  )
  const [help] = yield* Effect.all([Effect.orElseSucceed(cli("--help", []), () => ""), beat], { concurrency: 2 })
  yield* Effect.forkScoped(
    Effect.forever(
      Effect.delay(
        Effect.unless(beat, () => isClosed),
        HEARTBEAT_MS,
      ),
    ),
  )

  // Completing the card is what makes the work count, so the gates on the work come before that.
  const isAboutAnswer = (gate: Gate): boolean => gate.reason === "schema"
  const workGates = toolkit.gates.filter((gate) => !isAboutAnswer(gate))
  const judgeWork = makeGatekeeper(workGates)
  const card: CardSession = {
    task,
    cli,
    sessionId,
    tenant: settings.host.env.HERMES_TENANT,
    checkWork: (text) =>
      Effect.flatMap(
        judgeWork({ text }),
        Either.match({ onLeft: (message) => new ToolError({ message }), onRight: () => Effect.void }),
      ),
    close: (command) => Effect.zipLeft(command, markClosed),
  }

  const closedElsewhere = Effect.map(
    Effect.orElseSucceed(cli("show", [task], { json: true }), () => ""),
    (text) => {
      const shown = parseJson(text)
      return isShown(shown) && /^(done|blocked|review|archived)$/.test(shown.task.status)
    },
  )
  const reported: Gate = {
    reason: "unreported",
    notice: [
      `You work on the Kanban card ${task}. Read it with kanban_show first, and end with kanban_complete or kanban_block.`,
      ...workGates.flatMap((gate) => gate.notice ?? []),
    ].join("\n"),
    check: (answer) =>
      Effect.map(isClosed ? Effect.succeed(true) : closedElsewhere, (isReported) =>
        isReported
          ? Either.right(answer)
          : Either.left({
              error: `The card ${task} was neither completed nor blocked.`,
              feedback: "Your card is still open. Call kanban_complete if the work is done, or else kanban_block.",
            }),
      ),
  }

  const whileOpen: ToolMiddleware = (_, next) =>
    isClosed ? new ToolError({ message: "Not run: the card is closed. Give your final answer now." }) : next
  const cardTools = [...boardTools(card), ...(help.includes("request-review") ? reviewTools(card) : [])]
  const tools = [
    ...toolkit.tools.filter(({ name }) => name !== "give_up"),
    ...cardTools.map((tool) => ({ ...tool, isParentOnly: true })),
  ]
  return {
    ...toolkit,
    tools,
    guards: [whileOpen, ...toolkit.guards],
    gates: [reported, ...toolkit.gates.filter(isAboutAnswer)],
  }
})
