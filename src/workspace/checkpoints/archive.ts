import * as fs from "node:fs"
import { join } from "node:path"
import { chunksOf } from "effect/Array"
import * as Effect from "effect/Effect"
import { childEnvironment } from "../../config/secrets.ts"
import type { Settings } from "../../config/settings.ts"
import { systemError, trying } from "../../domain/errors.ts"
import { MIB } from "../../domain/limits.ts"
import { execOk } from "../../host/exec.ts"
import { makePrivateFolder, realPath } from "../../host/files.ts"
import type { Env } from "../../host/host.ts"
import type { Git, GitEffect } from "../git.ts"
import { withoutGitLocation } from "../git.ts"
import { fromBytes, toBytes } from "../names.ts"
import { hasContent, saveContent } from "./store.ts"

export interface CaptureRules {
  readonly root: string
  /** The Hermes home, which may lie inside the root. */
  readonly home: string
  readonly maxFileBytes: number
  readonly maxTotalBytes: number
  /** For asking the user's own git about the root. */
  readonly env: Env
}

export const captureRules = (settings: Settings, root: string): CaptureRules => ({
  root,
  home: realPath(settings.home.root),
  maxFileBytes: (settings.config.checkpoints?.max_file_size_mb ?? 10) * MIB || Infinity,
  maxTotalBytes: (settings.config.checkpoints?.max_total_size_mb ?? 500) * MIB || Infinity,
  env: withoutGitLocation(childEnvironment(settings)),
})

/** A git repository of our own for the root: objects and an index, with no commits and none of the user's config. */
export interface Archive {
  readonly folder: string
  readonly rules: CaptureRules
  readonly gitBytes: (args: ReadonlyArray<string>, input?: string | Uint8Array, more?: Env) => GitEffect<Buffer>
  /** Names that are not UTF-8 come and go whole, and the output keeps its last newline. */
  readonly git: Git
}

const FILES = {
  HEAD: "ref: refs/heads/none\n",
  config: "[core]\nprotectNTFS = false\nprotectHFS = false\nuntrackedCache = false\n",
  // Files are stored byte for byte, whatever the project's .gitattributes say.
  "info/attributes": "* -text -filter -ident -working-tree-encoding\n",
}

/** Makes one in `folder`, or takes over the one that is there. It can read the objects of `others` too. */
export const openArchive = (folder: string, rules: CaptureRules, others: ReadonlyArray<string> = []): Archive => {
  for (const name of ["refs", "info", "objects/info"]) makePrivateFolder(join(folder, name))
  const alternates = others.filter((path) => fs.existsSync(path)).join("\n")
  for (const [name, text] of Object.entries({ ...FILES, "objects/info/alternates": alternates }))
    fs.writeFileSync(join(folder, name), text)
  const env = {
    PATH: rules.env.PATH,
    GIT_CONFIG_GLOBAL: "/dev/null",
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_DIR: folder,
    GIT_WORK_TREE: rules.root,
  }
  const gitBytes: Archive["gitBytes"] = (args, input, more) =>
    execOk(
      { command: "git", args, cwd: rules.root, env: { ...env, ...more } },
      { input: typeof input === "string" ? toBytes(input) : input },
    )
  return { folder, rules, gitBytes, git: (args, input) => Effect.map(gitBytes(args, input), fromBytes) }
}

export interface IndexEntry {
  readonly mode: string
  readonly hash: string
  readonly name: string
  /** Its lower 32 bits. */
  readonly inode: number
  readonly size: number
  readonly flags: number
}

const ENTRY = /(\d+) (\w+) \d\t([^\0]*)\0[^\0]*?ino: (\d+)[^\0]*?size: (\d+)\tflags: (\w+)\n/gy

export const readIndex = ({ git }: Archive): GitEffect<Array<IndexEntry>> =>
  Effect.flatMap(git(["ls-files", "--stage", "--debug", "-z"]), (listing) => {
    const entries = Array.from(listing.matchAll(ENTRY), ([, mode = "", hash = "", name = "", inode, size, flags]) => ({
      mode,
      hash,
      name,
      inode: Number(inode),
      size: Number(size),
      flags: Number(`0x${flags}`),
    }))
    return listing && entries.length === 0
      ? systemError("git lists its index in an unknown form")
      : Effect.succeed(entries)
  })

const BATCH = 1000

/** Copies contents from the archive to the journal `id`, which then no longer depends on it. */
export const keepContents = (
  archive: Archive,
  store: string,
  id: string,
  hashes: ReadonlyArray<string>,
): GitEffect<void> => {
  const wanted = [...new Set(hashes)].filter((hash) => !hasContent(store, id, hash))
  const keep = (output: Buffer): void => {
    for (let at = 0; at < output.length; ) {
      const start = output.indexOf("\n", at) + 1
      const [hash, , size] = output.toString("latin1", at, start).split(" ")
      if (size === undefined) throw new Error(`the snapshot has lost the object ${hash}`)
      saveContent(store, id, output.subarray(start, start + Number(size)))
      at = start + Number(size) + 1
    }
  }
  return Effect.forEach(
    chunksOf(wanted, BATCH),
    (batch) =>
      Effect.flatMap(archive.gitBytes(["cat-file", "--batch"], `${batch.join("\n")}\n`), (output) =>
        trying(systemError, () => keep(output)),
      ),
    { discard: true },
  )
}
