// Builds dist/: the launcher, the chunks that it loads, their code cache, and the stream's schema and types.
import { execFileSync } from "node:child_process"
import fs from "node:fs"
import { compile } from "json-schema-to-typescript"
import { build } from "rolldown"
import { warmCache } from "./warm-cache.mjs"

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

const bundle = (input, output, define = {}) =>
  build({
    input,
    platform: "node",
    external: [...Object.keys(manifest.dependencies), "msgpackr-extract"],
    resolve: { mainFields: ["module", "main"] },
    transform: { target: "node20.19", define },
    plugins: [asciiOnly],
    // A vm.Script can't use import(), so lazy loading becomes require().
    output: { format: "cjs", dynamicImportInCjs: false, minify: !process.env.NO_MINIFY, comments: false, ...output },
  })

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

fs.rmSync("dist", { recursive: true, force: true })
// A chunk's name holds a hash of its code, which makes it the key of its code cache too.
const names = "[name]-[hash:12].cjs"
const { output: chunks } = await bundle("src/main.ts", {
  dir: "dist/chunks",
  entryFileNames: names,
  chunkFileNames: names,
})
fs.writeFileSync("dist/THIRD-PARTY-NOTICES.txt", notices(chunks).join(`\n${"-".repeat(80)}\n`))

const MAIN_CHUNK = JSON.stringify(chunks.find((chunk) => chunk.isEntry).fileName)
await bundle("src/launcher.ts", { file: manifest.bin.hermes, postBanner: "#!/usr/bin/env node" }, { MAIN_CHUNK })
fs.chmodSync(manifest.bin.hermes, 0o755)
await warmCache(manifest.bin.hermes, "dist/cache").catch((error) =>
  process.stderr.write(`The build has no code cache, so a home's first run will be slower: ${error.message}\n`),
)

// With a home that doesn't exist, the command stores nothing.
const schema = execFileSync(process.execPath, [manifest.bin.hermes, "schema"], { env: { HERMES_HOME: "dist/none" } })
fs.writeFileSync("dist/schema.json", schema)
const { $ref, $defs } = JSON.parse(schema)
const closed = JSON.parse(JSON.stringify({ ...$defs[$ref.split("/").at(-1)], $defs }), (key, value) =>
  key === "additionalProperties" && value === true ? undefined : value,
)
fs.writeFileSync(
  "dist/events.d.ts",
  await compile(closed, "StreamEvent", { additionalProperties: false, bannerComment: "" }),
)
