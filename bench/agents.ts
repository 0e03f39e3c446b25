import { HERMES, writeFiles } from "../test/support/place.ts"

const { HERMES_UPSTREAM_BIN, CLAUDE_BIN, CODEX_BIN, PI_BIN } = process.env

/** So large that no agent stops to compact its history. */
const WINDOW = 1e8

const hermesLike = {
  shell: (command) => ({ name: "terminal", args: { command } }),
  pointAt: (url, place) => place.configure(url, { model: { context_length: WINDOW }, agent: { api_max_retries: 3 } }),
}

/**
 * Each agent's arguments, its shell tool, and how to point it at a provider, which may give variables to set.
 * A peer runs only if its program is named.
 */
export const AGENTS = {
  hermes: { ...hermesLike, bin: HERMES, args: ["chat", "-q", "Go.", "--format", "stream-json"] },
  upstream: {
    ...hermesLike,
    bin: HERMES_UPSTREAM_BIN,
    args: ["chat", "-Q", "-q", "Go.", "--max-turns", "500", "-t", "terminal,file"],
  },
  claude: {
    bin: CLAUDE_BIN,
    args: "-p Go. --bare --permission-mode default --allowedTools Bash --output-format stream-json --verbose --include-partial-messages".split(
      " ",
    ),
    shell: (command) => ({ name: "Bash", args: { command } }),
    pointAt: (url) => ({
      ANTHROPIC_BASE_URL: new URL(url).origin,
      ANTHROPIC_API_KEY: "none",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    }),
  },
  codex: {
    bin: CODEX_BIN,
    args: ["exec", "--json", "--skip-git-repo-check", "--sandbox", "danger-full-access", "Go."],
    shell: (cmd) => ({ name: "exec_command", args: { cmd, login: false, yield_time_ms: 30_000 } }),
    pointAt: (url, place) => {
      const config = [
        'model = "scripted"',
        'model_provider = "local"',
        "check_for_update_on_startup = false",
        "analytics.enabled = false",
        "features.plugins = false",
        `model_providers.local = { name = "local", base_url = "${url}", wire_api = "responses" }`,
      ]
      writeFiles(place.home, { ".codex/config.toml": config.join("\n") })
    },
  },
  pi: {
    bin: PI_BIN,
    args: ["--offline", "--mode", "json", "--model", "local/scripted", "-p", "Go."],
    shell: (command) => ({ name: "bash", args: { command } }),
    pointAt: (baseUrl, place) => {
      const models = [{ id: "scripted", contextWindow: WINDOW }]
      const local = { baseUrl, api: "openai-completions", apiKey: "none", models }
      writeFiles(place.home, { ".pi/agent/models.json": JSON.stringify({ providers: { local } }) })
    },
  },
}
