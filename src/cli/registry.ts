import type { Registry } from "./command.ts"
import { chat } from "./commands/chat.ts"

/** Every command but `chat` loads only when it is used. */
export const COMMANDS: Registry = {
  chat: { summary: "Run the agent", load: async () => chat },
  review: {
    summary: "Review the changes since a base",
    load: async () => (await import("./commands/review.ts")).review,
  },
  doctor: { summary: "Check that a run would start", load: async () => (await import("./commands/doctor.ts")).doctor },
  acp: { summary: "Serve editors and programs over ACP", load: async () => (await import("./commands/acp.ts")).acp },
  report: { summary: "Summarize a run's stream", load: async () => (await import("./commands/report.ts")).report },
  sessions: {
    summary: "List, show and delete stored runs",
    load: async () => (await import("./commands/sessions.ts")).sessions,
  },
  checkpoints: {
    summary: "See and undo what a run changed",
    load: async () => (await import("./commands/checkpoints.ts")).checkpoints,
  },
  worktree: {
    summary: "List and prune the worktrees of runs",
    load: async () => (await import("./commands/worktree.ts")).worktree,
  },
  kanban: {
    summary: "Keep a board of cards, and run them",
    load: async () => (await import("./commands/kanban.ts")).kanban,
  },
  skills: { summary: "List the skills", load: async () => (await import("./commands/skills.ts")).skills },
  config: { summary: "Read and change config.yaml", load: async () => (await import("./commands/config.ts")).config },
  schema: {
    summary: "Print the stream's JSON Schema",
    load: async () => (await import("./commands/schema.ts")).schema,
  },
  completions: {
    summary: "Print shell completions",
    load: async () => (await import("./commands/completions.ts")).completions(COMMANDS),
  },
}
