import type { Feature } from "../toolkit.ts"
import { changesFeature } from "./changes.ts"
import { checkpointsFeature } from "./checkpoints.ts"
import { checksFeature } from "./checks.ts"
import { mcpFeature } from "./mcp.ts"
import { policyFeature } from "./policy.ts"
import { rulesFeature } from "./rules.ts"
import { schemaFeature } from "./schema.ts"
import { toolsFeature } from "./tools.ts"
import { worktreeFeature } from "./worktree.ts"

/** Guards and recorders nest in this order, and gates are tried in it. */
export const FEATURES: Readonly<Record<string, Feature>> = {
  tools: toolsFeature,
  mcp: mcpFeature,
  policy: policyFeature,
  rules: rulesFeature,
  worktree: worktreeFeature,
  changes: changesFeature,
  checkpoints: checkpointsFeature,
  schema: schemaFeature,
  checks: checksFeature,
}
