// Writes src/model/catalogue/models.ts from the model data in the npm package @earendil-works/pi-ai (MIT).
// Usage: node scripts/catalogue.mjs [VERSION]
import { execFileSync } from "node:child_process"
import fs from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"

const SOURCE = "@earendil-works/pi-ai"
const TARGET = join(import.meta.dirname, "../src/model/catalogue/models.ts")

/** Our name for each vendor, and the source's. */
const VENDORS = {
  "ai-gateway": "vercel-ai-gateway",
  anthropic: "anthropic",
  azure: "azure",
  bedrock: "amazon-bedrock",
  deepseek: "deepseek",
  gemini: "google",
  groq: "groq",
  huggingface: "huggingface",
  "kimi-coding": "kimi-coding",
  "kimi-coding-cn": "moonshotai-cn",
  minimax: "minimax",
  "minimax-cn": "minimax-cn",
  mistral: "mistral",
  moonshot: "moonshotai",
  nvidia: "nvidia",
  openai: "openai",
  "opencode-go": "opencode-go",
  "opencode-zen": "opencode",
  openrouter: "openrouter",
  xai: "xai",
  xiaomi: "xiaomi",
  zai: "zai",
}

const LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"]

/** In the source, `null` rules a level out, and the top two count only where they are named. */
const effortsOf = ({ reasoning, compat, thinkingLevelMap: map = {} }) =>
  reasoning && compat?.supportsReasoningEffort !== false
    ? LEVELS.filter((level) => (level === "xhigh" || level === "max" ? map[level] : map[level] !== null))
        .join(" ")
        .replace("off", "none")
    : ""

/** The source writes 0 for a price that it doesn't know. Cached tokens then cost as much as input. */
const pricesOf = ({ cost }) =>
  cost.input > 0 && cost.output > 0
    ? [cost, ...(cost.tiers ?? [])].map(({ inputTokensAbove = 0, input, output, cacheRead, cacheWrite }) =>
        [inputTokensAbove, input, output, cacheRead || input, cacheWrite || input].map((n) => +n.toPrecision(7)),
      )
    : []

const rowOf = (model) => [
  model.contextWindow,
  model.maxTokens,
  model.input.includes("image"),
  effortsOf(model),
  ...pricesOf(model),
]

/** Bedrock's Messages API serves Claude alone, under names with no region or version. */
const nameAt = (vendor, id) => (vendor === "bedrock" ? id.match(/^(anthropic\..*?)(-\d{8})?(-v\d(:\d)?)?$/)?.[1] : id)

const folder = fs.mkdtempSync(join(tmpdir(), "catalogue-"))
try {
  const packed = execFileSync("npm", ["pack", "--json", `${SOURCE}@${process.argv[2] ?? newest()}`], { cwd: folder })
  const [{ filename, version }] = JSON.parse(packed)
  execFileSync("tar", ["xzf", filename], { cwd: folder })
  const read = (name) => JSON.parse(fs.readFileSync(join(folder, "package/dist/providers/data", `${name}.json`)))
  const sections = Object.entries(VENDORS).map(([vendor, theirs]) => {
    const rows = Object.values(read(theirs))
      .flatMap(Object.values)
      .filter(({ type, id }) => type === "chat" && nameAt(vendor, id))
      .map((model) => [nameAt(vendor, model.id), rowOf(model)])
      .sort(([a], [b]) => (a < b ? -1 : 1))
    const lines = Array.from(new Map(rows), ([name, row]) => `    ${JSON.stringify(name)}: ${JSON.stringify(row)},\n`)
    return `  "${vendor}": () => ({\n${lines.join("")}  }),\n`
  })
  fs.writeFileSync(
    TARGET,
    `// Written by scripts/catalogue.mjs from ${SOURCE} ${version} (MIT). Don't edit it.
import type { Row } from "./row.ts"

export const CATALOGUE_DATE = "${read(".manifest").generatedAt.slice(0, 10)}"

/** A function for each vendor, so that a run builds only the table that it reads. */
// biome-ignore format: a line for each model
export const MODELS: Readonly<Record<string, () => Readonly<Record<string, Row>>>> = {
${sections.join("")}}
`,
  )
} finally {
  fs.rmSync(folder, { recursive: true })
}

/** Asked for by number, since `npm pack` alone picks the newest that supports this Node. */
function newest() {
  return execFileSync("npm", ["view", SOURCE, "version"], { encoding: "utf8" }).trim()
}
