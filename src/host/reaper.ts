import { spawn } from "node:child_process"
import { once } from "node:events"
import * as fs from "node:fs"
import { constants } from "node:os"
import { isatty } from "node:tty"
import * as Effect from "effect/Effect"
import { hasProperty, isFunction } from "effect/Predicate"
import type { Env } from "./host.ts"

// As PID 1 of a container we inherit every orphan, and Node can't reap a child that it didn't start. Each would stay a
// zombie, so a command that waits for a process to go would wait for ever. A shell reaps any child, so we run again
// under one: in our own place where Node can do that, and else as a subreaper, which only Perl lets us ask for.

const PERL = "/usr/bin/perl"
const PRCTL: Partial<Record<NodeJS.Architecture, number>> = { x64: 157, arm64: 167 }
const SET_CHILD_SUBREAPER = 36

const supervising = (signals: ReadonlyArray<string>): string => `
exec 9<&0
"$@" <&9 9<&- &
child=$!
trap 'again=1' INT
for name in ${signals.map((name) => name.slice("SIG".length)).join(" ")}; do trap "again=1; kill -s $name $child" $name; done
while again=; wait $child; status=$?; [ -n "$again" ]; do :; done
exit $status`

/** Runs this command line again under a reaper, and gives its exit status. `undefined` if there is no way to. */
export const runUnderReaper = (signals: ReadonlyArray<string>, env: Env): Effect.Effect<number | undefined> =>
  Effect.suspend(() => {
    // A terminal sends Ctrl-C to all of us, and a second one would mean "hurry".
    const forwarded = signals.filter((name) => name !== "SIGINT" || !isatty(0))
    const again = [process.execPath, ...process.execArgv, ...process.argv.slice(1)]
    const shell = ["/bin/sh", "-c", supervising(forwarded), "hermes", ...again]
    if (!fs.existsSync("/bin/sh")) return Effect.succeed(undefined)
    if (hasProperty(process, "execve") && isFunction(process.execve)) process.execve("/bin/sh", shell, env)
    const prctl = PRCTL[process.arch]
    if (!prctl || !fs.existsSync(PERL)) return Effect.succeed(undefined)
    const perl = `syscall(${prctl}, ${SET_CHILD_SUBREAPER}, 1, 0, 0, 0); delete $ENV{PERL_BADLANG}; exec @ARGV`
    const child = spawn(PERL, ["-e", perl, ...shell], { env: { ...env, PERL_BADLANG: "0" }, stdio: "inherit" })
    for (const name of forwarded) process.on(name, (signal: NodeJS.Signals) => child.kill(signal))
    return Effect.tryPromise(() => once(child, "exit")).pipe(
      Effect.map(() => child.exitCode ?? 128 + constants.signals[child.signalCode ?? "SIGKILL"]),
      Effect.orElseSucceed(() => undefined),
    )
  })
