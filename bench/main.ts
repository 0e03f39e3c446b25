// npm run bench [-- turns embedded commands features kanban]. docs/performance.md has the method.
import { benchCommands } from "./commands.ts"
import { benchEmbedded } from "./embedded.ts"
import { benchFeatures } from "./features.ts"
import { benchKanban } from "./kanban.ts"
import { benchTurns } from "./turns.ts"

const PARTS = {
  turns: benchTurns,
  embedded: benchEmbedded,
  commands: benchCommands,
  features: benchFeatures,
  kanban: benchKanban,
}

const asked = process.argv.slice(2)
for (const name of asked.length ? asked : Object.keys(PARTS)) console.table(await PARTS[name]())
