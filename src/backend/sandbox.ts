import * as fs from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type * as Scope from "effect/Scope"
import { Cancellation, withGrace } from "../domain/cancellation.ts"
import type { SystemError } from "../domain/errors.ts"
import { systemError, trying } from "../domain/errors.ts"
import type { Events } from "../domain/events.ts"
import { warn } from "../domain/events.ts"
import { InitFailed } from "../domain/failure.ts"
import { realPath } from "../host/files.ts"
import { Processes } from "../host/processes.ts"
import type { Backend } from "./backend.ts"
import { openBubblewrap } from "./sandbox/bubblewrap.ts"
import { removeUnusedCaches } from "./sandbox/caches.ts"
import { execWith } from "./sandbox/exec.ts"
import type { MountPlan, SandboxRequest } from "./sandbox/layout.ts"
import { layOut } from "./sandbox/layout.ts"
import { openPrivateRefs } from "./sandbox/private-refs.ts"
import type { StartJob } from "./starter.ts"
import { makeStarter } from "./starter.ts"

export type Sandbox = Pick<Backend, "startCommand" | "exec" | "remark">

const REMEDY =
  "Install bubblewrap (Linux only) and allow unprivileged user namespaces. Docker also needs --security-opt " +
  "seccomp=unconfined and, since it masks parts of /proc, --security-opt systempaths=unconfined. " +
  "Ubuntu 24.04 needs an AppArmor profile for bwrap."

const cannotSetUp = (problem: string): InitFailed =>
  new InitFailed({ reason: "sandbox", message: `The sandbox can't be set up: ${problem}.` })

const cannotRun = ({ message }: SystemError): InitFailed =>
  new InitFailed({ reason: "sandbox", message: `The sandbox can't run here (${message}). ${REMEDY}` })

const describe = ({ mode, network }: SandboxRequest, { added, git }: MountPlan): string => {
  const open = [...(mode === "workspace-write" ? ["the working folder"] : []), ...added, "/tmp"].join(", ")
  const limits =
    git?.own === git?.common
      ? "its config or hooks"
      : "its hooks, or branches from before this run but its own. Changes to its config end with the session"
  return [
    `Tools run in a ${mode} sandbox: only ${open} and build caches can be written.`,
    network ? "It has network access." : "It has no network, but its own loopback; downloaded dependencies work.",
    ...(git ? [`Git can commit, but not change ${limits}.`] : []),
  ].join(" ")
}

/** Holds each job back until the caches are filled. A session that runs none never fills them. */
const afterFilling = Effect.fnUntraced(function* (
  fill: Effect.Effect<void>,
  start: StartJob,
): Effect.fn.Return<StartJob, never, Cancellation | Scope.Scope> {
  const [scope, cancellation] = yield* Effect.all([Effect.scope, Cancellation])
  const filling = yield* Effect.cached(Effect.uninterruptible(Effect.forkIn(Effect.interruptible(fill), scope)))
  const filled = Effect.flatMap(filling, (fiber) =>
    fiber.unsafePoll() ? Effect.void : Effect.asVoid(withGrace(Fiber.await(fiber), 0)),
  )
  return (job) => Effect.zipRight(Effect.provideService(filled, Cancellation, cancellation), start(job))
})

/** One sandbox for the scope, whose commands share its loopback, its process ids and its /tmp. */
export const openSandbox = Effect.fnUntraced(function* (
  request: SandboxRequest,
): Effect.fn.Return<Sandbox, InitFailed, Processes | Events | Cancellation | Scope.Scope> {
  const processes = yield* Processes
  const layout = yield* trying(cannotSetUp, () =>
    layOut(request, realPath(fs.mkdtempSync(join(processes.tempFolder(), "sandbox-")))),
  )
  const { git } = layout
  const undoPlanting = trying(systemError, () => git?.undoPlanting())
  const tidy = trying(systemError, () => git?.tidy())
  yield* Effect.addFinalizer(() => Effect.ignore(Effect.all([processes.terminateAll, undoPlanting, tidy])))
  const startAtOnce = yield* makeStarter(yield* Effect.mapError(openBubblewrap(layout), cannotRun), layout.env)
  const start = yield* afterFilling(Effect.zipRight(layout.fillCaches, removeUnusedCaches(request.home)), startAtOnce)

  const refs =
    git && git.own !== git.common
      ? yield* Effect.mapError(openPrivateRefs(git, execWith(startAtOnce), request.env), ({ message }) =>
          cannotSetUp(message),
        )
      : undefined
  /** Gives what went wrong, or what the model should know. */
  const settle = Effect.zipRight(undoPlanting, refs?.carryOut ?? Effect.succeed([])).pipe(
    Effect.catchAll(({ message }) => Effect.succeed([`The sandbox could not save git's state: ${message}`])),
  )
  if (refs)
    yield* Effect.addFinalizer(() =>
      Effect.zipRight(Effect.flatMap(settle, Effect.forEach(warn)), refs.keepStashes).pipe(
        Effect.catchAll(({ message }) => warn(`A stash made in the sandbox could not be kept: ${message}`)),
      ),
    )

  const exec = execWith(start)
  return {
    remark: describe(request, layout),
    exec: (launch, options) => Effect.tap(exec(launch, options), undoPlanting),
    startCommand: Effect.fnUntraced(function* (launch, onOutput) {
      // If both sides have moved a branch, `settle` says so.
      if (refs) yield* Effect.ignore(refs.carryIn)
      const command = yield* start({ ...launch, role: "command", onOutput })
      const tell = Effect.map(settle, (notes) => {
        if (notes.length > 0) onOutput(Buffer.from(`\n[${notes.join("\n")}]\n`))
      })
      return {
        ...command,
        // With no status, the sandbox has most likely gone, and is not worth starting again for this.
        exited: Effect.tap(command.exited, ({ code }) => (code === null ? Effect.ignore(undoPlanting) : tell)),
        terminate: (graceMs) => Effect.zipRight(command.terminate(graceMs), tell),
      }
    }),
  }
})
