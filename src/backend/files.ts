import * as fs from "node:fs"
import * as Effect from "effect/Effect"
import type { Sandbox } from "../backend/sandbox.ts"
import { SystemError, systemError, trying } from "../domain/errors.ts"
import { messageOf } from "../domain/failure.ts"
import { LIMITS, MIB } from "../domain/limits.ts"
import { randomHex } from "../domain/random.ts"
import type { ExecOptions, Finished } from "../host/exec.ts"
import { stdoutOf } from "../host/exec.ts"
import { errorCode, ifPresent, writeAtomically } from "../host/files.ts"
import type { Processes } from "../host/processes.ts"

type FileEffect<A> = Effect.Effect<A, SystemError, Processes>

export interface Files {
  /** Hands over a regular file's bytes for as long as `onChunk` returns true, and says what is at the path. */
  readonly scan: (path: string, onChunk: (chunk: Buffer) => boolean) => FileEffect<"file" | "folder" | "missing">
  /** A folder's names, in no order. Those of folders end in a slash. */
  readonly list: (path: string) => FileEffect<Array<string>>
  readonly write: (path: string, content: Uint8Array) => FileEffect<void>
}

const notRegular = (path: string): SystemError => systemError(`${path} is not a regular file.`)

export const noSuchFile = (path: string): SystemError =>
  systemError(`There is no file ${path}. Find it with search_files, target "files".`)

/** A file that is itself a mount point, or whose folder is read-only, can be written but not replaced. */
const IRREPLACEABLE = ["EBUSY", "EXDEV", "EROFS", "EACCES"]

const writeFile = (path: string, content: Uint8Array): void => {
  try {
    writeAtomically(path, content)
  } catch (error) {
    if (!IRREPLACEABLE.includes(errorCode(error) ?? "") || !fs.existsSync(path)) throw error
    fs.writeFileSync(path, content, { flag: "r+" })
    fs.truncateSync(path, content.length)
  }
}

export const hostFiles: Files = {
  scan: Effect.fnUntraced(function* (path, onChunk) {
    const stats = yield* trying(systemError, () => ifPresent(() => fs.statSync(path)))
    if (!stats) return "missing"
    if (stats.isDirectory()) return "folder"
    if (!stats.isFile()) return yield* notRegular(path)
    yield* Effect.tryPromise({
      try: async (signal) => {
        for await (const chunk of fs.createReadStream(path, { signal, highWaterMark: MIB / 4 }))
          if (!onChunk(chunk)) break
      },
      catch: (error) => systemError(messageOf(error)),
    })
    return "file"
  }),
  list: (path) =>
    trying(systemError, () =>
      fs.readdirSync(path, { withFileTypes: true }).map((entry) => entry.name + (entry.isDirectory() ? "/" : "")),
    ),
  write: (path, content) => trying(systemError, () => writeFile(path, content)),
}

const MISSING = 44
const IRREGULAR = 45
const FOLDER = 46

const READ = `[ -e "$1" ] || exit ${MISSING}; [ ! -d "$1" ] || exit ${FOLDER}; [ -f "$1" ] || exit ${IRREGULAR}; exec cat -- "$1"`
const LIST = `exec ls -Ap -- "$1/"`
const WRITE = `set -e
mkdir -p -- "$(dirname -- "$1")"
target=$(readlink -f -- "$1")
if [ -e "$target" ] && ! { [ -f "$target" ] && [ -w "$target" ]; }; then echo "$1 is not a writable file" >&2; exit 1; fi
draft="\${target%/*}/.hermes-$2"
if [ -e "$target" ] && [ ! -w "\${target%/*}/" ]; then exec cat > "$target"; fi
trap 'rm -f -- "$draft"' EXIT
cat > "$draft"
[ ! -e "$target" ] || chmod "$(stat -c %a -- "$target")" "$draft"
mv -f -- "$draft" "$target" 2>/dev/null || cat -- "$draft" > "$target"`

/** The work is done inside the sandbox, so that the kernel decides what a path leads to, and no check of ours can be raced. */
export const confinedFiles = ({ exec }: Pick<Sandbox, "exec">, cwd: string): Files => {
  const run = (script: string, path: string, options?: ExecOptions): FileEffect<Finished> =>
    exec({ command: "sh", args: ["-c", script, "sandbox", path, randomHex(8)], cwd }, options)
  const output = (script: string, path: string, options?: ExecOptions): FileEffect<Buffer> =>
    Effect.flatMap(run(script, path, options), (finished) => stdoutOf("sh", finished))
  return {
    scan: Effect.fnUntraced(function* (path, onOutput) {
      const { code, stderr } = yield* run(READ, path, { onOutput })
      if (code === IRREGULAR) return yield* notRegular(path)
      if (code === MISSING) return "missing"
      if (code === FOLDER) return "folder"
      return code ? yield* systemError(stderr.trim()) : "file"
    }),
    list: (path) => Effect.map(output(LIST, path), (names) => names.toString().split("\n").slice(0, -1)),
    write: (path, input) => Effect.asVoid(output(WRITE, path, { input })),
  }
}

/** A whole file, or `undefined` if there is none. */
export const readWhole = Effect.fnUntraced(function* (
  files: Files,
  path: string,
): Effect.fn.Return<Buffer | undefined, SystemError, Processes> {
  const chunks: Array<Buffer> = []
  let size = 0
  const found = yield* files.scan(path, (chunk) => {
    chunks.push(chunk)
    size += chunk.length
    return size <= LIMITS.fileBytes
  })
  if (size > LIMITS.fileBytes)
    return yield* new SystemError({
      message: `${path} is over the limit of ${LIMITS.fileBytes / MIB} MiB. Change it with the terminal.`,
    })
  if (found === "folder") return yield* notRegular(path)
  return found === "file" ? Buffer.concat(chunks) : undefined
})
