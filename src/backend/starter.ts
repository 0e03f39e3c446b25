import * as fs from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { SystemError, systemError, trying } from "../domain/errors.ts"
import { randomHex } from "../domain/random.ts"
import type { Env } from "../host/host.ts"
import type { Launch, Role, Running, Slot } from "../host/processes.ts"
import { Processes } from "../host/processes.ts"
import { type OutputPipe, openOutputPipe } from "./output-pipe.ts"
import type { Shell, Shells } from "./shell.ts"
import { quoted } from "./shell.ts"

export interface StartedCommand extends Running {
  /** Hands over all the output so far. Call it once the command has exited or was ended. */
  readonly drain: () => void
}

/** Must not keep the buffer that it is given. */
type OnOutput = (chunk: Buffer) => void

/** Starts a program with no stdin, and with stdout and stderr both going to `onOutput`. */
export type StartCommand = (
  launch: Omit<Launch, "env">,
  onOutput: OnOutput,
) => Effect.Effect<StartedCommand, SystemError>

export interface ShellJob extends Omit<Launch, "env"> {
  readonly role: Role
  readonly input?: string | Uint8Array | undefined
  readonly onOutput: OnOutput
  /** Without it, stderr goes with stdout. */
  readonly onError?: OnOutput
}

export type StartJob = (job: ShellJob) => Effect.Effect<StartedCommand, SystemError>

/** Linux refuses an argument of 128 KiB. */
const MAX_SCRIPT_BYTES = 100_000

const isLongScript = ({ command, args }: ShellJob, index: number): boolean =>
  command === "bash" && args[index - 1] === "-c" && Buffer.byteLength(args[index] ?? "") > MAX_SCRIPT_BYTES

/** Answers with the process id, and later with the status. */
const waitingScript = (start: string, say: string): string => `${start} &\n${say} $!; wait $!; ${say} $?`

/**
 * The same from a subshell, which leaves the shell free for other commands. The status is followed by "alone" if the
 * command's group is empty. Another answer comes last, in case the command kills the subshell.
 */
const sharingScript = (start: string, say: string): string =>
  `{ (set -m; ${waitingScript(start, say)} $(kill -0 -- -$! || echo alone)); ${say} lost; } & disown`

export const makeStarter = Effect.fnUntraced(function* (
  shells: Shells,
  env: Env,
): Effect.fn.Return<StartJob, never, Processes | Scope.Scope> {
  const processes = yield* Processes
  const idlePipes: Array<string> = []
  const openPipes = new Set<OutputPipe>()
  yield* Effect.addFinalizer(() =>
    Effect.sync(() => {
      for (const pipe of openPipes) pipe.close()
    }),
  )

  // Bash won't let these be set, so they are handed on by `env`.
  const options = ["SHELLOPTS", "BASHOPTS"].flatMap((name) => (env[name] ? `${name}=${env[name]}` : []))

  const makePipe = Effect.fnUntraced(function* (shell: Shell, folder: string) {
    const name = `pipe-${randomHex(12)}`
    const make = `command -p mkfifo ${quoted(join(folder, name))}`
    const problem = yield* shell.ask((say) => `problem=$(${make} 2>&1); ${say} "\${problem//$'\\n'/ }"`, String)
    return problem === "" ? name : yield* new SystemError({ message: problem })
  })

  /** Opens what a job reads and writes, and gives the script that starts it. `opened` learns how to close each. */
  const prepare = Effect.fnUntraced(function* (
    shell: Shell,
    job: ShellJob,
    { marker }: Slot,
    opened: Array<() => void>,
  ) {
    const { ours, theirs } = yield* trying(systemError, shells.exchange)
    const pipeTo = Effect.fnUntraced(function* (onOutput: OnOutput) {
      const idle = idlePipes.pop()
      const name = idle && fs.existsSync(join(ours, idle)) ? idle : yield* makePipe(shell, theirs)
      const pipe = yield* trying(systemError, () => openOutputPipe(join(ours, name), onOutput))
      openPipes.add(pipe)
      opened.push(() => void (pipe.drain() && openPipes.delete(pipe) && idlePipes.push(name)))
      return quoted(join(theirs, name))
    })
    const fileOf = (content: string | Uint8Array): string => {
      const name = `input-${randomHex(12)}`
      fs.writeFileSync(join(ours, name), content, { flag: "wx", mode: 0o600 })
      opened.push(() => fs.unlink(join(ours, name), () => {}))
      return quoted(join(theirs, name))
    }
    const [stdin, args] = yield* trying(systemError, (): [string, Array<string>] => [
      job.input === undefined ? "/dev/null" : fileOf(job.input),
      job.args.map((arg, index) => (isLongScript(job, index) ? `eval "$(<${fileOf(arg)})"` : arg)),
    ])
    const stdout = yield* pipeTo(job.onOutput)
    const stderr = job.onError ? yield* pipeTo(job.onError) : "&1"
    const through = job.role === "command" && options.length > 0 ? ["env", ...options] : []
    const words = [...through, job.command, ...args].map(quoted).join(" ")
    return `(cd -- ${quoted(job.cwd)} && ${marker.name}=${marker.value} exec -- ${words}) >${stdout} 2>${stderr} <${stdin}`
  })

  return Effect.fnUntraced(function* (job) {
    if ([job.cwd, ...job.args].some((word) => word.includes("\0")))
      return yield* new SystemError({ message: "A command can't hold a NUL character." })
    const shell = yield* shells.take
    const slot = processes.reserve(job.role)
    const opened: Array<() => void> = []
    const drain = (): void => {
      for (const close of opened) close()
    }
    const finish = (): void => {
      shells.giveBack(shell)
      drain()
    }
    const onStatus = (answer = "lost"): void => {
      const [status, company] = answer.split(" ")
      finish()
      slot.exited({ code: status === "lost" ? null : Number(status), signal: null }, company === "alone")
    }
    const script = shells.isConfined ? sharingScript : waitingScript
    const running = yield* prepare(shell, job, slot, opened).pipe(
      Effect.flatMap((start) =>
        shell.ask(
          (say) => script(start, say),
          (pid, onNext) => {
            if (!(Number(pid) > 1)) return undefined
            onNext(onStatus)
            return slot.started(Number(pid), shells.isConfined ? shell.child.pid : undefined)
          },
        ),
      ),
      Effect.flatMap((started) =>
        started ? Effect.succeed(started) : new SystemError({ message: "The shell could not start a process." }),
      ),
      Effect.tapError(() => Effect.sync(finish)),
    )
    return { ...running, drain }
  }, Effect.uninterruptible)
})
