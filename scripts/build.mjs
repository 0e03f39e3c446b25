// Builds dist/: the launcher, the chunks that it loads, their code cache, the library, and the stream's schema.
import { execFileSync } from "node:child_process"
import fs from "node:fs"
import { resolve } from "node:path"
import { build } from "rolldown"
import { warmCache } from "./warm-cache.mjs"
import { writeTypes } from "./write-types.mjs"

const manifest = JSON.parse(fs.readFileSync("package.json", "utf8"))

/** The launcher reads chunks as Latin-1, which is quickest. Past ASCII, only strings and patterns hold anything. */
const asciiOnly = {
  name: "ascii-only",
  generateBundle: (_, chunks) => {
    for (const chunk of Object.values(chunks))
      chunk.code = chunk.code.replace(
        /[\u0080-\uffff]/g,
        (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
      )
  },
}

/** Effect shares a registry and the current fiber with every other copy of itself through `globalThis`. The copy that we bundle must not. */
const privateEffect = {
  name: "private-effect",
  transform: {
    filter: { id: /node_modules\/effect\//, code: "globalThis[" },
    handler: (code) =>
      `import { ownGlobal } from ${JSON.stringify(resolve("scripts/own-global.mjs"))}\n${code.replaceAll("globalThis[", "ownGlobal[")}`,
  },
}

/** With LOG_STREAM or DEBUG set, these packages would print configs and credentials. yaml's other build has no such switch. */
const WITHOUT_DEBUG_SWITCHES = {
  yaml: resolve("node_modules/yaml/browser/index.js"),
  debug: resolve("scripts/no-debug.cjs"),
}

const bundle = (input, output, { define = {}, external = [] } = {}) =>
  build({
    input,
    platform: "node",
    external: [...Object.keys(manifest.dependencies), "msgpackr-extract", ...external],
    resolve: { mainFields: ["module", "main"], alias: WITHOUT_DEBUG_SWITCHES },
    transform: { target: "node20.19", define: { ...define, "process.env.NODE_DEBUG": "undefined" } },
    plugins: [asciiOnly, privateEffect],
    output: { minify: !process.env.NO_MINIFY, comments: false, ...output },
  })

// A vm.Script can't use import(), so in the command lazy loading becomes require().
const COMMAND = { format: "cjs", dynamicImportInCjs: false }

/** The licences of the bundled packages ask that their texts travel with the code. */
const notices = (chunks) => {
  const modules = chunks.flatMap((chunk) => chunk.moduleIds)
  const folders = new Set(modules.flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []))
  return [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(fs.readFileSync(`${folder}/package.json`, "utf8"))
    const file = fs.readdirSync(folder).find((each) => /^licen[cs]e/i.test(each))
    return `${name} ${version} (${license})\n\n${file ? fs.readFileSync(`${folder}/${file}`, "utf8") : ""}`
  })
}

const CATALOGUE_NOTICE = "The catalogue of models is made from the data of @earendil-works/pi-ai (MIT).\n"

fs.rmSync("dist", { recursive: true, force: true })
// A chunk's name holds a hash of its code, which makes it the key of its code cache too.
const names = "[name]-[hash:12].cjs"
const { output: chunks } = await bundle("src/main.ts", {
  ...COMMAND,
  dir: "dist/chunks",
  entryFileNames: names,
  chunkFileNames: names,
})
const { output: worker } = await bundle("src/tools/web/markdown-worker.ts", {
  format: "cjs",
  file: "dist/markdown-worker.cjs",
})
const licences = [...notices([...chunks, ...worker]), CATALOGUE_NOTICE]
fs.writeFileSync("dist/THIRD-PARTY-NOTICES.txt", licences.join(`\n${"-".repeat(80)}\n`))

const MAIN_CHUNK = JSON.stringify(chunks.find((chunk) => chunk.isEntry).fileName)
await bundle(
  "src/launcher.ts",
  { ...COMMAND, file: manifest.bin.hermes, postBanner: "#!/usr/bin/env node" },
  { define: { MAIN_CHUNK } },
)
fs.chmodSync(manifest.bin.hermes, 0o755)
await warmCache(manifest.bin.hermes, "dist/cache").catch((error) =>
  process.stderr.write(`The build has no code cache, so a home's first run will be slower: ${error.message}\n`),
)

// With a home that doesn't exist, the command stores nothing.
const schema = execFileSync(process.execPath, [manifest.bin.hermes, "schema"], { env: { HERMES_HOME: "dist/none" } })
fs.writeFileSync("dist/schema.json", schema)

const library = (name) => ({ format: "esm", dir: "dist", chunkFileNames: `library/${name}-[name]-[hash:8].js` })
await Promise.all([
  bundle("src/index.ts", library("index")),
  bundle("src/effect.ts", library("effect"), { external: [/^effect(\/|$)/] }),
  writeTypes(JSON.parse(schema)),
])
