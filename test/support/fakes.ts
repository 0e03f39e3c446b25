// The services of a turn, in memory.
import { Context, Effect, Either } from "effect"
import { Events } from "../../src/domain/events.ts"
import { Partial } from "../../src/domain/failure.ts"
import { History } from "../../src/domain/history.ts"
import { Tally } from "../../src/domain/tally.ts"
import { noUsage } from "../../src/domain/usage.ts"
import { Model } from "../../src/model/model.ts"
import { Toolbox } from "../../src/tools/toolbox.ts"
import { budgetsOf } from "../../src/turn/budgets.ts"
import { turn } from "../../src/turn/turn.ts"

const spec = (name: string, properties: Record<string, string>) => ({
  name,
  description: "",
  parameters: {
    type: "object" as const,
    properties: Object.fromEntries(Object.entries(properties).map(([key, type]) => [key, { type }])),
  },
})

export const TOOLS = [
  spec("terminal", { command: "string", timeout: "number" }),
  spec("write_file", { path: "string", content: "string" }),
  spec("mcp__jira__find", { labels: "array" }),
]

export const fakeEvents = (delivered = Effect.void) => {
  const [tally, log] = [new Tally(), []]
  const emit = (event) => {
    tally.add(event)
    log.push(event)
  }
  return { emit, delivered, tally, startedAt: 0, of: (tag: string) => log.filter(({ _tag }) => _tag === tag) }
}

export const partial = (reason) => ({ failure: new Partial({ reason, message: reason }) })

/** A reply that runs a command, whose output has `size` characters. */
export const step = (size = 10, more = {}) => ({
  calls: [{ id: "", name: "terminal", arguments: JSON.stringify({ size }) }],
  ...more,
})

/**
 * A turn whose model plays `steps` and `summaries`, the last of each again and again. A reply may have `text`, `calls`,
 * `usage`, `cost`, `isCut`, `takes` (a duration), `failure`, and `after` (the events of attempts that failed before it).
 */
export const fakeTurn = (steps, options = {}) => {
  const { summaries = [{ text: "The notes." }], window = 1e6, limits = {}, events = fakeEvents(), ...plan } = options
  const { history = new History(), tools = TOOLS, isRepetitive = false } = plan
  const [scripts, prompts, ran] = [{ step: steps, summary: summaries }, { step: [], summary: [] }, []]

  const complete = Effect.fnUntraced(function* (prompt) {
    const { emit } = yield* Events
    const script = scripts[prompt.purpose]
    const number = prompts[prompt.purpose].push({ ...prompt, messages: [...prompt.messages] })
    const { text = "", calls = [], cost, isCut = false, takes, failure, ...given } = script[number - 1] ?? script.at(-1)
    const usage = { ...noUsage, ...given.usage }
    if (takes) yield* Effect.sleep(takes)
    for (const event of given.after ?? []) emit(event)
    if (text && prompt.purpose === "step") emit({ _tag: "Text", text })
    if (failure) return yield* failure
    emit({ _tag: "Spent", usage, costUsd: cost })
    return { message: { role: "assistant", content: text, calls }, usage, isCutInCall: isCut }
  })

  const runAll = (calls) =>
    Effect.map(Events, ({ emit }) =>
      calls.map((call) => {
        const number = ran.push(call)
        const output = `output ${isRepetitive ? 0 : number} `.padEnd(JSON.parse(call.arguments).size ?? 0, "x")
        const result = { call, output, isError: false, durationMs: 0 }
        emit({ _tag: "ToolFinished", ...result })
        return result
      }),
    )

  const services = Context.make(Events, events).pipe(
    Context.add(Model, { complete, contextLength: () => window, canSee: () => true }),
    Context.add(Toolbox, { specs: tools, runAll }),
  )
  const opening = { role: "user", kind: "task", content: "The task." }
  const budgets = budgetsOf({ agent: limits }, 0)
  const work = turn({ system: "", history, opening, budgets, gates: [], mayCompact: true, ...plan })
  return Effect.map(Effect.either(Effect.provide(work, services)), (outcome) => ({
    ending: Either.match(outcome, { onLeft: ({ reason }) => reason, onRight: () => "done" }),
    answer: Either.getOrUndefined(outcome),
    prompts: prompts.step,
    summaryPrompts: prompts.summary,
    notes: history.messages.filter(({ kind }) => kind === "note").map(({ content }) => content),
    ran,
    events,
    history,
  }))
}
