import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { SystemError } from "../../domain/errors.ts"
import type { Failure } from "../../domain/failure.ts"
import type { TurnServices } from "../../tools/tool.ts"
import { defineTool, described, type Tool, type ToolEffect, ToolError } from "../../tools/tool.ts"
import type { UpstreamCli } from "./cli.ts"

export interface CardSession {
  readonly task: string
  readonly cli: UpstreamCli
  /** Passes if the work may be handed in. */
  readonly checkWork: (summary: string) => Effect.Effect<void, ToolError | Failure, TurnServices>
  /** Runs a command that ends this attempt. */
  readonly close: (command: Effect.Effect<string, SystemError>) => Effect.Effect<string, SystemError>
  readonly sessionId: string
  readonly tenant: string | undefined
}

const Text = Schema.String
const OptionalText = Schema.optional(Schema.String)
const Texts = Schema.optional(Schema.Array(Schema.String))
const handOver = {
  task_id: OptionalText,
  metadata: Schema.optional(
    Schema.Record({ key: Schema.String, value: Schema.Unknown }).annotations({ jsonSchema: { type: "object" } }),
  ),
  artifacts: Schema.optional(described(Schema.Array(Schema.String), "Absolute paths of files to keep")),
}

const said = (command: Effect.Effect<string, ToolError | SystemError | Failure, TurnServices>): ToolEffect =>
  Effect.map(command, (text) => ({ text }))

const ownCard = ({ task }: CardSession, id: string | undefined): Effect.Effect<void, ToolError> =>
  id === undefined || id === task
    ? Effect.void
    : new ToolError({ message: `You can only do this to your own card, ${task}.` })

const handIn = (
  card: CardSession,
  verb: string,
  input: Schema.Struct.Type<typeof handOver>,
  flags: Record<string, string | undefined>,
): ToolEffect => {
  const metadata = JSON.stringify({
    ...input.metadata,
    ...(input.artifacts && { artifacts: input.artifacts }),
    worker_session_id: card.sessionId,
  })
  const command = card.close(card.cli(verb, [card.task], { ...flags, metadata }))
  return said(
    ownCard(card, input.task_id).pipe(
      Effect.zipRight(card.checkWork([flags.summary, flags.result].filter(Boolean).join("\n\n"))),
      Effect.zipRight(command),
    ),
  )
}

export const boardTools = (card: CardSession): Array<Tool> => {
  const { task, cli, close } = card
  return [
    defineTool({
      name: "kanban_show",
      description: "Read a card (yours by default), with its comments, earlier attempts and parents' results.",
      isReadOnly: true,
      input: Schema.Struct({ task_id: OptionalText }),
      run: ({ task_id = task }) => said(cli("context", [task_id])),
    }),
    defineTool({
      name: "kanban_complete",
      description:
        "Mark your card done. No tool runs after this, and a scratch workspace is deleted but for the artifacts.",
      input: Schema.Struct({ summary: OptionalText, result: OptionalText, ...handOver }),
      run: ({ summary, result, ...input }) =>
        summary || result
          ? handIn(card, "complete", input, { summary, result })
          : new ToolError({ message: "Give a summary of what you did." }),
    }),
    defineTool({
      name: "kanban_block",
      description: "Stop, because your card can't be done without something that you lack. No tool runs after this.",
      input: Schema.Struct({
        reason: Text,
        kind: Schema.optional(Schema.Literal("dependency", "needs_input", "capability", "transient")),
        task_id: OptionalText,
      }),
      run: ({ reason, kind, task_id }) =>
        said(Effect.zipRight(ownCard(card, task_id), close(cli("block", [task, reason], { kind })))),
    }),
    defineTool({
      name: "kanban_comment",
      description: "Comment on a card (yours by default).",
      input: Schema.Struct({ body: Text, task_id: OptionalText }),
      run: ({ body, task_id = task }) => said(cli("comment", [task_id, body])),
    }),
    defineTool({
      name: "kanban_heartbeat",
      description: "Note your progress. Plain heartbeats are sent for you.",
      input: Schema.Struct({ note: OptionalText }),
      run: ({ note }) => said(cli("heartbeat", [task], { note })),
    }),
    defineTool({
      name: "kanban_create",
      description: "Create a card for a profile. It waits until its parents are done.",
      input: Schema.Struct({
        title: Text,
        assignee: Text,
        body: OptionalText,
        parents: Texts,
        skills: Texts,
        priority: Schema.optional(Schema.Number),
        workspace_kind: Schema.optional(Schema.Literal("scratch", "dir", "worktree")),
        workspace_path: OptionalText,
        idempotency_key: OptionalText,
        max_runtime_seconds: Schema.optional(Schema.Number),
      }),
      run: ({ title, workspace_kind: kind, workspace_path: path, ...input }) =>
        said(
          cli("create", [title], {
            assignee: input.assignee,
            body: input.body,
            parent: input.parents,
            skill: input.skills,
            priority: input.priority,
            workspace: path ? `${kind ?? "dir"}:${path}` : kind,
            tenant: card.tenant,
            json: true,
            "idempotency-key": input.idempotency_key,
            "max-runtime": input.max_runtime_seconds,
          }),
        ),
    }),
    defineTool({
      name: "kanban_link",
      description: "Make one card wait for another.",
      input: Schema.Struct({ parent_id: Text, child_id: Text }),
      run: ({ parent_id, child_id }) => said(cli("link", [parent_id, child_id])),
    }),
  ]
}

/** Only newer versions of upstream have these. */
export const reviewTools = (card: CardSession): Array<Tool> => [
  defineTool({
    name: "kanban_request_review",
    description: "Hand your card to a reviewer. No tool runs after this.",
    input: Schema.Struct({ summary: Text, reviewer: OptionalText, ...handOver }),
    run: ({ summary, reviewer, ...input }) => handIn(card, "request-review", input, { summary, reviewer }),
  }),
  defineTool({
    name: "kanban_request_changes",
    description: "As a reviewer, send the card back to its author. No tool runs after this.",
    input: Schema.Struct({ reason: Text }),
    run: ({ reason }) => said(card.close(card.cli("request-changes", [card.task, reason]))),
  }),
]
