import * as Effect from "effect/Effect"
import { childEnvironment } from "../../config/secrets.ts"
import { Settings } from "../../config/settings.ts"
import { warn } from "../../domain/events.ts"
import { badConfig } from "../../domain/failure.ts"
import { services } from "../../domain/services.ts"
import { oneLine, plural } from "../../domain/text.ts"
import { Host } from "../../host/host.ts"
import { makeProcesses, Processes } from "../../host/processes.ts"
import type { Severity } from "../../report/findings.ts"
import { underSettings, within } from "../../session/open.ts"
import type { SessionOptions } from "../../session/options.ts"
import type { Job } from "../../session/run.ts"
import { answerOnce } from "../../session/run.ts"
import { settingsLayer } from "../../session/services.ts"
import { gitIn, withoutGitLocation } from "../../workspace/git.ts"
import { findBase } from "./base.ts"
import { checkOutRules } from "./base-rules.ts"
import { readChange } from "./change.ts"
import { answerOf, reviewSchemaGate } from "./gates.ts"
import { asReviewer } from "./reviewer.ts"

export interface ReviewRequest {
  readonly base: string | undefined
  readonly failOn: Severity | undefined
}

/** An MCP server starts only if it is named: in a checkout under review, it might run the change's code. */
const toolsetsFor = (asked: ReadonlyArray<string> = []): ReadonlyArray<string> =>
  asked.every((name) => name.startsWith("+")) ? ["file", "skills", "terminal", ...asked] : asked

/** Reads git before a session opens: with no change there is none, and so no need of a model or a key. */
const survey = Effect.fnUntraced(
  function* (options: SessionOptions, asked: string | undefined) {
    const [settings, host] = yield* services(Settings, Host)
    const env = withoutGitLocation(childEnvironment(settings))
    const folder = options.folder ?? host.cwd
    const root = yield* Effect.mapError(gitIn(folder, env)(["rev-parse", "--show-toplevel"]), ({ message }) =>
      badConfig(`A review needs a git repository, and ${folder} is not usable as one: ${message}`),
    )
    const git = gitIn(root, env)
    const base = yield* findBase(git, asked, host.env)
    // A new worktree has only what is committed.
    const change = yield* readChange(git, root, settings.config.worktree ? [base.mergeBase, "HEAD"] : [base.mergeBase])
    if (change.binaries.length > 0)
      yield* warn(`Binary files are not reviewed: ${oneLine(change.binaries.join(", "), 1000)}`)
    const rulesRoot = change.files.length > 0 ? yield* checkOutRules(root, env, base.tip) : undefined
    return { root, base, change, rulesRoot }
  },
  Effect.provideServiceEffect(Processes, makeProcesses),
  Effect.catchTag("SystemError", ({ message }) => badConfig(`Can't read the change: ${message}`)),
)

/** `chat`'s job, with options that make it a review. */
export const reviewJob = ({ base: asked, failOn }: ReviewRequest): Job =>
  Effect.fnUntraced(function* (options, task) {
    const { root, base, change, rulesRoot } = yield* within(
      settingsLayer(options),
      underSettings(task, survey(options, asked)),
    )
    const since = `since ${base.name} (${base.mergeBase.slice(0, 10)})`
    if (change.files.length === 0) return answerOf({ summary: `Nothing has changed ${since}.`, findings: [] })
    return yield* answerOnce(
      {
        ...options,
        folder: root,
        rulesRoot,
        toolsets: toolsetsFor(options.toolsets),
        schemaGate: reviewSchemaGate(),
        extension: asReviewer(change, failOn),
      },
      {
        ...task,
        query: `Review the changes to ${plural(change.files.length, "file")} ${since}.\n${task.query}`.trim(),
      },
    )
  })
