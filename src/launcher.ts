import * as fs from "node:fs"
import { homedir } from "node:os"
import { basename, join } from "node:path"
import { Script } from "node:vm"
import { crc32 } from "node:zlib"

// The `hermes` executable. It runs the chunks of `main.ts` with V8's code cache, which saves a third of a short run.
// The cache is an optimisation only: whatever is wrong with it, the run goes on without.

/** Set by the build. */
declare const MAIN_CHUNK: string

// A signal that comes while the code loads waits for the handlers in it.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => {})
// No stack is ever shown, and the first one to be read costs a pass over all the source.
Error.stackTraceLimit = 0

const CHECKSUM_BYTES = 4
const UNDER_WAY_MS = 250
const STALE_MS = 7 * 24 * 3600 * 1000

/** A user with neither HOME nor an entry in /etc/passwd has none. */
const userHome = (): string => {
  try {
    return homedir()
  } catch {
    return "/"
  }
}

const home = process.env.HERMES_HOME?.replace(/^~(?=\/|$)/, userHome) || join(userHome(), ".hermes")
const cacheFolder = join(home, "headless", "cache")
// A cache holds the functions that its run used, so runs of the agent have their own.
const use = process.argv.some((arg) => arg === "chat" || arg === "-z") ? "chat" : "other"

/** V8 checks neither who wrote its cache nor whether it is whole. */
const readCache = (path: string, isTrusted: (stats: fs.Stats) => boolean): Buffer | undefined => {
  try {
    const stats = fs.statSync(path, { throwIfNoEntry: false })
    if (!stats || !isTrusted(stats)) return undefined
    const stored = fs.readFileSync(path)
    const data = stored.subarray(0, -CHECKSUM_BYTES)
    return crc32(data) === stored.readUInt32LE(data.length) ? data : undefined
  } catch {
    return undefined
  }
}

/** The user's own or, failing that, the build's, which is as trustworthy as the code beside it. */
const findCache = (name: string): Buffer | undefined =>
  readCache(join(cacheFolder, name), ({ uid, mode }) => uid === process.getuid?.() && !(mode & 0o022)) ??
  readCache(join(__dirname, "cache", name), () => true)

const writeCache = (path: string, data: Buffer): void => {
  const checksum = Buffer.alloc(CHECKSUM_BYTES)
  checksum.writeUInt32LE(crc32(data))
  fs.writeFileSync(`${path}.${process.pid}`, Buffer.concat([data, checksum]), { mode: 0o600 })
  fs.renameSync(`${path}.${process.pid}`, path)
}

let setYoungGrowth: ((factor: number) => void) | undefined

// V8 goes on doubling its young generation, to 32 MB and more, and a long run is no faster for it. Node takes a size
// only on its own command line, so the growth is stopped once the run is under way. Later V8s may lack the flag.
if (use === "chat" && Number.parseInt(process.versions.v8, 10) <= 13)
  setTimeout(() => {
    const { setFlagsFromString } = process.getBuiltinModule("node:v8")
    setYoungGrowth = (factor) => setFlagsFromString(`--semi-space-growth-factor=${factor}`)
    setYoungGrowth(1)
  }, UNDER_WAY_MS).unref()

/** A code cache, ours or Node's, holds only under the flags that it was made with. */
const underUsualFlags = <A>(work: () => A): A => {
  setYoungGrowth?.(2)
  try {
    return work()
  } finally {
    setYoungGrowth?.(1)
  }
}

const scripts = new Map<string, Script>()
let isCacheComplete = true

process.on("exit", (code) => {
  // In another user's home (under sudo, say), a private folder of ours would lock its owner out.
  try {
    if (code !== 0 || isCacheComplete || fs.statSync(home).uid !== process.getuid?.()) return
    fs.mkdirSync(cacheFolder, { recursive: true, mode: 0o700 })
    // A run that needed a new chunk also used more of the old ones, so all are stored again.
    for (const [path, script] of scripts)
      writeCache(
        path,
        underUsualFlags(() => script.createCachedData()),
      )
    for (const path of fs.readdirSync(cacheFolder).map((name) => join(cacheFolder, name)))
      if (Date.now() - fs.statSync(path).mtimeMs > STALE_MS) fs.rmSync(path)
  } catch {}
})

const chunks = new Map<string, { readonly exports: unknown }>()

/** Built-in modules that take milliseconds to load, and that many runs import but never use. */
const ON_FIRST_USE = /^node:(child_process|crypto|tty)$/

const onFirstUse = (name: string): unknown => {
  let builtIn: Record<PropertyKey, unknown> | undefined
  const get = (_: unknown, key: PropertyKey): unknown => {
    if (key === "__esModule") return undefined
    builtIn ??= underUsualFlags(() => require(name))
    return builtIn?.[key]
  }
  return Object.create(new Proxy({}, { get }))
}

const load = (name: string): unknown => {
  if (ON_FIRST_USE.test(name)) return onFirstUse(name)
  if (!name.startsWith("./")) return require(name)
  const loaded = chunks.get(name)
  if (loaded) return loaded.exports
  const chunk = { exports: {} }
  chunks.set(name, chunk)
  const filename = join(__dirname, "chunks", name)
  const cache = `${basename(name, ".cjs")}-${process.version}-${process.platform}-${process.arch}-${use}.v8`
  const source = `(function (exports, require, module, __filename) {${fs.readFileSync(filename, "latin1")}\n})`
  const script = underUsualFlags(() => new Script(source, { filename: name, cachedData: findCache(cache) }))
  scripts.set(join(cacheFolder, cache), script)
  isCacheComplete &&= script.cachedDataRejected === false
  script.runInThisContext()(chunk.exports, load, chunk, filename)
  return chunk.exports
}

load(`./${MAIN_CHUNK}`)
