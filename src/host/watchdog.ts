import { spawn } from "node:child_process"
import type { Env } from "./host.ts"

// Reads "+GROUP", "-GROUP" and "=FOLDER" lines. Its input ends when we die, however we die.
const SCRIPT = `
trap '' INT TERM HUP
groups=' '
while IFS= read -r line; do
  case $line in
    +*) groups="$groups\${line#?} " ;;
    -*) groups="\${groups%% \${line#?} *} \${groups#* \${line#?} }" ;;
    =*) folder=\${line#?} ;;
  esac
done
for group in $groups; do kill -s KILL -- "-$group"; done
for pass in 1 2 3; do
  for file in $(grep -ls -e "$1" /proc/[0-9]*/environ); do file=\${file#/proc/}; kill -s KILL "\${file%/environ}"; done
done
[ -z "$folder" ] || { chmod -R u+rwX "$folder"; rm -rf "$folder"; }
`

export interface Watchdog {
  readonly watch: (group: number) => void
  readonly forget: (group: number) => void
  readonly removeOnDeath: (folder: string) => void
  readonly dismiss: () => void
}

/** A shell that kills what we started if we are killed ourselves. */
export const startWatchdog = (marker: string, env: Env): Watchdog => {
  // Without our environment it has no marker of an outer run, whose own sweep would kill it before it acts.
  const shell = spawn("/bin/sh", ["-c", SCRIPT, "hermes-watchdog", marker], {
    cwd: "/",
    env: { PATH: `/usr/bin:/bin:${env.PATH}` },
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  })
  shell.on("error", () => {})
  shell.stdin?.on("error", () => {})
  const tell = (line: string): void => void shell.stdin?.write(`${line}\n`)
  return {
    watch: (group) => tell(`+${group}`),
    forget: (group) => tell(`-${group}`),
    removeOnDeath: (folder) => tell(`=${folder}`),
    dismiss: () => void shell.kill("SIGKILL"),
  }
}
