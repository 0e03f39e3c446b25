import * as fs from "node:fs"
import { createRequire } from "node:module"
import { homedir } from "node:os"
import { dirname, join } from "node:path"
import { Script } from "node:vm"
import { crc32 } from "node:zlib"

// The `hermes` executable. It runs the bundle of `main.ts` with V8's code cache, which saves a third of a short run.
// The cache is an optimisation only: whatever is wrong with it, the run goes on without.

/** A digest of the bundle, set by the build. */
declare const BUILD_ID: string

// A signal that comes while the bundle loads waits for the handlers in it.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => {})

const CHECKSUM_BYTES = 4
const STALE_MS = 7 * 24 * 3600 * 1000

const bundle = join(__dirname, "main.cjs")
const home = process.env.HERMES_HOME?.replace(/^~(?=\/|$)/, homedir) || join(homedir(), ".hermes")
// A cache holds the functions that its run used, so runs of the agent have one of their own.
const use = process.argv.some((arg) => arg === "chat" || arg === "-z") ? "chat" : "other"
const cache = join(home, "headless", "cache", `${BUILD_ID}-${process.version}-${process.arch}-${use}.v8`)

/** V8 checks neither who wrote its cache nor whether it is whole. */
const readCache = (): Buffer | undefined => {
  try {
    const { uid, mode } = fs.statSync(cache)
    if (uid !== process.getuid?.() || mode & 0o022) return undefined
    const stored = fs.readFileSync(cache)
    const data = stored.subarray(0, -CHECKSUM_BYTES)
    return crc32(data) === stored.readUInt32LE(data.length) ? data : undefined
  } catch {
    return undefined
  }
}

const writeCache = (data: Buffer): void => {
  const [folder, draft] = [dirname(cache), `${cache}.${process.pid}`]
  const checksum = Buffer.alloc(CHECKSUM_BYTES)
  checksum.writeUInt32LE(crc32(data))
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 })
  for (const name of fs.readdirSync(folder))
    if (Date.now() - fs.statSync(join(folder, name)).mtimeMs > STALE_MS) fs.rmSync(join(folder, name))
  fs.writeFileSync(draft, Buffer.concat([data, checksum]), { mode: 0o600 })
  fs.renameSync(draft, cache)
}

const cachedData = readCache()
// The build escapes all but ASCII, and Latin-1 is the quickest way to read that.
const source = `(function (require, __dirname) {${fs.readFileSync(bundle, "latin1")}\n})`
const script = new Script(source, { filename: bundle, cachedData })
if (!cachedData || script.cachedDataRejected)
  process.on("exit", (code) => {
    try {
      if (code === 0 && fs.existsSync(home)) writeCache(script.createCachedData())
    } catch {}
  })
script.runInThisContext()(createRequire(bundle), __dirname)
