import * as Args from "@effect/cli/Args"
import * as Effect from "effect/Effect"
import { parseAssignments } from "../../../config/assignments.ts"
import { trying, usageError } from "../../../domain/errors.ts"
import { toJson } from "../../../domain/json.ts"
import { Host, type HostService } from "../../../host/host.ts"
import type { KeyedCard } from "../../../kanban/board.ts"
import { atLine, type CardRequest, parseCardFile } from "../../../kanban/card-file.ts"
import { onBoard } from "../../../kanban/database.ts"
import { currentBranch } from "../../../kanban/git/card-git.ts"
import { parseWorkspace, placeOf } from "../../../kanban/place.ts"
import { shownCard } from "../../../kanban/view.ts"
import { printJson, printLines } from "../../../sinks/stdio.ts"
import { gitIn } from "../../../workspace/git.ts"
import { type Command, defineTask } from "../../command.ts"
import { duration, json, repeatable, secondsOf, text, wholeNumber, word } from "../../flags.ts"
import { readText } from "../../input.ts"
import { assignee, boardFlags, boardOf, nameOf } from "./board-flags.ts"

const refuse = (message: string): never => {
  throw new Error(message)
}

const checkSettings = (set: ReadonlyArray<string>): ReadonlyArray<string> =>
  /\bapi_key"/.test(toJson(parseAssignments(set)))
    ? refuse("--set: a key would be stored on the board, and shown in ps. Name its variable with key_env.")
    : set

/** Throws a sentence if the request is no card. */
const cardOf = (request: CardRequest, host: HostService): KeyedCard => {
  const { title = "", verify, assignee, max_runtime } = request
  const runtime = max_runtime === undefined ? 0 : secondsOf(String(max_runtime), "s")
  return {
    key: request.key,
    fields: {
      title: title.trim() === "" ? refuse("The title is blank.") : title,
      body: request.body ?? "",
      assignee: assignee === undefined ? null : (nameOf(assignee) ?? refuse("The assignee must be a profile's name.")),
      priority: request.priority ?? 0,
      workspace: parseWorkspace(request.workspace ?? "scratch", host),
      base: null,
      verify: verify?.trim() === "" ? refuse("The command to verify with is blank.") : (verify ?? null),
      set: checkSettings(request.set ?? []),
      max_runtime_seconds: (runtime ?? refuse("max-runtime must be a length of time, such as 90s or 30m.")) || null,
      idempotency_key: request.idempotency_key ?? null,
      parents: request.parents ?? [],
    },
  }
}

/** A worktree card belongs to the branch that is checked out now, whichever is when its turn comes. */
const withBases = Effect.fnUntraced(function* (cards: ReadonlyArray<KeyedCard>, { env }: HostService) {
  const branchIn = yield* Effect.cachedFunction((folder: string) =>
    currentBranch(gitIn(folder, { PATH: env.PATH, HOME: env.HOME })),
  )
  return yield* Effect.forEach(cards, (card) => {
    const place = placeOf(card.fields.workspace)
    return place.kind === "worktree"
      ? Effect.map(branchIn(place.path), (base) => ({ ...card, fields: { ...card.fields, base: base ?? null } }))
      : Effect.succeed(card)
  })
})

export const create: Command = defineTask({
  summary: "Add a card, or many",
  notes: "With --from, the title and the flags are each line's defaults, and --set and --parent are added to its own.",
  flags: {
    ...boardFlags,
    json,
    from: text("--from FILE", "Add a card for each JSON line, all or none (- is stdin)"),
    assignee,
    body: text("--body TEXT", "The task in full"),
    parents: repeatable("--parent ID", "Wait for this card, and start from its result and its work"),
    priority: wholeNumber("--priority N", "Higher goes first (default 0)", -Infinity),
    workspace: text("--workspace KIND", "scratch (the default), dir:PATH, worktree, or git:URL[#BRANCH]"),
    verify: text("--verify COMMAND", "The card is done, and lands, only if this command succeeds"),
    set: repeatable("--set KEY=VALUE", "Set a config key for this card's runs"),
    max_runtime: duration("--max-runtime TIME", "For each attempt: seconds, or such as 30m", "s"),
    idempotency_key: text("--idempotency-key KEY", "If a card has this key, print that one and add none"),
  },
  args: Args.withDefault(word("TITLE"), undefined),
  run: Effect.fnUntraced(function* (flags, title) {
    const host = yield* Host
    const shared = { ...flags, title }
    if (flags.from === undefined && title === undefined) return yield* usageError("Give a title, or --from FILE.")
    if (flags.from !== undefined && flags.idempotency_key !== undefined)
      return yield* usageError("With --from, give each line its own idempotency-key.")
    const file = flags.from === undefined ? undefined : yield* readText(flags.from)
    const withShared = ({ set = [], parents = [], ...own }: CardRequest): CardRequest => ({
      ...shared,
      ...own,
      set: [...flags.set, ...set],
      parents: [...flags.parents, ...parents],
    })
    const requested = yield* trying(usageError, () =>
      file === undefined
        ? [cardOf(shared, host)]
        : parseCardFile(file).map(({ number, request }) => atLine(number, () => cardOf(withShared(request), host))),
    )
    const cards = yield* withBases(requested, host)
    const { board } = yield* boardOf(flags)
    const [now, cooldowns] = [Date.now(), yield* onBoard(() => board.cooldowns())]
    const made = (yield* onBoard(() => board.create(cards, now))).map((card) => shownCard(card, cooldowns, now))
    return yield* flags.json ? printJson(file === undefined ? made[0] : made) : printLines(made.map(({ id }) => id))
  }),
})
