import * as Effect from "effect/Effect"
import type { SystemError } from "../domain/errors.ts"
import { systemError } from "../domain/errors.ts"
import type { Env } from "../host/host.ts"
import type { Child, ProcessScope } from "../host/processes.ts"

// Forking Node costs several times what a short command does. So commands are forked by a small shell that stays, and
// answers in lines that begin with the number of the question.

/** Nothing may wait for a person. */
export const UNATTENDED = { PAGER: "cat", GIT_PAGER: "cat", GIT_EDITOR: "true", GIT_TERMINAL_PROMPT: "0", TERM: "dumb" }

/** -p keeps BASH_ENV, SHELLOPTS and the like out of this shell. */
export const SHELL = { command: "bash", args: ["--norc", "-p", "-s"] }
/** Job control gives each command a process group of its own. */
const SETUP = "exec 2>/dev/null; export -n SHELLOPTS BASHOPTS; set -m"
const ANSWER_MS = 10_000

export const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`

/** Gets `undefined` if the shell dies first. */
type Listener = (answer: string | undefined) => void

export class Shell {
  isAlive = true
  private readonly listeners = new Map<string, Listener>()
  private questions = 0
  private unread = ""

  constructor(readonly child: Child) {
    child.process.stdout?.setEncoding("utf8").on("data", (text: string) => {
      const lines = (this.unread + text).split("\n")
      this.unread = lines.pop() ?? ""
      for (const [tag = "", ...words] of lines.map((line) => line.split(" "))) this.answer(tag, words.join(" "))
    })
    child.process.once("exit", () => {
      this.isAlive = false
      child.process.stdout?.destroy()
      for (const tag of [...this.listeners.keys()]) this.answer(tag, undefined)
    })
    child.process.stdin?.write(`${SETUP}\n`)
  }

  /**
   * Sends a script, which is given the command with which to answer. Gives what `read` makes of the first answer.
   * `read` may listen for one more.
   */
  ask<A>(
    script: (say: string) => string,
    read: (answer: string, onNext: (listener: Listener) => void) => A,
  ): Effect.Effect<A, SystemError> {
    return Effect.async((resume) => {
      const ended = (): SystemError => systemError("The shell ended before the command began.")
      if (!this.isAlive) return resume(ended())
      const tag = String(++this.questions)
      const listen = (listener: Listener): void => void this.listeners.set(tag, listener)
      // A shell that was stopped would hold the run for ever, signals included.
      let isAnswered = false
      const giveUp = (): void => void (isAnswered || this.child.process.kill("SIGKILL"))
      // If it was we who stalled, the answer is waiting, and is read before the next immediate.
      const timer = setTimeout(() => setImmediate(giveUp), ANSWER_MS)
      listen((answer) => {
        isAnswered = true
        clearTimeout(timer)
        resume(answer === undefined ? ended() : Effect.succeed(read(answer, listen)))
      })
      this.child.process.stdin?.write(`${script(`echo ${tag}`)}\n`)
    })
  }

  private answer(tag: string, text: string | undefined): void {
    const listener = this.listeners.get(tag)
    this.listeners.delete(tag)
    listener?.(text)
  }
}

/** Where commands are started: on this machine, or in the sandbox. */
export interface Shells {
  /** A shell that can start a command now. */
  readonly take: Effect.Effect<Shell, SystemError>
  readonly giveBack: (shell: Shell) => void
  /** A sandbox's one shell serves all commands at once, and has process ids of its own. */
  readonly isConfined: boolean
  /** A private folder for pipes and input, as we see it and as the shell does. */
  readonly exchange: () => { readonly ours: string; readonly theirs: string }
}

/** A shell for each command that runs at the same time. None is started until it is needed. */
export const localShells = (processes: ProcessScope, env: Env): Shells => {
  const idle: Array<Shell> = []
  const launch = { ...SHELL, cwd: "/", env: { ...env, ...UNATTENDED } }
  const take: Shells["take"] = Effect.suspend(() => {
    const shell = idle.pop()
    if (shell) return shell.isAlive ? Effect.succeed(shell) : take
    return Effect.map(processes.spawn(launch, ["pipe", "pipe", "ignore"]), (child) => new Shell(child))
  })
  return {
    take,
    giveBack: (shell) => void idle.push(shell),
    isConfined: false,
    exchange: () => {
      const folder = processes.tempFolder()
      return { ours: folder, theirs: folder }
    },
  }
}
