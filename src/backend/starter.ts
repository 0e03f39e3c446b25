import * as fs from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { SystemError, systemError, trying } from "../domain/errors.ts"
import type { Env } from "../host/host.ts"
import type { Child, Launch, Running, Slot } from "../host/processes.ts"
import { Processes } from "../host/processes.ts"
import { type OutputPipe, openOutputPipe } from "./output-pipe.ts"

// Forking Node costs several times what a short command does. So commands are forked by a small shell that stays,
// which tells us each one's process id and then its status, a line each.

export interface Command extends Running {
  /** Hands over all the output so far. Call it once the command has exited or was ended. */
  readonly drain: () => void
}

/** Starts a program with no stdin, and with stdout and stderr both going to `onOutput`. */
export type StartCommand = (
  launch: Omit<Launch, "env">,
  onOutput: (chunk: Buffer) => void,
) => Effect.Effect<Command, SystemError>

/** Nothing may wait for a person. */
const UNATTENDED = { PAGER: "cat", GIT_PAGER: "cat", GIT_EDITOR: "true", GIT_TERMINAL_PROMPT: "0", TERM: "dumb" }

/** -p keeps BASH_ENV and the like out of the starter. */
const STARTER_ARGS = ["--norc", "-p", "-s"]
/** Job control gives each command a process group of its own. */
const STARTER_SETUP = "export -n SHELLOPTS BASHOPTS; set -m"
const ANSWER_MS = 10_000

const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`

class Starter {
  isAlive = true
  /** Gets the next line, or `undefined` if the starter dies. */
  private listener: ((line: string | undefined) => void) | undefined
  private unread = ""

  constructor(readonly child: Child) {
    child.process.stdout?.setEncoding("latin1").on("data", (text: string) => {
      const lines = (this.unread + text).split("\n")
      this.unread = lines.pop() ?? ""
      for (const line of lines) this.answer(line)
    })
    child.process.once("close", () => {
      this.isAlive = false
      this.answer(undefined)
    })
    this.send(STARTER_SETUP)
  }

  send(script: string): void {
    this.child.process.stdin?.write(`${script}\n`)
  }

  onNextLine(listener: (line: string | undefined) => void): void {
    this.listener = listener
  }

  private answer(line: string | undefined): void {
    const { listener } = this
    this.listener = undefined
    listener?.(line)
  }
}

const scriptFor = ({ command, args, cwd }: Omit<Launch, "env">, { marker }: Slot, pipe: string): string =>
  `(cd -- ${quoted(cwd)} && ${marker.name}=${marker.value} exec -- ${[command, ...args].map(quoted).join(" ")}) >${quoted(pipe)} 2>&1 </dev/null &
echo $!; wait $!; echo $?`

export const makeStarter = Effect.fnUntraced(function* (
  env: Env,
): Effect.fn.Return<StartCommand, never, Processes | Scope.Scope> {
  const processes = yield* Processes
  const idleStarters: Array<Starter> = []
  const idlePipes: Array<string> = []
  const openPipes = new Set<OutputPipe>()
  let pipesMade = 0
  yield* Effect.addFinalizer(() =>
    Effect.sync(() => {
      for (const starter of idleStarters) starter.child.process.kill("SIGKILL")
      for (const pipe of openPipes) pipe.close()
    }),
  )

  const takeStarter = Effect.suspend(() => {
    const idle = idleStarters.pop()
    if (idle?.isAlive) return Effect.succeed(idle)
    const launch = { command: "bash", args: STARTER_ARGS, cwd: "/", env: { ...env, ...UNATTENDED } }
    return Effect.map(processes.spawn(launch, ["pipe", "pipe", "ignore"]), (child) => new Starter(child))
  })

  /** Sends a script, and gives what `read` makes of the first line that comes back. */
  const ask = <A>(starter: Starter, script: string, read: (line: string) => A): Effect.Effect<A, SystemError> =>
    Effect.async((resume) => {
      // A starter that was stopped would hold the run for ever, signals included.
      const timer = setTimeout(() => starter.child.process.kill("SIGKILL"), ANSWER_MS)
      starter.onNextLine((line) => {
        clearTimeout(timer)
        resume(
          line === undefined
            ? new SystemError({ message: "The shell ended before the command began." })
            : Effect.succeed(read(line)),
        )
      })
      starter.send(script)
    })

  const takePipe = Effect.fnUntraced(function* (starter: Starter) {
    const idle = idlePipes.pop()
    if (idle && fs.existsSync(idle)) return idle
    const path = join(yield* trying(systemError, processes.tempFolder), `pipe-${pipesMade++}`)
    const problem = yield* ask(
      starter,
      `problem=$(command -p mkfifo ${quoted(path)} 2>&1); echo \${problem//$'\\n'/ }`,
      String,
    )
    return problem === "" ? path : yield* new SystemError({ message: problem })
  })

  return Effect.fnUntraced(function* (launch, onOutput) {
    if ([launch.cwd, ...launch.args].some((word) => word.includes("\0")))
      return yield* new SystemError({ message: "A command can't hold a NUL character." })
    const starter = yield* takeStarter
    const path = yield* takePipe(starter)
    const pipe = yield* trying(systemError, () => openOutputPipe(path, onOutput))
    openPipes.add(pipe)
    const slot = processes.reserve()
    const running = yield* ask(starter, scriptFor(launch, slot, path), (pid) => {
      starter.onNextLine((status) => {
        idleStarters.push(starter)
        slot.exited({ code: status === undefined ? null : Number(status), signal: null })
      })
      return slot.started(Number(pid))
    })
    return { ...running, drain: () => void (pipe.drain() && openPipes.delete(pipe) && idlePipes.push(path)) }
  }, Effect.uninterruptible)
})
