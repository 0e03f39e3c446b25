// Builds dist/: the launcher, the main bundle, a bundle for each heavy library, and the stream's schema and types.
import { execFileSync } from "node:child_process"
import { createHash } from "node:crypto"
import fs from "node:fs"
import { build } from "esbuild"
import { compile } from "json-schema-to-typescript"

/** Libraries that few runs use. Each gets a file of its own, so that the rest never read it. */
const VENDORS = {
  mcp: /^@modelcontextprotocol\/sdk\//,
  ajv: /^ajv(-formats)?(\/|$)/,
  proxy: /^(https?-proxy-agent|proxy-from-env)$/,
  bullmq: /^(bullmq|ioredis)$/,
}

const manifest = JSON.parse(fs.readFileSync("package.json", "utf8"))
const common = {
  bundle: true,
  minify: !process.env.HERMES_DEBUG_BUILD,
  platform: "node",
  format: "cjs",
  target: "node20.19",
  mainFields: ["module", "main"],
  // A vm.Script can't use import(), so lazy loading becomes require().
  supported: { "dynamic-import": false },
  external: [...Object.keys(manifest.dependencies), "msgpackr-extract"],
  legalComments: "none",
  metafile: true,
  logLevel: "warning",
}

const imported = new Map()
const splitVendors = {
  name: "split-vendors",
  setup: (bundler) => {
    for (const [name, filter] of Object.entries(VENDORS))
      bundler.onResolve({ filter }, ({ path }) => {
        imported.set(name, new Set(imported.get(name)).add(path))
        return { path: `./vendor/${name}.cjs`, external: true }
      })
  },
}

/** The licences of the bundled packages ask that their texts travel with the code. */
const notices = (results) => {
  const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs))
  const folders = new Set(inputs.flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []))
  return [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(fs.readFileSync(`${folder}/package.json`, "utf8"))
    const file = fs.readdirSync(folder).find((each) => /^licen[cs]e/i.test(each))
    return `${name} ${version} (${license})\n\n${file ? fs.readFileSync(`${folder}/${file}`, "utf8") : ""}`
  })
}

fs.rmSync("dist", { recursive: true, force: true })
const main = await build({ ...common, entryPoints: ["src/main.ts"], outfile: "dist/main.cjs", plugins: [splitVendors] })
// The launcher reads the bundle as Latin-1. esbuild escapes strings, but leaves regular expressions as they are.
const bundle = fs
  .readFileSync("dist/main.cjs", "utf8")
  .replace(/[\u0080-\uffff]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`)
fs.writeFileSync("dist/main.cjs", bundle)

const vendors = await Promise.all(
  Array.from(imported, ([name, paths]) => {
    const contents = Array.from(paths, (path) => `Object.assign(exports, require("${path}"))`)
      .sort()
      .join("\n")
    return build({ ...common, stdin: { contents, resolveDir: "." }, outfile: `dist/vendor/${name}.cjs` })
  }),
)
fs.writeFileSync("dist/THIRD-PARTY-NOTICES.txt", notices([main, ...vendors]).join(`\n${"-".repeat(80)}\n`))

await build({
  ...common,
  entryPoints: ["src/launcher.ts"],
  outfile: manifest.bin.hermes,
  banner: { js: "#!/usr/bin/env node" },
  define: { BUILD_ID: JSON.stringify(createHash("sha256").update(bundle).digest("hex").slice(0, 16)) },
})
fs.chmodSync(manifest.bin.hermes, 0o755)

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
