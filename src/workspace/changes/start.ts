import * as Effect from "effect/Effect"
import { type SystemError, systemError, trying } from "../../domain/errors.ts"
import type { GitEffect } from "../git.ts"
import type { State, TurnRecord } from "./record.ts"
import {
  type CheckBefore,
  readStart,
  rebuild,
  type StoredRepository,
  storeRepository,
  writeStart,
} from "./stored-start.ts"

export interface StartRequest {
  readonly root: string
  /** Where the start is stored, for a resumed session or a card's next attempt. */
  readonly startFolder: string
  /** The commit that a card began at, which is all that another host knows of its start. */
  readonly base: string | undefined
  readonly isGuarded: (path: string) => boolean
}

/** The start of a session or a card, and what has been found out about it. */
export interface Start {
  /** Takes up the stored start, or else makes this record the start. */
  readonly settle: (record: TurnRecord) => Effect.Effect<void, SystemError>
  readonly stateIn: (record: TurnRecord) => GitEffect<State>
  readonly checks: Map<string, CheckBefore>
  readonly byproducts: Map<string, string>
  readonly save: Effect.Effect<void, SystemError>
}

export const openStart = ({ root, startFolder, base, isGuarded }: StartRequest): Start => {
  const checks = new Map<string, CheckBefore>()
  const byproducts = new Map<string, string>()
  let repositories: ReadonlyArray<StoredRepository> | undefined
  let state: State | undefined

  const save = (): void =>
    repositories &&
    writeStart(startFolder, {
      version: 1,
      root,
      base,
      repositories,
      checks: [...checks.values()],
      byproducts: [...byproducts],
    })

  const settle = ({ looks, began }: TurnRecord): void => {
    if (repositories) return
    const stored = readStart(startFolder)
    if (stored?.root === root && stored.base === base) {
      repositories = stored.repositories
      for (const check of stored.checks) checks.set(check.command, check)
      for (const [path, signature] of stored.byproducts) byproducts.set(path, signature)
      return
    }
    const hasMoved = base !== undefined && looks[0]?.shadow.origin !== undefined && looks[0].shadow.origin.head !== base
    repositories = looks.flatMap(({ prefix, shadow }) => {
      if (hasMoved && prefix === "") return { prefix, head: base, marks: [] }
      const snapshot = began.get(prefix)
      return snapshot ? storeRepository(startFolder, prefix, shadow, snapshot, isGuarded) : []
    })
    state = hasMoved ? undefined : began
    save()
  }

  const stateIn = Effect.fnUntraced(function* ({ looks }: TurnRecord) {
    state ??= new Map(
      yield* Effect.forEach(
        looks.flatMap(
          (look) => repositories?.flatMap((stored) => (stored.prefix === look.prefix ? { look, stored } : [])) ?? [],
        ),
        ({ look, stored }) =>
          Effect.map(rebuild(startFolder, stored, look.shadow), (snapshot) => [look.prefix, snapshot] as const),
      ),
    )
    return state
  })

  return {
    settle: (record) => trying(systemError, () => settle(record)),
    stateIn,
    checks,
    byproducts,
    save: trying(systemError, save),
  }
}
