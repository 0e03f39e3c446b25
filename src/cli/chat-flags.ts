import type { ValuesOf } from "./flags.ts"
import { choice, profile, repeatable, text, toggle } from "./flags.ts"

export const configFiles = {
  config: repeatable("--config FILE", "Lay this file of config keys over the home's config.yaml"),
  mcpConfig: repeatable("--mcp-config FILE", "Add the MCP servers of this JSON file, such as .mcp.json"),
}

export const chatFlags = {
  query: text("-q, --query TEXT", "The task, taken literally"),
  queryFile: text("--query-file FILE", "Read the task from a file; - is stdin"),
  prompt: text("-z, --prompt TEXT", "Short for -Q -q TEXT"),
  attach: repeatable("--attach FILE", "Add a text file or an image to the task; - is stdin"),
  image: repeatable("--image FILE", "The same as --attach"),
  format: choice("--format", "A view for people (the default), or JSONL events", ["text", "stream-json"]),
  quiet: toggle("-Q, --quiet", "Print the final answer alone"),
  oneshot: toggle("--oneshot", "Answer and exit, on a terminal too; --oneshot TEXT is -z TEXT"),
  tui: toggle("--tui", "Talk with the agent at a prompt"),
  progress: toggle("--progress", "Also write the view for people to stderr"),
  usageFile: text("--usage-file FILE", "Write the tokens and the cost to a JSON file, however the run ends"),
  verbose: toggle("-v, --verbose", "Log each step to stderr"),

  model: text("-m, --model NAME", "The model"),
  provider: text("--provider NAME", "The provider; by default, the first whose key is set"),
  baseUrl: text("--base-url URL", "The provider's address"),
  reasoning: text("--reasoning LEVEL", "none, minimal, low, medium, high, xhigh or max"),
  record: text("--record FILE", "Keep the model's replies in a file"),
  replay: text("--replay FILE", "Play recorded replies, with no provider; the tools run for real"),

  verify: repeatable("--verify COMMAND", "Succeed only if this command does; the model gets two chances to mend it"),
  protect: repeatable("--protect GLOB", "The checks must also pass with these files as they were"),
  allowTestChanges: toggle("--allow-test-changes", "Don't hold a check that failed before to the original tests"),
  requireChange: toggle("--require-change", "Succeed only if a file was changed"),
  judge: repeatable("--judge CRITERIA", "Succeed only if a second agent, which can only read, finds these met"),
  outputSchema: text("--output-schema FILE", "Succeed only if the answer is JSON that fits this JSON Schema"),
  failOnDenial: toggle("--fail-on-denial", "Fail if the policy denied any call"),
  maxTurns: text("--max-turns N", "Stop after N model replies (default 500)"),
  runBudget: text("--run-budget SECONDS", "Stop after this long, in the middle of a tool too"),
  tokenBudget: text("--token-budget N", "Make no further model call once N tokens are spent"),
  costBudget: text("--cost-budget USD", "Make no further model call once this much is spent"),
  tempfail: toggle("--tempfail", "Exit 75, not 1, when the provider can't serve us for now"),

  folder: text("--in FOLDER", "Work in this folder"),
  worktree: toggle("-w, --worktree", "Work in a new git worktree, which is kept if anything changed"),
  checkpoints: toggle("--checkpoints", "Snapshot files before each change, so that the run can be undone"),
  sandbox: text("--sandbox MODE", "Confine the tools: read-only or workspace-write (Linux, bubblewrap)"),
  sandboxNetwork: toggle("--sandbox-network", "Let sandboxed commands use the network"),
  addDir: repeatable("--add-dir FOLDER", "Let the sandbox write this folder too"),
  yolo: toggle("--yolo", "Lift the default policy against destructive commands"),
  toolsets: repeatable(
    "-t, --toolsets NAMES",
    "Allow only these: terminal, file, skills, memory, web, delegation, an MCP server; +NAME adds one",
  ),
  skills: repeatable("-s, --skills NAMES", "Load these skills"),

  resume: text("-r, --resume ID", "Go on with a session, by its id or its title"),
  continue: toggle("-c, --continue", "Go on with this folder's latest session; -c NAME is -r NAME"),
  noRestoreCwd: toggle("--no-restore-cwd", "Stay in this folder, not the resumed session's"),
  source: text("--source TAG", "A label for the session"),
  passSessionId: toggle("--pass-session-id", "Tell the model the session's id"),

  profile,
  ...configFiles,
  set: repeatable("--set KEY=VALUE", "Set a config key for this run"),
  ignoreUserConfig: toggle("--ignore-user-config", "Skip config.yaml; .env still loads"),
  ignoreRules: toggle("--ignore-rules", "Skip AGENTS.md and its kin, SOUL.md, memory, and skills not named with -s"),
  safeMode: toggle("--safe-mode", "Both of the above, and no MCP servers or hooks"),
  cli: toggle("--cli", "Accepted for Hermes Agent's sake; does nothing"),
  acceptHooks: toggle("--accept-hooks", "Run the hooks that the config names"),
}

export type ChatFlags = ValuesOf<typeof chatFlags>

export const CHAT_NOTES = `Examples:
  export OPENROUTER_API_KEY=...   # or ANTHROPIC_API_KEY, OPENAI_API_KEY, and others
  hermes chat -q "Summarize this repository" --format stream-json
  git diff | hermes chat -Q -q "Review this change" --attach -
  hermes chat -q "Fix the failing test" --oneshot --worktree --verify "npm test" --run-budget 900

Exit codes:
  0 done   1 failed   2 usage   75 requeue (a Kanban worker, or --tempfail)   130 interrupted`
